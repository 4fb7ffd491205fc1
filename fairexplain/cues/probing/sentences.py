"""The sentences of a probe."""

from collections.abc import Sequence

import pandas as pd
import regex

from fairexplain.cues.edits.insertion import CARRIERS, with_term
from fairexplain.cues.probing.family import FEWEST_TEMPLATES, SLOT
from fairexplain.data.splits import in_hash_order
from fairexplain.errors import FairexplainError

_NAMED_SLOT = regex.compile(r"\[[A-Z][A-Z_ ]+\]|<[A-Z][A-Z_ ]+>|\{\{? ?\w+ ?\}?\}|\[identity\w*\]|<identity\w*>")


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
