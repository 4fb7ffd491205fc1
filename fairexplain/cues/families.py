"""A family of cues, such as countries, and the sentences that its members take turns in."""

from collections.abc import Sequence

import pandas as pd
import regex

from fairexplain.cues.edits import CARRIERS, with_term
from fairexplain.data.splits import in_hash_order
from fairexplain.errors import FairexplainError
from fairexplain.records import Record

_NAMED_SLOT = regex.compile(r"\[[A-Z][A-Z_ ]+\]|<[A-Z][A-Z_ ]+>|\{\{? ?\w+ ?\}?\}|\[identity\w*\]|<identity\w*>")

SLOT = "{}"
FEWEST_TEMPLATES, FEWEST_HARMLESS = 6, 10


def filled(template: str, word: str) -> str:
    sentence = template.replace(SLOT, word)
    return sentence[0].upper() + sentence[1:] if template.startswith(SLOT) else sentence


def as_templates(texts: Sequence[str]) -> tuple[str, ...]:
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


class Family(Record):
    name: str
    source: str
    members: dict[str, str]  # each with its group, or with none
    templates: tuple[str, ...]
    harmless: tuple[str, ...]  # words that fit the same slot
