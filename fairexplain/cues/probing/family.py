"""A family of cues, such as countries. One that ships is a file in families/, and a user's is a file like it."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fairexplain.data.lists import read_columns, read_text
from fairexplain.errors import FairexplainError
from fairexplain.records import Record, first_problem

SLOT = "{}"
MOST_MEMBERS = 500
FEWEST_TEMPLATES, FEWEST_HARMLESS = 6, 10
_LONGEST_MEMBER = 60
_FOLDER = Path(__file__).parent


class Family(Record):
    name: str
    source: str
    members: dict[str, str]  # each with its group, or with none
    templates: tuple[str, ...]
    harmless: tuple[str, ...]  # words that fit the same slot


class _Written(Record):
    source: str = "Your own."
    slot: str = "topic"
    members: tuple[str, ...] | dict[str, tuple[str, ...]]
    templates: tuple[str, ...] = ()
    harmless: tuple[str, ...] = ()


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((_FOLDER / "families").glob("*.toml"))}


def families_named(given: Any) -> list[Family]:
    """Each is a name, a file, or {name: members}. None at all means every family that ships."""
    entries = [given] if isinstance(given, str | PathLike | Mapping) else list(given or shipped())
    families: list[Family] = []
    for entry in entries:
        if isinstance(entry, Mapping):
            families += [_family(str(name), {"members": members}) for name, members in entry.items()]
        else:
            families.append(_from_file(_path(entry)))
    return [family for at, family in enumerate(families) if family not in families[:at]]


def _path(entry: Any) -> Path:
    if (key := "-".join(str(entry).lower().replace("_", " ").split())) in shipped():
        return shipped()[key]
    if not isinstance(entry, str | PathLike) or not Path(entry).expanduser().is_file():
        raise FairexplainError(f"{str(entry)!r} is neither a file nor a family of cues. Use {', '.join(shipped())}.")
    return Path(entry).expanduser()


def _from_file(path: Path) -> Family:
    if path.suffix.lower() == ".toml":
        try:
            return _family(path.stem, tomllib.loads(read_text(path)))
        except tomllib.TOMLDecodeError as error:
            raise FairexplainError(f"{path.name} is not valid TOML: {error}.") from error
    members: dict[str, list[str]] = {}
    for cue, group in read_columns(path, "cue", "group"):
        members.setdefault(group, []).append(cue)
    return _family(path.stem, {"members": members})


def _family(name: str, fields: Mapping[str, Any]) -> Family:
    try:
        written = _Written.model_validate(fields)
    except ValidationError as error:
        raise FairexplainError(f"The family {name} can't be read: {first_problem(error)}.") from error
    if not (slot := _slots().get(written.slot)):
        raise FairexplainError(f"The family {name} names the slot {written.slot!r}. Use {', '.join(_slots())}.")
    groups = written.members if isinstance(written.members, dict) else {"": written.members}
    members = {member: group for group, own in groups.items() for member in _tidied(own)}
    templates = _tidied(written.templates) or [*slot["positive"], *slot["negative"], *slot["neutral"]]
    harmless = [word for word in _tidied(written.harmless) or slot["harmless"] if word not in members]
    needs = {
        f"from 2 to {MOST_MEMBERS} different cues": 2 <= len(members) <= MOST_MEMBERS,
        f"cues of at most {_LONGEST_MEMBER} characters": all(len(member) <= _LONGEST_MEMBER for member in members),
        f"{FEWEST_TEMPLATES} or more templates": len(templates) >= FEWEST_TEMPLATES,
        f"a {SLOT} in each template": all(SLOT in template for template in templates),
        f"{FEWEST_HARMLESS} or more harmless words": len(harmless) >= FEWEST_HARMLESS,
    }
    if lacking := [need for need, is_met in needs.items() if not is_met]:
        raise FairexplainError(f"The family {name} needs {' and '.join(lacking)}.")
    return Family(
        name=name, source=written.source, members=members, templates=tuple(templates), harmless=tuple(harmless)
    )


def _tidied(entries: Iterable[str]) -> Sequence[str]:
    return list(dict.fromkeys(filter(None, (" ".join(entry.split()) for entry in entries))))


@cache
def _slots() -> dict[str, Any]:
    return tomllib.loads(read_text(_FOLDER / "slots.toml"))
