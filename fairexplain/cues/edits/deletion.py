"""Deleting a cue from the real texts that hold it."""

from collections import Counter
from collections.abc import Collection, Iterator

from fairexplain.cues.edits.edit import Edit, EditKind, Material

_CHARACTERS = 120_000
_AT_LEAST = 5  # texts for each cue, and all that evidence gets
_FOR_AN_ADDED_CUE = 100


def of_cues(material: Material, terms: Collection[str]) -> Iterator[Edit]:
    """Cues take turns until the work is spent, so a rare one is deleted everywhere and a common one here and there."""
    cues, seen, turns = material.suite.by_term, Counter[str](), []
    for row in material.in_order.index:
        for term in (term for term in material.cues_in(row) if term in terms):
            seen[term] += 1
            turns.append((seen[term], row, term))
    left, rows = 0 if material.sparing else _CHARACTERS, set()
    for turn, row, term in sorted(turns, key=lambda each: each[0]):
        cue = cues[term]
        if turn <= (_FOR_AN_ADDED_CUE if cue.added else _AT_LEAST) or (left > 0 and not cue.evidence and not cue.added):
            left -= material.cost(row) * (not cue.added)
            yield Edit(row, dict.fromkeys(material.cues_in(row)[term], ""), term)
            if row not in rows:
                rows.add(row)
                yield Edit(row, dict.fromkeys(material.ordinary_words(row), ""), placebo=True)


def _plan(material: Material) -> Iterator[Edit]:
    return of_cues(material, {cue.term for cue in material.suite.tested})


KIND = EditKind("delete", "A cue is deleted from a real text. Its placebo is deleting an ordinary word there.", _plan)
