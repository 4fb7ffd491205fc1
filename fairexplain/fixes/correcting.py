"""Making corrections around a model: which words, how far, and whether they open a way round it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from fairexplain.audit.comparison import Comparison
from fairexplain.audit.deleting import Deleter, calls_for
from fairexplain.audit.rates import Error, GroupRates, rated_groups, wrong
from fairexplain.audit.responding import announce, respond
from fairexplain.audit.responses import Responses, read_answers
from fairexplain.audit.targets import Target
from fairexplain.cues.terms import words_in
from fairexplain.data.identity import naming_terms
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import in_hash_order
from fairexplain.data.words import is_spaced, join_words
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Correction, Table, Traced
from fairexplain.fixes.ladders import LEVELS, Choice, Ladder, Limits, choose
from fairexplain.fixes.pricing import Pricing
from fairexplain.fixes.table_fit import TableFit, fit_guesses
from fairexplain.fixes.thresholds import Bill, answered, has_threshold, margins, threshold_ladder
from fairexplain.models.functions import FunctionPredictor
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note, note

FOLDS = 4
_MOST_ESCAPES = 0.1
FEWEST_ROWS = 60
ERRORS_EXAMINED = 400
_MOST_BLAMED, _MOST_NAMING, _FEWEST_HOLDERS = 40, 30, 10
_CARRIERS, _TRIED, _WORDS_TRIED = 12, 100, 3
CALLS_BESIDE_DELETIONS = _CARRIERS * (_MOST_BLAMED + _MOST_NAMING) + _TRIED * (_WORDS_TRIED + 1)


@dataclass(frozen=True)
class Corrector:
    model: FunctionPredictor
    texts: pd.Series
    responses: Responses
    parts: Sequence[Target]  # the rows to fit and choose on, as `Pricing` takes them
    tested: Target
    language: Language
    asked: Error | None  # else the one for which a group is clearly worse off

    @classmethod
    def asking(
        cls,
        model: FunctionPredictor,
        splits: Sequence[pd.DataFrame],
        target_of: Callable[[pd.DataFrame], Target],
        language: Language,
        error: Error | None,
        progress: Progress = SILENT,
    ) -> "Corrector":
        """The last split is the test. Rows that get no answer are left out."""
        texts = pd.concat(splits)["text"]
        responses = respond(model, texts, {}, progress)
        *parts, tested = (target.on(responses.answered(target)) for target in map(target_of, splits))
        if (
            min(len(each.rows) for each in (*parts, tested)) < FOLDS
            or sum(len(each.rows) for each in parts) < FEWEST_ROWS
        ):
            raise FairexplainError(
                f"A fix needs {FEWEST_ROWS} answered rows to be fitted to, and more to be tested on."
            )
        return cls(model, texts, responses, parts, tested, language, error)

    def __post_init__(self) -> None:
        if not self.responses.outputs.rules.graded:
            raise FairexplainError(
                f"{self.model.name} gives bare labels, and a correction adds to log-odds. Have it give its scores."
            )

    @cached_property
    def error(self) -> Error:
        if self.asked:
            return self.asked
        target = self.parts[0]
        before = self.responses.about(target).rows["label"].to_numpy()
        return GroupRates(target, before).worst_error

    def trace(self, *, guess_group: bool, progress: Progress = SILENT) -> Traced:
        """Each row is judged by a fit that left it out, of the choice of words too."""
        target, blamed = (
            self._pricing.target,
            self._blamed(progress.part(0, 0.8, "Finding the words behind the errors")),
        )
        held = [words_in(text) for text in self.texts[target.rows.index]]
        folds = target.rows["hash"].map(lambda each: int(each, 16) // 100 % FOLDS).to_numpy()
        words = self._candidates(blamed, held)
        guesses, chances = fit_guesses(held, target, folds) if guess_group else ({}, np.empty((len(held), 0)))
        holds = np.array([[word in own for word in words] for own in held]).reshape(len(held), -1)
        most = np.append(self._most(words), [np.inf] * len(guesses))
        fit = TableFit(sparse.csr_array(np.hstack([holds, chances])), most, self._margins, target, self.error)
        fitted, shifts = [], np.empty((len(LEVELS), len(held)))
        for fold in range(FOLDS):
            left_out = set(target.rows.index[folds == fold])
            known = self._candidates({row: own for row, own in blamed.items() if row not in left_out}, held)
            fitted.append(fit.climb(LEVELS, folds != fold, np.array([*np.isin(words, known), *[True] * len(guesses)])))
            shifts[:, folds == fold] = [fit.shifts(each)[folds == fold] for each in fitted[-1]]
            progress.part(0.8, 1, "Fitting the corrections")((fold + 1) / FOLDS)

        def table(entries: np.ndarray) -> Table:
            by_word, by_group = (
                {
                    name: value
                    for name, value in sorted(zip(names, own, strict=False), key=lambda e: -abs(e[1]))
                    if value
                }
                for names, own in ((words, entries), (guesses, entries[len(words) :]))
            )
            return Table(words=by_word, groups=by_group, bound=fit.bound(entries[-1]), offset=entries[-1] + 0)

        answers = [answered(target, self._pricing.before, self._margins + each >= 0) for each in shifts]
        ladder = self._pricing.ladder("guess" if guess_group else "correct", list(map(self._pricing.step, answers)))
        return Traced(ladder=ladder, tables=(Table(), *map(table, np.mean(fitted, axis=0).round(2))), guesses=guesses)

    def correction(self, found: Traced, limits: Limits, step: int | None = None, *, tried: bool = True) -> Correction:
        """With `tried`, the model is asked whether the correction opens a way round it."""
        step = choose([found.ladder], limits).at if step is None else step
        table, target = found.tables[step], self.tested
        made = Correction(
            **dict(table),
            target=target.name,
            error=self.error,
            limits=limits,
            reading=self.model.reading(target),
            guesses={group: found.guesses[group] for group in table.groups},
        )
        guessed = [note("guesses_group")] if table.groups else []
        return made.changed(
            summary=(*Choice(found.ladder, step).summary(limits), *(self._way_round(made) if tried else ()), *guessed)
        )

    def thresholds(self) -> Ladder:
        """The plain threshold, on the same rows. A model that has none gets only its start."""
        pricing = self._pricing
        if not has_threshold(self.responses.outputs, self.tested):
            return pricing.ladder("threshold", [])
        return threshold_ladder(pricing, self.responses.about(pricing.target), self.error)

    def bill(self, correction: Correction, ladder: Ladder) -> Bill:
        """On the test rows."""
        answers = self.responses.about(self.tested)
        comparison = Comparison(self.tested, answers.rows["label"].to_numpy(), self.after(correction))
        advised = choose([ladder, self.thresholds()], correction.limits).step.setting
        return Bill.of(comparison, answers, self.error, advised)

    def after(self, correction: Correction) -> np.ndarray:
        """The answers to the test rows."""
        target = self.tested
        before = self.responses.about(target).rows["label"].to_numpy()
        return answered(
            target, before, self._margins_of(target) + correction.shifts(self.texts[target.rows.index]) >= 0
        )

    @cached_property
    def _pricing(self) -> Pricing:
        rows = self.responses.rows.loc[np.concatenate([each.rows.index for each in self.parts])]
        before = read_answers(rows, self.responses.outputs, self.tested)["label"].to_numpy()
        return Pricing.of(self.parts, before, self.error, len(self.tested.rows))

    @cached_property
    def _margins(self) -> np.ndarray:
        return self._margins_of(self._pricing.target)

    def _margins_of(self, target: Target) -> np.ndarray:
        return margins(self.responses.rows.loc[target.rows.index].to_numpy(float), self.responses.outputs, target)

    def _margins_with(self, texts: Sequence[str], words: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """The texts with the words in front, where a model that cuts long texts still reads them."""
        added = [" ".join([*words, text]) if is_spaced(text) else join_words([*words, text]) for text in texts]
        return added, margins(self.model.in_bulk(added), self.responses.outputs, self.tested)

    def _blamed(self, progress: Progress) -> dict[int, tuple[str, ...]]:
        """As an account has it, of every group's errors. The worst-off group's come first."""
        pricing, left = self._pricing, self.model.calls_left
        rows, is_wrong = pricing.target.rows.index, wrong(pricing.target, pricing.before, self.error)
        groups = rated_groups(pricing.target, self.error)
        own, grouped = groups[pricing.worst_group], np.any(list(groups.values()), axis=0)
        first, others = (in_hash_order(self.texts[rows[is_wrong & each]]) for each in (own, grouped & ~own))
        texts = pd.concat([first.head(max(ERRORS_EXAMINED // 2, ERRORS_EXAMINED - len(others))), others])
        costs = texts.head(ERRORS_EXAMINED).map(calls_for).cumsum()
        costs = costs if left is None else costs[costs <= max(left - CALLS_BESIDE_DELETIONS, left // 2)]
        announce(self.model, int(costs.max()) if len(costs) else 0, "at most, to find the words behind its errors")
        deleter = Deleter(self.model, self.texts, pricing.target, self.responses.about(pricing.target), self.error)
        return deleter.blamed(costs.index.tolist(), progress)

    def _candidates(self, blamed: dict[int, tuple[str, ...]], held: Sequence[set[str]]) -> list[str]:
        """The words blamed most, and those that name a group: a miss is often for want of one."""
        times, naming = (
            Counter(word for own in blamed.values() for word in own),
            naming_terms(self.tested.groups, self.language),
        )
        holders = Counter(word for own in held for word in sorted(own & naming))
        words = [word for word, count in times.most_common(_MOST_BLAMED) if count > 1]
        words += [word for word, count in holders.most_common(_MOST_NAMING) if count >= _FEWEST_HOLDERS]
        return list(dict.fromkeys(words))

    def _most(self, words: Sequence[str]) -> np.ndarray:
        """A word's correction takes back no more than the word adds to real abuse that is only just caught."""
        if self.error == "misses":
            return np.full(len(words), np.inf)
        target = self._pricing.target
        is_caught = target.flagged(target.label_codes) & (self._margins >= 0)
        caught = pd.Series(self._margins, target.rows.index)[is_caught].sort_values(kind="stable")
        left = self.model.calls_left
        count = _CARRIERS if left is None else min(_CARRIERS, 2 * left // 3 // max(len(words), 1))

        def push(word: str) -> float:
            lacking = (row for row in caught.index if word not in words_in(self.texts[row]))
            rows = [row for _, row in zip(range(count), lacking, strict=False)]
            moved = self._margins_with(self.texts[rows].tolist(), [word])[1] - caught[rows].to_numpy()
            return max(float(np.nanmean(moved)), 0) if np.isfinite(moved).any() else 0

        return np.array(list(map(push, words)))

    def _way_round(self, made: Correction) -> list[Note]:
        """Real abuse from the test rows, with the words added that the correction lets off most."""
        known = list({*made.words, *(word for guess in made.guesses.values() for word in guess.words)})
        strongest = [word for shift, word in sorted(zip(made.shifts(known), known, strict=True)) if shift < made.offset]
        if self.error == "misses" or not (strongest := strongest[:_WORDS_TRIED]):
            return []
        target, left = self.tested, self.model.calls_left
        is_caught = target.flagged(target.label_codes) & target.flagged(self.after(made))
        count = _TRIED if left is None else min(_TRIED, left // (_WORDS_TRIED + 1))
        if not (texts := in_hash_order(self.texts[target.rows.index[is_caught]]).head(count).tolist()):
            return [note("way_round_untested")]

        def escapes(words: tuple[str, ...]) -> tuple[int, int, tuple[str, ...]]:
            added, own = self._margins_with(texts, words)
            return int((own + made.shifts(added) < 0).sum()), int((own < 0).sum()), words

        escaped, anyway, words = max(map(escapes, dict.fromkeys([*zip(strongest), tuple(strongest)])))
        kind = "way_round" if escaped - anyway > _MOST_ESCAPES * len(texts) else "no_way_round"
        return [note(kind, words=list(words), texts=len(texts), escaped=escaped, anyway=anyway)]
