"""What a check gives."""

from dataclasses import dataclass
from typing import ClassVar, Literal

Severity = Literal["fault", "doubt", "none"]


@dataclass(frozen=True)
class Finding:
    """A subclass names itself, and holds the figures that it rests on."""

    name: ClassVar[str]
    severity: ClassVar[Severity] = "fault"
