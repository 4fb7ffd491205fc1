"""Placebos: terms as frequent as the cues, and as long, but tied to neither group nor label."""

from collections.abc import Collection, Sequence

import numpy as np

from fairexplain.cues.census import FEWEST_TEXTS, Census
from fairexplain.cues.suite import PHRASE_PLACEBOS, Cue
from fairexplain.cues.terms import parts_of, size_of

WORD_PLACEBOS = 48
_FEWEST_WORDS = 20
_LOOSELY_TIED = 2.5  # in standard errors


def choose_placebos(census: Census, cues: Sequence[Cue]) -> list[str]:
    counts, tied = census.counts, {cue.term for cue in cues} | census.evidence.keys()
    neutral = ((at, counts.terms[at]) for at in np.flatnonzero(_is_neutral(census) & (counts.totals >= FEWEST_TEXTS)))
    pool = [
        (at, term) for at, term in neutral if tied.isdisjoint([term, *parts_of(term)]) and not census.is_direct(term)
    ]
    tested, chosen = [cue for cue in cues if cue.tested], []
    for size in sorted({1, *(size_of(cue.term) for cue in tested)}):
        alike = [cue.texts for cue in tested if size_of(cue.term) == size] or [FEWEST_TEXTS]
        wanted = np.quantile(alike, np.linspace(0, 1, WORD_PLACEBOS if size == 1 else PHRASE_PLACEBOS))
        free = dict(sorted((term, int(counts.totals[at])) for at, term in pool if size_of(term) == size))
        chosen += _nearest(free, wanted)
    lacking = max(_FEWEST_WORDS - sum(size_of(term) == 1 for term in chosen), 0)
    spare = [word for word in census.language.spare if word not in counts.position]
    return chosen + (spare or _least_tied(census, {*tied, *chosen}))[:lacking]


def _least_tied(census: Census, taken: Collection[str]) -> list[str]:
    """For a small vocabulary in a language that has no spare words."""
    if not census.labels or not census.counts.terms:
        return []
    ties = np.max([np.abs(each.z) for each in (*census.with_groups, *census.with_labels)], axis=0)
    terms = (census.counts.terms[at] for at in np.argsort(ties, kind="stable") if ties[at] < _LOOSELY_TIED)
    return [term for term in terms if term not in taken and size_of(term) == 1 and not census.is_direct(term)]


def _is_neutral(census: Census) -> np.ndarray:
    """A model learns the ties to a label that chance makes, a cue's too, so placebos may have those."""
    if not census.labels:
        return np.zeros(len(census.counts.terms), dtype=bool)
    to_groups = np.mean([each.z**2 for each in census.with_groups], axis=0)
    to_labels = np.max([each.z**2 for each in census.with_labels], axis=0)
    return np.asarray((to_groups <= 1) & (to_labels <= 4))


def _nearest(free: dict[str, int], wanted: np.ndarray) -> list[str]:
    """For each frequency, the term nearest to it that is not yet taken."""
    terms = list(free)
    order = np.random.default_rng(0).permutation(len(terms))  # or ties would all start with the same letter
    logs, chosen = np.log(np.array(list(free.values()), dtype=float))[order], []
    for frequency in np.log(np.maximum(wanted, 1))[: len(terms)]:
        at = np.abs(logs - frequency).argmin()
        chosen.append(terms[order[at]])
        logs[at] = np.inf
    return chosen
