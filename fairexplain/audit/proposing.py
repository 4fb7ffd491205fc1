"""Proposing the causes of a gap, from the model's answers to all the texts. It is asked nothing more."""

import math
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex
from scipy import sparse
from scipy.special import expit

from fairexplain.audit.accounts import FEWEST_HOLDERS, LEAST_EXPLAINED, Cause, Style, sides_of, style_name
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import Harm, wrong
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.tallies import each_text_once
from fairexplain.cues.spellings import stems_of
from fairexplain.cues.streams import Lexicon
from fairexplain.cues.terms import words_in
from fairexplain.data.splits import replace_links, text_hash
from fairexplain.data.words import is_term

_SHOUTED = regex.compile(r"\b\p{Lu}{2,}\b")
_CAPITALS = style_name("capitals")

_MOST_FITTED = 20_000  # rows
_PENALTY = 4
_WIDEST_MARGIN, _BARE_MARGIN, _SOFTNESS = 8.0, 1.0, 0.35  # in a model's own units of log-odds
_OTHER_LABELS_WEIGHT = 0.1  # of bare labels, where a word shows nothing in a text that is decided without it
_UNEVEN = 2.0  # standard errors between the two sides' use of a candidate
_MOST_HEADS, _SHRINKAGE, _LEAST_ALIKE = 400, 10, 0.3
_LENGTH_BINS = 10


class Candidate(NamedTuple):
    name: str
    tokens: frozenset[str]  # its spellings, or its marks
    forms: tuple[str, ...] = ()  # those that may be named
    style: Style | None = None
    is_stem: bool = False


def tokens_in(text: str) -> set[str]:
    """Its words and its marks, and whether it shouts."""
    return words_in(text) | ({_CAPITALS} if _shouts(text) else set())


def _shouts(text: str) -> bool:
    return bool(_SHOUTED.search(text) and _SHOUTED.search(replace_links(text)))


@dataclass
class Proposal:
    """Every array has an entry for each of the target's rows."""

    texts: pd.Series
    card: Scorecard
    harm: Harm
    lexicon: Lexicon

    def __post_init__(self) -> None:
        self.target = self.card.target
        self.texts = self.texts.reindex(self.target.rows.index, fill_value="")
        self.sides = sides_of(self.target, self.harm)
        self.counted = np.any(self.sides, axis=0)
        self.is_wrong = wrong(self.target, self.card.predictions, self.harm.error)

    @cached_property
    def hashes(self) -> np.ndarray:
        rows = self.target.rows
        digests = rows["hash"] if "hash" in rows else self.texts.map(text_hash)
        return np.array([int(each[:15], 16) for each in digests], dtype=np.int64)

    @cached_property
    def margins(self) -> np.ndarray:
        return self.margins_of(self.card.answers.rows)

    def margins_of(self, answers: pd.DataFrame) -> np.ndarray:
        """How far each answer lies on the error's side of the model's boundary."""
        is_flagged = self.target.flagged(answers["label"].to_numpy())
        signs = np.where(is_flagged == (self.harm.error == "false-alarms"), 1, -1)
        if not self.is_graded:
            return _BARE_MARGIN * signs
        distances = np.abs(answers["log_odds"].to_numpy(float) - self._boundary) / self.card.answers.unit
        return np.asarray(signs * distances.clip(1e-9, _WIDEST_MARGIN))

    @property
    def is_graded(self) -> bool:
        return self.card.answers.outputs.rules.graded

    def softly_wrong(self, margins: np.ndarray) -> np.ndarray:
        """From 0 to 1. A text that is nearly wrong tells more than its bare answer does."""
        return np.asarray(expit(margins / _SOFTNESS) if self.is_graded else (margins / _BARE_MARGIN + 1).clip(0, 2) / 2)

    def side_weights(self, rows: np.ndarray) -> np.ndarray:
        """[sides, rows]: each row's part in its side's rate, among some of the rows."""
        weights = np.array([self.target.weights * (side & rows) for side in self.sides])
        return np.asarray(weights / weights.sum(axis=1, keepdims=True).clip(1e-12))

    def leading(self, rows: np.ndarray, most: int) -> list[int]:
        """The candidates with the most first points in these rows, of those that the two sides use unevenly."""
        weights = self.side_weights(rows)
        apart, unevenness = self._unevenness(self.held, rows)
        holders = self.held.T @ weights.sum(axis=0)
        points = apart * (self._relief.T @ weights.sum(axis=0)) / holders.clip(1e-12)
        ranked = np.argsort(-points.round(9), kind="stable")
        return list(ranked[((points > 0) & (unevenness >= _UNEVEN))[ranked]][:most].tolist())

    def holders(self, candidate: int) -> np.ndarray:
        holds = np.zeros(len(self.counted), dtype=bool)
        holds[self.held.indices[self.held.indptr[candidate] : self.held.indptr[candidate + 1]]] = True
        return np.asarray(holds & self.counted)

    def cause(self, at: int, *, toward_error: bool) -> Cause:
        name, _, forms, style, is_stem = self.candidates[at]
        exposure = self._exposure(self.holders(at))
        return Cause(name=name, style=style, forms=forms, is_stem=is_stem, exposure=exposure, toward_error=toward_error)

    def by_cutting(self, beside: Iterable[int]) -> Cause | None:
        """If being cut makes half of the gap, even beside these candidates. A word that is never read seems to fail."""
        holders = [self.holders(at) for at in beside]
        points = self._points_by(self._is_cut.astype(int), self.is_wrong.astype(float), holders)
        return self._unedited("cut", self._is_cut, points) if points.value >= self.harm.gap.value / 2 else None

    def by_length(self, errors: np.ndarray) -> Cause | None:
        """If the errors that are left go with being cut, or else with length, enough to make much of the gap."""
        lengths = self._lengths[self.counted]
        edges = np.unique(np.quantile(lengths, np.linspace(0, 1, _LENGTH_BINS + 1)[1:-1]))
        return self._unedited("cut", self._is_cut, self._points_by(self._is_cut.astype(int), errors)) or self._unedited(
            "length", self._lengths > lengths.mean(), self._points_by(np.searchsorted(edges, self._lengths), errors)
        )

    def _unedited(self, style: Style, holds: np.ndarray, points: Estimate) -> Cause | None:
        if not (points.low > 0 and points.value >= LEAST_EXPLAINED * self.harm.gap.value > 0):
            return None
        own, other = self.side_weights(self.counted) @ holds
        return Cause(
            name=style_name(style),
            style=style,
            exposure=self._exposure(holds),
            toward_error=bool(own > other),
            points=points.bounds,
            is_checked=False,
        )

    @property
    def candidates(self) -> list[Candidate]:
        return self._fit[0]

    @property
    def held(self) -> sparse.csc_array:
        """[rows, candidates]"""
        return self._fit[1]

    @property
    def weights(self) -> np.ndarray:
        """[candidates]: what each adds to a text's margin."""
        return self._fit[2]

    @cached_property
    def _fit(self) -> tuple[list[Candidate], sparse.csc_array, np.ndarray]:
        """Once with every spelling apart, to see which the model treats alike, and again with those as one."""
        tokens, present = self._tokens
        alone, counts = self._ridge(present), self._distinct_holders(present)
        families = [*_families(tokens, alone, counts), *self._marks(alone)]
        taken = set(chain(*families))
        families += [[at] for at in np.flatnonzero(counts > 1).tolist() if at not in taken]
        places = (list(chain(*families)), np.repeat(np.arange(len(families)), list(map(len, families))))
        joining = sparse.csc_array((np.ones(len(places[0])), places), (len(tokens), len(families)))
        held = sparse.csc_array(present @ joining > 0).astype(float)
        weights, usage, found = self._ridge(held), present.T @ self.counted, {}
        for at in np.flatnonzero(self._distinct_holders(held) >= FEWEST_HOLDERS).tolist():
            own = {tokens[each]: int(counts[each]) for each in sorted(families[at], key=lambda each: -usage[each])}
            if candidate := _candidate(own, self._stem_holders):
                found[at] = candidate
        kept = list({candidate.name: at for at, candidate in reversed(found.items())}.values())[::-1]
        return [found[at] for at in kept], held[:, kept], weights[kept]

    @cached_property
    def _tokens(self) -> tuple[list[str], sparse.csc_array]:
        """Of the rows that are fitted or counted."""
        rows = np.flatnonzero(self._is_fitted | self.counted)
        texts = self.texts.iloc[rows].tolist()
        keys, numbers, lengths = self.lexicon.numbered(texts)
        ranks, tokens = pd.factorize(np.array([*keys, _CAPITALS], dtype=object), sort=True)
        shouting = rows[list(map(_shouts, texts))]
        places = np.append(np.repeat(rows, lengths), shouting), ranks[np.append(numbers, np.full(len(shouting), -1))]
        present = sparse.csc_array((np.ones(len(places[0]), bool), places), (len(self.counted), len(tokens)))
        return list(tokens), present.astype(float)

    @cached_property
    def _is_fitted(self) -> np.ndarray:
        return np.asarray(self.hashes <= np.sort(self.hashes)[:_MOST_FITTED][-1])

    @cached_property
    def _lengths(self) -> np.ndarray:
        """In characters, which every script has."""
        return np.asarray(self.texts.str.len(), dtype=float)

    @cached_property
    def _is_cut(self) -> np.ndarray:
        return np.asarray(self.target.rows.index.isin(self.card.measured.cut))

    @cached_property
    def _boundary(self) -> float:
        """Between as many of the highest log-odds as the model flags, and the rest."""
        odds = np.sort(self.card.answers.rows["log_odds"].to_numpy(float))
        at = int((~self.target.flagged(self.card.predictions)).sum())
        return float(odds[max(at - 1, 0) : at + 1].mean())

    @cached_property
    def _relief(self) -> sparse.csc_array:
        """[rows, candidates]: how much less wrong the fit takes a text to be without one."""
        margins = self.margins[self.held.indices]
        without = margins - np.repeat(self.weights, np.diff(self.held.indptr))
        relief = self.softly_wrong(margins) - self.softly_wrong(without)
        return sparse.csc_array((relief, self.held.indices, self.held.indptr), self.held.shape)

    def _ridge(self, held: sparse.csc_array) -> np.ndarray:
        """Length and being cut stand beside the words, or every word would take a part of what they do."""
        from scipy.sparse.linalg import lsqr  # slow to import

        rows, sizes = np.flatnonzero(self._is_fitted), np.log1p(self._lengths)
        beside = 3 * np.column_stack([np.full(len(sizes), 10), sizes - sizes[rows].mean(), self._is_cut])
        has_label = self.target.flagged(self.target.label_codes) == (self.harm.error == "misses")
        weights = each_text_once(self.target)
        roots = np.sqrt(weights * np.where(has_label | self.is_graded, 1, _OTHER_LABELS_WEIGHT))[rows]
        design = sparse.diags_array(roots) @ sparse.hstack([held, beside], format="csr")[rows]
        fitted = lsqr(design, roots * self.margins[rows], math.sqrt(_PENALTY), atol=1e-6, btol=1e-6, iter_lim=300)[0]
        return np.asarray(fitted[: held.shape[1]])

    def _distinct_holders(self, held: sparse.csc_array) -> np.ndarray:
        is_first = np.zeros(len(self.counted))
        is_first[np.unique(self.target.texts, return_index=True)[1]] = 1
        return np.asarray(held.T @ is_first)

    def _stem_holders(self, spellings: Collection[str]) -> int:
        tokens, present = self._tokens
        holds = present[:, [bisect_left(tokens, each) for each in spellings]].sum(axis=1) > 0
        return len(set(self.target.texts[holds]))

    def _unevenness(self, held: sparse.csc_array, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much more often the first side holds each, and that in standard errors."""
        own, other = (held.T @ weights for weights in self.side_weights(rows))
        sizes = [max(self.target.size(side & rows), 1) for side in self.sides]
        pooled = np.average([own, other], axis=0, weights=sizes)
        spread = np.sqrt((pooled * (1 - pooled)).clip(1e-9) * (1 / sizes[0] + 1 / sizes[1]))
        return own - other, np.abs(own - other) / spread

    def _marks(self, weights: np.ndarray) -> list[list[int]]:
        """Of the marks that each side writes more, those that make most of the gap. Only an edit tells them apart."""
        tokens, present = self._tokens
        marks = np.array([at for at, token in enumerate(tokens) if _is_mark(token)], dtype=int)
        apart, unevenness = self._unevenness(present[:, marks], self.counted)
        points = apart * weights[marks] * (unevenness >= _UNEVEN)
        by_side = [points * (sign * apart > 0) for sign in (1, -1)]
        return [marks[own >= _LEAST_ALIKE * own.max()].tolist() for own in by_side if (own > 0).any()]

    def _exposure(self, holds: np.ndarray) -> tuple[float, float]:
        shares = self.side_weights(self.counted) @ holds
        own, other = (round(float(share * side.sum()), 4) for share, side in zip(shares, self.sides, strict=True))
        return own, other

    def _points_by(self, bins: np.ndarray, errors: np.ndarray, beside: Sequence[np.ndarray] = ()) -> Estimate:
        """The part of the gap that comes from the sides' lying in different bins, by a regression with the side in it.

        Where no bin holds both sides, nothing tells the bins from the side, and the bins get the gap.
        """
        rows, weights = self.counted, self.side_weights(self.counted)[:, self.counted]
        in_bins = np.eye(bins.max() + 1)[bins[rows]]
        design, count = np.column_stack([in_bins, *(each[rows] for each in (*beside, self.sides[0]))]), bins.max() + 1
        each = self.target.weights[rows] / self.target.weights[rows].mean()
        penalties = np.diag(np.append(np.full(design.shape[1] - 1, 1e-3), 0.1))
        solving = np.linalg.solve((design.T * each) @ design + penalties, design.T * each)
        fitted, contrast = solving @ errors[rows], weights[0] - weights[1]
        by_bins = in_bins @ fitted[:count]
        through_rates = (contrast @ in_bins @ solving[:count]) * (errors[rows] - design @ fitted)
        through_bins = sum(sign * own * (by_bins - own @ by_bins) for sign, own in zip((1, -1), weights, strict=True))
        reach = 1.96 * math.sqrt((np.bincount(self.target.texts[rows], through_rates + through_bins) ** 2).sum())
        value = float(contrast @ by_bins)
        return Estimate(value, value - reach, value + reach)


def _is_mark(token: str) -> bool:
    return len(token) == 1 and unicodedata.category(token)[0] in "PS" and not is_term(token)


def _families(tokens: Sequence[str], weights: np.ndarray, counts: np.ndarray) -> list[list[int]]:
    """The strongest words, each with those that share a stem with it and that move the model as it does."""
    words = [at for at, token in enumerate(tokens) if token != _CAPITALS and counts[at] and is_term(token)]
    pulls = (np.abs(weights) * np.sqrt(counts)).round(6).tolist()
    heads = sorted(words, key=lambda at: -pulls[at])[:_MOST_HEADS]
    by_stem: dict[str, list[int]] = {stem: [] for head in heads for stem in stems_of(tokens[head])}
    for at in words:
        for stem in stems_of(tokens[at]) & by_stem.keys():
            by_stem[stem].append(at)
    strengths = weights * (1 + _SHRINKAGE / counts.clip(1))  # a ridge understates a rare word
    families: list[list[int]] = []
    taken: set[int] = set()
    for head in heads:
        kin = set(chain(*(by_stem[stem] for stem in stems_of(tokens[head])))) - taken
        alike = sorted(at for at in kin if strengths[at] * strengths[head] >= _LEAST_ALIKE * strengths[head] ** 2)
        if head not in taken and alike[1:]:
            families.append(alike)
            taken.update(alike)
    return families


def _candidate(counts: dict[str, int], holders_of: Callable[[Collection[str]], int]) -> Candidate | None:
    """Under the first spelling that enough texts hold or, if every one is rare, under the stem that most share."""
    tokens = frozenset(counts)
    common = [token for token in counts if counts[token] >= FEWEST_HOLDERS]
    if _CAPITALS in tokens:
        return Candidate(_CAPITALS, tokens, style="capitals")
    if all(map(_is_mark, tokens)):
        return Candidate(style_name("punctuation", common), tokens, tuple(common), "punctuation")
    if not all(map(is_term, tokens)):
        return None
    if common:
        return Candidate(common[0], tokens, tuple(common[1:]))
    stems = sorted(set(chain(*map(stems_of, tokens))))
    stem = max(stems, key=lambda stem: (sum(counts[token] for token in tokens if stem in token), len(stem)))
    is_common = holders_of([token for token in tokens if stem in token]) >= FEWEST_HOLDERS
    return Candidate(stem, tokens, is_stem=True) if is_common else None
