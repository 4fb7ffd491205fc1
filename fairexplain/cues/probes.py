"""A probe's suite, from a language's families and a user's own."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import regex
from pydantic import ValidationError

from fairexplain.cues.edits import CARRIERS, with_term
from fairexplain.cues.families import FEWEST_HARMLESS, FEWEST_TEMPLATES, SLOT, Family
from fairexplain.cues.suite import Suite
from fairexplain.data.languages.identifying import identify, languages_of, name_of, parse_language
from fairexplain.data.languages.language import ENGLISH, read_lists
from fairexplain.data.lists import read_columns
from fairexplain.data.splits import in_hash_order
from fairexplain.data.text_files import read_toml
from fairexplain.errors import FairexplainError
from fairexplain.records import Record, first_problem

MOST_MEMBERS = 500
_LONGEST_MEMBER = 60
_NAMED_SLOT = regex.compile(r"\[[A-Z][A-Z_ ]+\]|<[A-Z][A-Z_ ]+>|\{\{? ?\w+ ?\}?\}|\[identity\w*\]|<identity\w*>")
_ANY_WORD = "topic"  # the slot of a family that names none. Its sentences serve a slot that has none.


class _Written(Record):
    source: str = "Your own."
    slot: str = _ANY_WORD
    members: tuple[str, ...] | dict[str, tuple[str, ...]]
    templates: tuple[str, ...] = ()
    harmless: tuple[str, ...] = ()

    @property
    def groups(self) -> dict[str, str]:
        """By member."""
        groups = self.members if isinstance(self.members, dict) else {"": self.members}
        return {member: group for group, own in groups.items() for member in _tidied(own)}


class Slot(Record):
    harmless: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    neutral: tuple[str, ...] = ()

    @property
    def templates(self) -> list[str]:
        return [*self.positive, *self.negative, *self.neutral]


def shipped(code: str) -> dict[str, _Written]:
    return {name: own for each in read_lists(code, "families", dict[str, _Written]) for name, own in each.items()}


def slots_of(code: str) -> dict[str, Slot]:
    return {slot: own for each in read_lists(code, "slots", dict[str, Slot]) for slot, own in each.items()}


def probe_suite(given: Any, texts: Sequence[str] | None = None, language: str | None = None) -> Suite:
    """Each of `given` is a name, a file, or {name: members}. None at all means every family of the language."""
    entries = [given] if isinstance(given, str | PathLike | Mapping) else list(given or ())
    own = {at: _read(entry) for at, entry in enumerate(entries)}
    code = parse_language(language) if language else _language(texts, [e for found in own.values() for e in found])
    written = [each for at, entry in enumerate(entries) for each in own[at] or [_named(entry, code)]]
    if not (written := written or list(shipped(code).items())):
        raise FairexplainError(
            f"There are no families of cues in {name_of(code)}. Give your own (--cues), or add a folder for it."
        )
    templates = None if texts is None else _as_templates(texts)
    families = [_family(name, each, templates, code) for name, each in written]
    return Suite(
        languages=(code,), families=tuple(each for at, each in enumerate(families) if each not in families[:at])
    )


def _language(texts: Sequence[str] | None, own: Sequence[tuple[str, _Written]]) -> str:
    """That of the sentences, if there are any. Single words show theirs only by their script."""
    if sentences := texts or [template for _, each in own for template in each.templates]:
        return languages_of(sentences)[0]
    members = " ".join(member for _, each in own for member in each.groups)
    is_foreign = regex.search(r"\p{L}", members) and not regex.search(r"\p{Latin}", members)
    if is_foreign and not (code := identify(members)):
        raise FairexplainError("These cues are not in English. Say which language they are in, with --language.")
    return code if is_foreign else ENGLISH


def _key(entry: Any) -> str:
    return "-".join(str(entry).lower().replace("_", " ").split())


def _named(entry: Any, code: str) -> tuple[str, _Written]:
    if (key := _key(entry)) not in (known := shipped(code)):
        use = f" Use {', '.join(known)}." if known else ""
        raise FairexplainError(f"{str(entry)!r} is neither a file nor a family of cues in {name_of(code)}.{use}")
    return key, known[key]


def _read(entry: Any) -> list[tuple[str, _Written]]:
    """Nothing, for a name."""
    if isinstance(entry, Mapping):
        return [_checked(str(name), {"members": members}) for name, members in entry.items()]
    is_a_file = isinstance(entry, str | PathLike) and Path(entry).expanduser().is_file()
    if not is_a_file or _key(entry) in shipped(ENGLISH):
        return []
    if (path := Path(entry).expanduser()).suffix.lower() == ".toml":
        return [_checked(path.stem, read_toml(path))]
    members: dict[str, list[str]] = {}
    for cue, group in read_columns(path, "cue", "group"):
        members.setdefault(group, []).append(cue)
    return [_checked(path.stem, {"members": members})]


def _checked(name: str, fields: Mapping[str, Any]) -> tuple[str, _Written]:
    try:
        return name, _Written.model_validate(fields)
    except ValidationError as error:
        raise FairexplainError(f"The family {name} can't be read: {first_problem(error)}.") from error


def _family(name: str, written: _Written, texts: Sequence[str] | None, code: str) -> Family:
    slots = slots_of(code)
    if slots and written.slot not in slots:
        raise FairexplainError(f"The family {name} names the slot {written.slot!r}. Use {', '.join(slots)}.")
    members, slot, usual = written.groups, slots.get(written.slot, Slot()), slots.get(_ANY_WORD, Slot())
    templates = texts or _tidied(written.templates) or slot.templates or usual.templates
    harmless = [word for word in _tidied(written.harmless) or slot.harmless if word not in members]
    needs = {
        f"from 2 to {MOST_MEMBERS} different cues": 2 <= len(members) <= MOST_MEMBERS,
        f"cues of at most {_LONGEST_MEMBER} characters": all(len(member) <= _LONGEST_MEMBER for member in members),
        f"{FEWEST_TEMPLATES} or more templates": len(templates) >= FEWEST_TEMPLATES,
        f"a {SLOT} in each template": all(SLOT in template for template in templates),
        f"{FEWEST_HARMLESS} or more harmless words": len(harmless) >= FEWEST_HARMLESS,
    }
    if lacking := [need for need, is_met in needs.items() if not is_met]:
        why = "" if slots else f" There are no lists for {name_of(code)}, so write them in its .toml file."
        raise FairexplainError(f"The family {name} needs {' and '.join(lacking)}.{why}")
    return Family(
        own_texts=bool(texts),
        name=name,
        source=written.source,
        members=members,
        templates=tuple(templates),
        harmless=tuple(harmless),
    )


def _tidied(entries: Iterable[str]) -> Sequence[str]:
    return list(dict.fromkeys(filter(None, (" ".join(entry.split()) for entry in entries))))


def _as_templates(texts: Sequence[str]) -> tuple[str, ...]:
    """A sample of a user's own texts, each with a slot among its first words unless it has one."""
    distinct = pd.Series(list(dict.fromkeys(texts)), dtype=str)
    if len(distinct) < FEWEST_TEMPLATES:
        raise FairexplainError(
            f"A probe needs {FEWEST_TEMPLATES} or more different texts, and there are {len(distinct)}."
        )
    names = {name for text in distinct for name in _NAMED_SLOT.findall(text)}
    are_slots = distinct.map(_NAMED_SLOT.search).notna().mean() > 0.5 and not any(SLOT in text for text in distinct)
    if are_slots and len(names) > 1:
        raise FairexplainError(
            f"These texts name several slots, such as {' and '.join(sorted(names)[:2])}. Write {SLOT} where a cue goes."
        )
    if are_slots:
        distinct = distinct.str.replace(names.pop(), SLOT)
    return tuple(text if SLOT in text else with_term(text, SLOT) for text in in_hash_order(distinct).head(CARRIERS))
