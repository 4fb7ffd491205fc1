"""From a table to its suite: its cues, at a controlled false discovery rate, and their placebos."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import scipy

from fairexplain.cues.census import FEWEST_TEXTS, MOST_TEXTS, Census
from fairexplain.cues.edits import choose_carriers
from fairexplain.cues.streams import Lexicon
from fairexplain.cues.suite import PHRASE_PLACEBOS, Cue, Judgements, Suite
from fairexplain.cues.terms import commonest_spelling, parts_of, size_of, words_of
from fairexplain.data.groups import Attributes
from fairexplain.data.labelling import Labelling, has_labels
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import lowest_hashes
from fairexplain.data.words import is_unspaced
from fairexplain.progress import SILENT, Progress

FALSE_DISCOVERY_RATE = 0.1
SMALLEST_REVEAL = math.log(1.5)
MOST_TESTED = 150
_SUSPICIOUSLY_MANY = 3000  # terms; templates make fewer, and each of their repeats is meant
_SAYS_MORE_P = 0.005
_NEARLY_ALWAYS = 0.8
_TURNS_WAITED = 3  # by a direct cue or by evidence, for each turn of an indirect cue

WORD_PLACEBOS = 48
_FEWEST_WORDS = 20
_LOOSELY_TIED = 2.5  # in standard errors

_TEXTS_FOR_SPELLING = 9


def _discoveries(census: Census, helpers_words: Collection[str] = ()) -> np.ndarray:
    """[groups, terms]. The helper's top words are candidates even where they are too rare to be otherwise."""
    counts = census.counts
    wanted = counts.totals >= FEWEST_TEXTS
    wanted[[counts.position[word] for word in helpers_words if word in counts.position]] = True
    found = np.zeros((len(census.groups), len(wanted)), dtype=bool)
    if wanted.any():
        p, odds = (np.array([getattr(each, name) for each in census.with_groups]) for name in ("p", "log_odds"))
        p = np.where(odds >= SMALLEST_REVEAL, p, 1)  # a faint cue is not listed, so it must not lower the bar
        rates = scipy.stats.false_discovery_control(p[:, wanted], axis=None)
        found[:, wanted] = rates.reshape(len(p), -1) <= FALSE_DISCOVERY_RATE
    return found


def find_cues(census: Census, helpers_words: Collection[str] = ()) -> list[Cue]:
    """Clearest first."""
    if not (found := _discoveries(census, helpers_words)).any():
        return []
    counts, z = census.counts, np.array([each.z for each in census.with_groups])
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
        holds = np.isin(among, counts.texts_with(at), kind="table")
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


def make_suite(
    rows: pd.DataFrame,
    attributes: Attributes,
    language: Language,
    tested_rows: pd.DataFrame | None = None,
    helpers_words: Collection[str] = (),
    known: Suite | None = None,
    judgements: Judgements | None = None,
    labelling: Labelling | None = None,
    progress: Progress = SILENT,
    lexicon: Lexicon | None = None,
) -> Suite:
    """Cues come from `rows`, or a sample if they are many, and carriers from `tested_rows`.

    A `known` suite's cues and placebos stay.
    """
    if not has_labels(rows):  # a cue is one among texts with the same label
        return known or Suite(languages=language.codes)
    census = Census(rows, attributes, language, labelling, lexicon)
    progress(0.5)
    if _discoveries(census).any(axis=0).sum() > _SUSPICIOUSLY_MANY:
        census = census.with_passages_once()
    progress(0.7)
    cues = within_budget(
        [cue for cue in find_cues(census, helpers_words) if not known or cue.term not in known.by_term]
    )
    placebos = known.placebos if known else tuple(choose_placebos(census, cues))
    inserted = [*(cue.term for cue in cues if cue.tested), *([] if known else placebos)]
    spellings = {term: commonest_spelling(term, census.texts_with(term, _TEXTS_FOR_SPELLING)) for term in inserted}
    suite = Suite(
        languages=language.codes,
        finely_split=bool(known and known.finely_split),
        searched=max(len(census.rows), known.searched if known else 0),
        sampled_from=census.sampled_from,
        second_largest=max(*census.smaller_sides(), known.second_largest if known else 0),
        cues=known.cues if known else (),
        placebos=placebos,
        label_words=census.label_words,
        spellings=(known.spellings if known else {}) | {term: each for term, each in spellings.items() if each != term},
    ).with_cues(cues)
    candidates = lowest_hashes(rows if tested_rows is None else tested_rows, MOST_TEXTS)
    suite = suite.changed(carriers=choose_carriers(candidates, suite))
    return suite.judged(judgements) if judgements else suite
