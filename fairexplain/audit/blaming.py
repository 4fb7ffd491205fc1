"""Making the account of a gap: testing the proposed causes by editing real texts, and checking the fewest that do."""

import heapq
import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from fairexplain.audit.accounts import MOST_CAUSES, Blames, Cause, Check, Sample, pushed_answer, strata
from fairexplain.audit.proposing import Candidate, Proposal, tokens_in
from fairexplain.audit.responding import announce
from fairexplain.audit.responses import read_answers
from fairexplain.cues.terms import words_in, written_words
from fairexplain.data.words import Word, is_term, remove_words
from fairexplain.models.predictor import Predictor
from fairexplain.progress import SILENT, Progress

FOLDS = 5
_FEWEST_CALLS_A_TEXT, _MOST_CALLS_A_TEXT = 3, 30
_FEWEST_CALLS = 30  # with fewer, no edit could show anything
_FOR_TESTS = 0.4  # of the calls; the rest are for the check
_MOST_PROPOSED, _FEWEST_TESTS, _MOST_TESTS = 20, 6, 40
_MOST_CHECKED = 2000  # rows
_TOGETHER, _MOST_TOGETHER, _MOST_TEAMS, _TEAM_GAIN = 0.6, 4, 3, 1.25
_CLOSED, _LEAST_GAIN = 0.1, 0.03  # of the gap
_LEAST_WEIGHT = 0.2  # of the strongest, where no edit can show that a word merely goes with a cause

Team = tuple[int, ...]  # one candidate, or several that are taken out together


def account_size(*, is_network: bool) -> int:
    """The most wrong texts that earn an account calls, wherever it is asked for."""
    return 100 if is_network else 400


def most_calls(texts: Iterable[str], wrong: int) -> int:
    """If so many of them turn out wrong."""
    return sum(heapq.nlargest(wrong, map(_calls_earned, texts)))


def _calls_earned(text: str) -> int:
    return min(max(sum(map(is_term, words_in(text))), _FEWEST_CALLS_A_TEXT), _MOST_CALLS_A_TEXT)


class Editable:
    """A text, split once for all its edits."""

    def __init__(self, text: str) -> None:
        self._text, self._words = text, [(word.key, word) for word in written_words(text)]

    def without(self, candidates: Collection[Candidate]) -> str:
        tokens = frozenset().union(*(each.tokens for each in candidates))
        text = remove_words(self._text, [word for key, word in self._words if key in tokens])
        return text.lower() if any(each.style == "capitals" for each in candidates) else text

    def placebo(self, candidates: Collection[Candidate]) -> str:
        """Without as many other words, and one more for each style."""
        tokens, by_key = frozenset().union(*(each.tokens for each in candidates)), dict[str, list[Word]]()
        for key, word in self._words:
            by_key.setdefault(key, []).append(word)
        terms = {key: words for key, words in by_key.items() if words[0].is_term}
        others = [word for key, words in terms.items() if key not in tokens for word in words]
        styles = sum(bool(each.style) and self.without([each]) != self._text for each in candidates)
        count = min(sum(len(terms[key]) for key in tokens & terms.keys()) + styles, len(others))
        return remove_words(self._text, random.Random(self._text).sample(others, count))


@dataclass
class Blamer:
    """With no model, or too few calls, the fit's own weights stand in for the edits."""

    proposal: Proposal
    model: Predictor | None
    size: int  # an `account_size`
    allowed: int | None = None  # by a cap
    _heard: dict[str, float] = field(default_factory=dict, init=False)  # each edited text's margin
    _seen: dict[int, str] = field(default_factory=dict, init=False)

    def blames(self, progress: Progress = SILENT) -> Blames:
        proposal, harm, target = self.proposal, self.proposal.harm, self.proposal.target
        folds = proposal.hashes % FOLDS
        parts = [proposal.counted, *(proposal.counted & (folds != fold) for fold in range(FOLDS) if self._is_edited)]
        proposed = [proposal.leading(rows, _MOST_PROPOSED) for rows in parts]
        if self.model and self._is_edited and any(proposed):
            announce(self.model, self._calls, "at most, to find the words behind a gap")
        effects = self._effects(proposed, progress.part(0, _FOR_TESTS))
        chosen, *by_fold = (self._fewest(effects, own, rows) for own, rows in zip(proposed, parts, strict=True))
        named = [(chosen, proposal.counted), *((own, folds == fold) for fold, own in enumerate(by_fold))]
        holders = np.any([self._holders(chain(*own)) & rows for own, rows in named], axis=0)
        edits = self._affordable_edits(self._in_turn(holders)[:_MOST_CHECKED], chosen, by_fold)
        tried = np.isin(np.arange(len(holders)), list(edits))
        untried = holders & ~tried
        sample = Sample.of(target, harm, proposal.is_wrong, tried, untried)
        changes, check = self._fitted(chosen, effects) * tried, None
        if self._is_edited:
            changes, *held_out = self._changes(edits, progress.part(_FOR_TESTS, 1))
            check = self._check(chain(chosen, *by_fold), sample, *held_out)
        causes = [proposal.cause(at, toward_error=bool(effects[team].sum() > 0)) for team in chosen for at in team]
        stands = not check or check.explains(harm.gap.value)
        errors = proposal.is_wrong - changes * sample.scales if stands else proposal.is_wrong.astype(float)
        if cut := proposal.by_cutting(chain(*chosen)):
            causes, chosen = [cut], []
        elif style := proposal.by_length(errors):
            causes, chosen = ([*causes, style], chosen) if stands else ([style], [])
        rows = target.rows.index
        return Blames(
            target=target.name,
            threshold=target.threshold,
            error=harm.error,
            group=harm.group,
            against=harm.against,
            causes=tuple(causes),
            changes={int(rows[at]): self._shared(at, changes[at], chosen, effects) for at in sorted(edits)},
            untried=tuple(rows[untried].tolist()),
            label_words=tuple(cause.name for cause in causes if self._predicts_its_answer(cause)),
            check=check,
            calls=len(self._heard),
            is_partial=bool(self.model) and self._calls < self._calls_earned,
        )

    @cached_property
    def _calls_earned(self) -> int:
        """No more than deleting each word of so many wrong texts in turn would take."""
        errors = self._in_order(self.proposal.is_wrong & self.proposal.counted)[: self.size]
        return sum(map(_calls_earned, self._visible(errors)))

    @cached_property
    def _calls(self) -> int:
        return self._calls_earned if self.allowed is None else min(self._calls_earned, self.allowed)

    @cached_property
    def _is_edited(self) -> bool:
        return bool(self.model) and self._calls >= _FEWEST_CALLS

    def _effects(self, proposed: Sequence[list[int]], progress: Progress) -> dict[Team, np.ndarray]:
        """[rows]: how far each text's margin falls without a candidate, or without several that go together."""
        proposal = self.proposal
        if not self._is_edited:
            least = _LEAST_WEIGHT * np.abs(proposal.weights[proposed[0]]).max(initial=0)
            strong = [at for at in proposed[0] if abs(proposal.weights[at]) >= least]
            return {(at,): proposal.weights[at] * proposal.holders(at) for at in strong}
        calls = int(_FOR_TESTS * self._calls)
        by_rank = sorted((rank, at) for own in proposed for rank, at in enumerate(own))
        leading = list(dict.fromkeys(at for _, at in by_rank))[: calls // _FEWEST_TESTS]
        together = self._teams(leading)
        teams = [*((at,) for at in leading), *together]
        count = min(calls // max(len(teams), 1), _MOST_TESTS)
        tested = {team: self._in_turn(self._holders(team))[:count] for team in teams}
        edited = [
            (at, Editable(text).without(self._candidates([team])))
            for team, rows in tested.items()
            for at, text in zip(rows, self._visible(rows), strict=True)
        ]
        falls = iter(proposal.margins[[at for at, _ in edited]] - self._ask(edited, progress))
        effects = {team: self._spread(team, rows, [next(falls) for _ in rows]) for team, rows in tested.items()}
        for team in together:  # it counts only where its words do more together than apart
            apart = sum(abs(effects[at,].sum()) for at in team)
            if abs(effects[team].sum()) <= _TEAM_GAIN * apart:
                del effects[team]
        return effects

    def _teams(self, leading: Sequence[int]) -> list[Team]:
        """Words that are mostly found with another. Each may hide what the other does."""
        holders, weights = {at: self.proposal.holders(at) for at in leading}, self.proposal.weights
        teams: list[Team] = []
        for first in leading:
            free = [at for at in leading if at not in chain(*teams) and weights[at] * weights[first] > 0]
            team = tuple(at for at in free if holders[first][holders[at]].mean() >= _TOGETHER)[:_MOST_TOGETHER]
            if first in team and team[1:]:
                teams.append(team)
        return teams[:_MOST_TEAMS]

    def _spread(self, team: Team, tested: np.ndarray, falls: Sequence[float]) -> np.ndarray:
        """An untested text takes the effect of the tested one whose margin is nearest. Ties are drawn by its hash."""
        proposal, rows = self.proposal, np.flatnonzero(self._holders(team))
        order = np.argsort(proposal.margins[tested], kind="stable")
        margins, own = proposal.margins[tested][order].round(4), proposal.margins[rows].round(4)
        nearest = margins[np.searchsorted((margins[1:] + margins[:-1]) / 2, own)]
        first, last = (np.searchsorted(margins, nearest, side) for side in ("left", "right"))
        effects = np.zeros(len(proposal.margins))
        effects[rows] = np.array(falls)[order][first + proposal.hashes[rows] // FOLDS % (last - first)]
        effects[tested] = falls
        return effects

    def _fewest(self, effects: dict[Team, np.ndarray], proposed: Collection[int], rows: np.ndarray) -> list[Team]:
        """The strongest in turn, until what is left of these rows' gap is small, or within its own noise."""
        proposal, weights = self.proposal, self.proposal.side_weights(rows)[:, rows]
        margins, contrast = proposal.margins[rows], weights[0] - weights[1]
        left = {team: own[rows] for team, own in effects.items() if set(team) <= set(proposed)}
        gap, chosen = max(contrast @ proposal.softly_wrong(margins), 0), []
        while left:
            errors = proposal.softly_wrong(margins)
            noise = np.sqrt(sum(own**2 @ (errors - own @ errors) ** 2 for own in weights))
            gains = {team: contrast @ (errors - proposal.softly_wrong(margins - own)) for team, own in left.items()}
            best = max(gains, key=lambda team: round(gains[team], 6))
            if contrast @ errors <= max(_CLOSED * gap, noise) or gains[best] < _LEAST_GAIN * gap:
                break
            chosen.append(best)
            margins, room = margins - left[best], MOST_CAUSES - sum(map(len, chosen))
            left = {team: own for team, own in left.items() if len(team) <= room and not set(team) & set(best)}
        return chosen

    def _affordable_edits(
        self, rows: np.ndarray, chosen: Sequence[Team], by_fold: Sequence[Sequence[Team]]
    ) -> dict[int, Sequence[str]]:
        """Each text without the chosen causes, without those that were chosen in its absence, and their placebo."""
        if not self._is_edited:
            return dict.fromkeys(rows.tolist(), ())
        named, held_out = self._candidates(chosen), [self._candidates(own) for own in by_fold]
        edits: dict[int, Sequence[str]] = {}
        asked = set(self._heard)
        for at, text in zip(rows.tolist(), self._visible(rows), strict=True):
            own, editable = held_out[self.proposal.hashes[at] % FOLDS], Editable(text)
            made = editable.without(named), editable.without(own), editable.placebo(own)
            asked.update(set(made) - {text})
            if len(asked) > self._calls:
                break
            edits[at] = made
        return edits

    def _fitted(self, chosen: Sequence[Team], effects: dict[Team, np.ndarray]) -> np.ndarray:
        margins, softly_wrong = self.proposal.margins, self.proposal.softly_wrong
        return np.asarray(softly_wrong(margins) - softly_wrong(margins - sum(effects[team] for team in chosen)))

    def _changes(self, edits: dict[int, Sequence[str]], progress: Progress) -> np.ndarray:
        """[the three edits, rows]: 1 where an error goes, and −1 where one comes."""
        rows, changes = list(edits), np.zeros((3, len(self.proposal.margins)))
        is_wrong = self._ask([(at, text) for at, own in edits.items() for text in own], progress) > 0
        changes[:, rows] = self.proposal.is_wrong[rows].astype(int) - is_wrong.reshape(-1, 3).T
        return changes

    def _check(self, tried: Iterable[Team], sample: Sample, real: np.ndarray, placebo: np.ndarray) -> Check:
        proposal = self.proposal
        return Check(
            words=tuple(dict.fromkeys(each.name for each in self._candidates(tried) if not each.style)),
            gap=sample.remaining(proposal.harm, real).bounds,
            placebo_gap=sample.remaining(proposal.harm, placebo).bounds,
            beyond_placebo=sample.points(real - placebo).bounds,
            threshold_gap=self._threshold_gap(real * sample.scales),
            rows=int(proposal.counted.sum()),
        )

    def _threshold_gap(self, changes: np.ndarray) -> float | None:
        """Deleting any strong word moves both sides' rates, and so does a threshold. Tied scores share their fate."""
        proposal, counted = self.proposal, self.proposal.counted
        if not proposal.is_graded or not changes.any():
            return None
        weights, odds = proposal.target.weights[counted], proposal.card.answers.rows["log_odds"].to_numpy()[counted]
        levels = np.unique(-odds if proposal.harm.error == "false-alarms" else odds, return_inverse=True)[1]
        sizes, errors = np.bincount(levels, weights), weights @ (proposal.is_wrong - changes)[counted]
        is_wrong = ((errors - sizes.cumsum() + sizes) / sizes.clip(1e-12)).clip(0, 1)[levels]
        own, other = proposal.side_weights(counted)[:, counted] @ is_wrong
        return round(float(own - other), 4)

    def _shared(
        self, at: int, change: float, chosen: Sequence[Team], effects: dict[Team, np.ndarray]
    ) -> dict[str, float]:
        """Among the causes that a text holds, by how far each alone moves it that way."""
        if not change:
            return {}
        tokens, candidates = tokens_in(self.proposal.texts.iloc[at]), self.proposal.candidates
        pulls = {
            candidates[each].name: max(effects[team][at] * change, 1e-9) / len(team)
            for team in chosen
            for each in team
            if candidates[each].tokens & tokens
        }
        shares = {name: round(change * pull / sum(pulls.values()), 4) for name, pull in pulls.items()}
        return {name: share for name, share in shares.items() if share}

    def _ask(self, edited: Sequence[tuple[int, str]], progress: Progress) -> np.ndarray:
        """The margins of rows' edited texts. An edit that changes nothing, or gets no answer, leaves the row's own."""
        assert self.model
        proposal, rows = self.proposal, np.array([at for at, _ in edited], dtype=int)
        texts = [None if text == seen else text for (_, text), seen in zip(edited, self._visible(rows), strict=True)]
        if new := [text for text in dict.fromkeys(texts) if text is not None and text not in self._heard]:
            outputs = proposal.card.answers.outputs
            values = pd.DataFrame(self.model.in_bulk(new, progress), columns=outputs.labels, dtype=float)
            answers = read_answers(values, outputs, proposal.target)
            self._heard.update(
                zip(new, np.where(answers["yes"].isna(), np.nan, proposal.margins_of(answers)), strict=True)
            )
        margins = np.array([np.nan if text is None else self._heard[text] for text in texts])
        return np.where(np.isnan(margins), proposal.margins[rows], margins)

    def _visible(self, rows: np.ndarray) -> list[str]:
        """Edits are made to what the model reads, so that a deletion lets no unread word in."""
        if new := [at for at in dict.fromkeys(rows.tolist()) if at not in self._seen]:
            texts = self.proposal.texts.iloc[new].tolist()
            self._seen.update(zip(new, self.model.visible(texts) if self.model else texts, strict=True))
        return [self._seen[at] for at in rows.tolist()]

    def _candidates(self, teams: Iterable[Team]) -> list[Candidate]:
        return [self.proposal.candidates[at] for at in chain(*teams)]

    def _holders(self, candidates: Iterable[int]) -> np.ndarray:
        return np.any([np.zeros_like(self.proposal.counted), *map(self.proposal.holders, candidates)], axis=0)

    def _in_order(self, rows: np.ndarray) -> np.ndarray:
        places = np.flatnonzero(rows)
        return np.asarray(places[np.argsort(self.proposal.hashes[places], kind="stable")])

    def _in_turn(self, rows: np.ndarray) -> np.ndarray:
        """Each side's right and wrong rows get turns by their part in its rate, so a small side is not left out."""
        proposal, places = self.proposal, self._in_order(rows)
        parts = pd.Series(proposal.side_weights(proposal.counted).sum(axis=0)[places])
        by_kind = parts.groupby(strata(proposal.sides, proposal.is_wrong)[places])
        turns = by_kind.cumcount() / by_kind.transform("sum").clip(1e-12)
        return np.asarray(places[np.argsort(turns.to_numpy(), kind="stable")])

    def _predicts_its_answer(self, cause: Cause) -> bool:
        target, labels = self.proposal.target, (self.proposal.card.reliance.suite.label_words or {}).get(cause.name, ())
        return pushed_answer(target, self.proposal.harm.error, cause) in map(target.sides_of_labels.get, labels)
