"""What people call a study's groups, models and texts. JSON, addresses and options keep the plain names."""

from pydantic import Field

from fairexplain.records import Record
from fairexplain.wording import capitalised


class Titles(Record):
    """Each is written as it stands in the middle of a sentence. Whatever has no title goes by its name."""

    groups: dict[str, str] = Field(default_factory=dict)  # to follow "for": "African-American English"
    models: dict[str, str] = Field(default_factory=dict)  # "the original model"
    texts: dict[str, str] = Field(default_factory=dict)  # by label, in the plural: "harmless tweets"
    group_meaning: str = ""  # what it is for a text to be in a group, in whole sentences

    def group(self, name: str) -> str:
        return self.groups.get(name, name)

    def model(self, name: str) -> str:
        return self.models.get(name, name)

    def group_label(self, name: str) -> str:
        """For a table, a chart or a control."""
        return capitalised(self.groups[name]) if name in self.groups else name

    def model_label(self, name: str) -> str:
        """For a table, a chart or a control: "Original model"."""
        return capitalised(self.models[name].removeprefix("the ")) if name in self.models else name

    def model_subject(self, name: str) -> str:
        """To open a sentence with. A user's own name keeps its letter case."""
        return capitalised(self.models[name]) if name in self.models else name
