"""Making corrections around a model: which words, how far, and whether they open a way round it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import OPPOSITE, Error, GroupRates
from fairexplain.audit.responding import respond
from fairexplain.audit.responses import Responses, read_answers
from fairexplain.audit.targets import Target
from fairexplain.cues.terms import words_in
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import in_hash_order
from fairexplain.data.words import is_spaced, join_words
from fairexplain.errors import FairexplainError
from fairexplain.fixes.candidates import MOST_NAMING, MOST_PROPOSED, Candidates, storable
from fairexplain.fixes.corrections import Correction, Guess, Question, Table, Traced
from fairexplain.fixes.fingerprints import FINGERPRINT_CALLS, Fingerprint
from fairexplain.fixes.harmless import Harmless, names_of_groups
from fairexplain.fixes.ladders import LEVELS, Choice, Ladder, Limits, Step, choose, path_through
from fairexplain.fixes.pricing import Pricing
from fairexplain.fixes.table_fit import TableFit, fit_guesses
from fairexplain.fixes.thresholds import Bill, Thresholding, has_threshold, margins
from fairexplain.models.functions import FunctionPredictor
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note, note

FOLDS, _BETWEEN = 4, 8
_MOST_ESCAPES = 0.1
FEWEST_ROWS = 60
_CARRIERS, _TRIED, _WORDS_TRIED = 12, 100, 3
_MOST_HARMLESS = 900  # in one language
CALLS_BESIDE_ROWS = _MOST_HARMLESS + _CARRIERS * (MOST_PROPOSED + MOST_NAMING) + _TRIED * (_WORDS_TRIED + 1)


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

    def trace_either(
        self, limits: Limits, *, guess_group: bool, progress: Progress = SILENT
    ) -> tuple["Corrector", Traced, list[Note]]:
        """If no error was asked for and the worse has no fix, the other's, where a group is worse off in that too."""
        found, other = self.trace(guess_group=guess_group, progress=progress), OPPOSITE[self.error]
        if self.asked or choose([found.ladder], limits).at or not any(harm.clear for harm in self._rates.harms(other)):
            return self, found, []
        instead = (second := replace(self, asked=other)).trace(guess_group=guess_group)
        if choose([instead.ladder], limits).at:
            return second, instead, [note("none_for", error=self.error)]
        return self, found, [note("none_for", error=other)]

    def __post_init__(self) -> None:
        if not self.responses.outputs.rules.graded:
            raise FairexplainError(
                f"{self.model.name} gives bare labels, and a correction adds to log-odds. Have it give its scores."
            )

    @cached_property
    def error(self) -> Error:
        return self.asked or self._rates.worst_error

    @property
    def _rates(self) -> GroupRates:
        return GroupRates(self.parts[0], self.responses.about(self.parts[0]).rows["label"].to_numpy())

    def trace(self, *, guess_group: bool, progress: Progress = SILENT) -> Traced:
        """Each row is judged by a fit that left it out, of the choice of words too."""
        pricing, target, progress = self._pricing, self._pricing.target, progress.part(0, 1, "Fitting the corrections")
        vocabulary, present = storable([words_in(text) for text in self.texts[target.rows.index]], target.texts)
        folds = target.rows["hash"].map(lambda each: int(each, 16) // 100 % FOLDS).to_numpy()
        candidates = Candidates(
            vocabulary, present, self._margins, target, self.error, names_of_groups(target.groups, self.language)
        )
        places = candidates.among(folds >= 0)
        words = [vocabulary[at] for at in places]
        guesses, chances = (
            fit_guesses(vocabulary, present, target, folds) if guess_group else ({}, np.empty((len(folds), 0)))
        )
        most = np.append(self._most(words), [np.inf] * len(guesses))
        features = sparse.csr_array(np.hstack([present[:, places].toarray(), chances]))
        fit, paths = TableFit(features, most, self._margins, target, self.error), []
        for fold in range(FOLDS):
            allowed = np.append(np.isin(places, candidates.among(folds != fold)), np.ones(len(guesses), dtype=bool))
            paths.append(path_through(np.array(fit.climb(LEVELS, folds != fold, allowed)), _BETWEEN))
            progress((fold + 1) / FOLDS)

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

        otherwise = self.responses.about(target).rows["otherwise"].to_numpy()

        def step(by_fold: np.ndarray, made: Table) -> Step:
            shifts = np.choose(folds, list(map(fit.shifts, by_fold)))
            priced = pricing.step(np.where(self._margins + shifts >= 0, target.code, otherwise))
            return priced.changed(objections=self._objections(partial(made.shifts_of, guesses=guesses), guess_group))

        tables = list(map(table, np.mean(paths, axis=0).round(2)))
        steps = list(map(step, np.swapaxes(paths, 0, 1), tables))
        return Traced(
            ladder=pricing.ladder("guess" if guess_group else "correct", steps),
            tables=(Table(), *tables),
            guesses=guesses,
        )

    def _objections(
        self, shifts: Callable[[Sequence[set[str]]], np.ndarray], guesses: bool = False
    ) -> tuple[Note, ...]:
        """A guessed group goes by names of groups, as its user has chosen."""
        if not self._moves_toward_harm:
            return ()
        if (before := self._harmless_margins) is None:
            return (note("trial_unaffordable", calls=len(self._harmless.texts)),)
        return self._harmless.objections(before, before + shifts(self._harmless.words), may_weigh_names=guesses)

    @cached_property
    def _moves_toward_harm(self) -> bool:
        """A correction or a threshold moves every text one way. If that only lets texts off, it needs no trial."""
        placebos = self._harmless.placebos
        if self._harmless.is_empty or (before := self._margins_if_affordable(placebos.texts)) is None:
            return self.error == "misses" and not self._harmless.is_empty
        return placebos.label_is_good(before) == (self.error == "false-alarms")

    @cached_property
    def _harmless(self) -> Harmless:
        return Harmless.about(self.tested.groups, self.language)

    @cached_property
    def _harmless_margins(self) -> np.ndarray | None:
        return self._margins_if_affordable(self._harmless.texts)

    def _margins_if_affordable(self, texts: list[str]) -> np.ndarray | None:
        if (left := self.model.calls_left) is not None and len(self.model.unasked(texts)) > left - FINGERPRINT_CALLS:
            return None
        return margins(self.model.in_bulk(texts), self.responses.outputs, self.tested)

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
            question=Question(
                classes=tuple(target.labels),
                label=target.label,
                threshold=target.threshold,
                labelling=self.model.wanted,
            ),
            fingerprint=Fingerprint.of(self.model.responder, list(table.words)),
        )
        summary = [*Choice(found.ladder, step).summary(limits), *(self._way_round(made) if tried else ())]
        if table.groups:
            summary.append(note("guesses_group"))
        if step and self.error == "misses" and self._harmless.is_empty:
            summary.append(note("harmless_untested"))
        if self.thresholds.is_near_ceiling:
            summary.append(note("near_ceiling"))
        return made.changed(summary=tuple(summary))

    @cached_property
    def thresholds(self) -> Ladder:
        """The plain threshold, on the same rows. A model that has none gets only its start."""
        pricing, outputs = self._pricing, self.responses.outputs
        if not has_threshold(outputs, self.tested):
            return pricing.ladder("threshold", [])

        def objections(threshold: float) -> tuple[Note, ...]:
            row = self.responses.rows.loc[self.tested.rows.index[:1]].to_numpy(float)
            moved = margins(row, outputs, replace(self.tested, threshold=threshold)) - margins(
                row, outputs, self.tested
            )
            return self._objections(lambda _: moved)

        return Thresholding(pricing.target, self.responses.about(pricing.target), self.error).ladder(
            pricing, objections
        )

    def bill(self, correction: Correction, ladder: Ladder) -> Bill:
        """On the test rows."""
        answers = self.responses.about(self.tested)
        comparison = Comparison(self.tested, answers.rows["label"].to_numpy(), self.after(correction))
        advised = choose([ladder, self.thresholds], correction.limits).step.setting
        return Bill.of(comparison, answers, self.error, advised)

    def after(self, table: Table, guesses: Mapping[str, Guess] | None = None) -> np.ndarray:
        """The answers to the test rows."""
        otherwise, own, held = self._on_test
        guesses = table.guesses if isinstance(table, Correction) else guesses or {}
        return np.where(own + table.shifts_of(held, guesses) >= 0, self.tested.code, otherwise)

    @cached_property
    def _on_test(self) -> tuple[np.ndarray, np.ndarray, list[set[str]]]:
        """Each row's answer if it is not flagged, its margin and its words."""
        target = self.tested
        held = list(map(words_in, self.texts[target.rows.index]))
        return self.responses.about(target).rows["otherwise"].to_numpy(), self._margins_of(target), held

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

    def _most(self, words: Sequence[str]) -> np.ndarray:
        """A word's correction takes back no more than the word adds to real abuse that is only just caught."""
        if self.error == "misses":
            return np.full(len(words), np.inf)
        target = self._pricing.target
        is_caught = target.flagged(target.label_codes) & (self._margins >= 0)
        caught = pd.Series(self._margins, target.rows.index)[is_caught].sort_values(kind="stable")
        left = self.model.calls_left
        count = (
            _CARRIERS
            if left is None
            else min(_CARRIERS, 2 * max(left - FINGERPRINT_CALLS, 0) // 3 // max(len(words), 1))
        )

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
