"""Finding a table's cues, at a controlled false discovery rate."""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np
import scipy

from fairexplain.cues.census import FEWEST_TEXTS, Census
from fairexplain.cues.suite import Cue
from fairexplain.cues.terms import size_of, words_of
from fairexplain.data.words import is_unspaced

FALSE_DISCOVERY_RATE = 0.1
SMALLEST_REVEAL = math.log(1.5)
MOST_TESTED = 150
_SAYS_MORE_P = 0.005
_NEARLY_ALWAYS = 0.8
_TURNS_WAITED = 3  # by a direct cue or by evidence, for each turn of an indirect cue


def find_cues(census: Census, helpers_words: Collection[str] = ()) -> list[Cue]:
    """Clearest first. The helper's top words are candidates even where they are too rare to be otherwise."""
    counts = census.counts
    wanted = counts.totals >= FEWEST_TEXTS
    wanted[[counts.position[word] for word in helpers_words if word in counts.position]] = True
    if not wanted.any():
        return []
    z, p, odds = (np.array([getattr(each, name) for each in census.with_groups]) for name in ("z", "p", "log_odds"))
    found = np.zeros(p.shape, dtype=bool)
    p = np.where(odds >= SMALLEST_REVEAL, p, 1)  # a faint cue is not listed, so it must not lower the bar for others
    found[:, wanted] = (
        scipy.stats.false_discovery_control(p[:, wanted], axis=None).reshape(len(p), -1) <= FALSE_DISCOVERY_RATE
    )
    groups, bounds = np.where(found, z, -np.inf).argmax(axis=0), [each.bounds() for each in census.with_groups]
    clearest = sorted(np.flatnonzero(found.any(axis=0)).tolist(), key=lambda at: (-z[groups[at], at], counts.terms[at]))
    kept = [at for at in clearest if _says_more(census, at, groups[at], found[groups[at]])]
    fragments = {part for at in kept for part in _fragments(census, at, found[groups[at]])}
    return [
        census.cue(counts.terms[at], groups[at], int(counts.totals[at]), bounds[groups[at]][at])
        for at in kept
        if counts.terms[at] not in fragments
    ]


def within_budget(cues: list[Cue], most: int = MOST_TESTED) -> list[Cue]:
    """Marks all but `most` as untested. Groups take turns, so that none is left out for another's many cues.

    A word that names a group is tested whatever that costs.
    """
    waiting: Counter[tuple[str, bool, bool]] = Counter()
    turns = []
    for cue in cues:
        queue = (cue.group, cue.evidence, cue.direct and not cue.evidence)
        waiting[queue] += _TURNS_WAITED if cue.evidence or cue.direct else 1
        turns.append(waiting[queue])
    chosen = set(np.argsort(turns, kind="stable")[:most].tolist())
    return [
        cue if at in chosen or (cue.direct and size_of(cue.term) == 1) else cue.changed(tested=False)
        for at, cue in enumerate(cues)
    ]


def _says_more(census: Census, at: int, group: int, found: np.ndarray) -> bool:
    """Whether a phrase adds to each part of it that is a cue itself.

    It does if it tells the group among the texts with that part, or if it is what that part nearly always means.
    """
    counts, term = census.counts, census.counts.terms[at]
    for part in (part for part in counts.parts_of(term) if found[counts.position[part]]):
        among = counts.texts_with(counts.position[part])
        if counts.totals[at] >= _NEARLY_ALWAYS * len(among):
            if any(census.language.is_content(word) for word in words_of(term) if word not in words_of(part)):
                continue
            return False
        holds = np.isin(among, counts.texts_with(at))
        if census.members[among[holds], group].mean() <= census.members[among[~holds], group].mean():
            return False
        if census.p_among(among, holds, group) > _SAYS_MORE_P:
            return False
    return True


def _fragments(census: Census, at: int, found: np.ndarray) -> list[str]:
    """Without spaces, a phrase that starts and ends with a cue is likely a word that no dictionary has."""
    counts, words = census.counts, words_of(census.counts.terms[at])
    parts = counts.parts_of(counts.terms[at])
    if not all(map(is_unspaced, words)) or not all(
        words[end] in parts and found[counts.position[words[end]]] for end in (0, -1)
    ):
        return []
    return [part for part in parts if counts.totals[at] >= _NEARLY_ALWAYS * counts.totals[counts.position[part]]]
