"""The base of everything that is stored as JSON. docs/format.md describes the format."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fairexplain.errors import FairexplainError

FORMAT = 4

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    def names(cls) -> Collection[str]:
        return cls.model_fields.keys()

    def changed(self, **changes: Any) -> Self:
        """A checked copy. A change of None leaves that field as it is."""
        given = {field: value for field, value in changes.items() if value is not None}
        if unknown := given.keys() - set(self.names()):
            raise FairexplainError(f"There is no setting named {', '.join(sorted(unknown))}.")
        try:
            return self.model_validate(dict(self) | given)
        except ValidationError as error:
            raise FairexplainError(f"Bad setting: {first_problem(error)}.") from error


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")


class Note(Record):
    kind: str
    facts: dict[str, Any] = Field(default_factory=dict)


def note(kind: str, /, **facts: Any) -> Note:
    return Note(kind=kind, facts=facts)
