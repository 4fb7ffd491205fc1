"""Something that a reader should know, as facts. `views.notes` puts it into words, so no sentence is ever stored."""

from typing import Any

from pydantic import Field

from fairexplain.records import Record


class Note(Record):
    kind: str
    facts: dict[str, Any] = Field(default_factory=dict)


def note(kind: str, /, **facts: Any) -> Note:
    return Note(kind=kind, facts=facts)
