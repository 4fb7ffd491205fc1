"""Measuring the models of a study, and storing what they did. Whatever is stored already is skipped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

from fairexplain.audit import intervals
from fairexplain.audit.calls import Calls
from fairexplain.audit.inquiries import Asked, Inquiry, clear_harms
from fairexplain.audit.responding import respond
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured, Scorecard
from fairexplain.audit.study import Bench, measure
from fairexplain.cues.census import Census
from fairexplain.cues.search import make_suite
from fairexplain.cues.suite import Suite
from fairexplain.errors import FairexplainError
from fairexplain.models.explainers import read
from fairexplain.process import is_first_process
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.analyses import SweepPoint
from fairexplain.workspace.audits import attention_was_trained
from fairexplain.workspace.examples import save_examples
from fairexplain.workspace.opening import open_metered, open_stored, why_not_runnable
from fairexplain.workspace.results import StudyStore, load_judgements, load_suite, save_suite
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts


@dataclass
class Measurer:
    study: StoredStudy

    @cached_property
    def suite(self) -> Suite:
        """With the user's judgements. It is made at its first use."""
        study = self.study
        if not (suite := load_suite(study)):
            rows = rows_with_texts(study)
            bench = self._on_test
            suite = make_suite(
                rows, bench.attributes, study.language, bench.rows, bench.helpers_words(), labelling=study.labelling
            )
            if is_first_process():
                save_suite(study, suite)
        if suite.label_words is None:  # it is from before they were kept
            census = Census(rows_with_texts(study), study.manifest.all_attributes, study.language, study.labelling)
            suite = suite.changed(label_words=census.label_words)
        return suite.judged(load_judgements(study))

    @property
    def suite_in_focus(self) -> Suite:
        return self.suite.about(self.study.target().sides_of_labels)

    def measure(self, model: StoredModel, progress: Progress = SILENT) -> None:
        if why_not_runnable(model):
            return
        store, predictor = StudyStore.of(self.study, model), cache(lambda: open_stored(self.study, model))
        measure(self._on_test, predictor, self.suite, store, progress.part(0, 0.9))
        if self.study.manifest.recipe.helper and not store.load_validation():  # which choose the model to ship
            texts = rows_with_texts(self.study, "validation")["text"]
            store.save_validation(respond(predictor(), texts, {}, progress.part(0.9, 1)).rows)

    def account(self, model: StoredModel, inquiry: Inquiry, calls: Calls, progress: Progress = SILENT) -> None:
        """Of one more gap than `measure` has stored."""
        if reason := why_not_runnable(model):
            raise FairexplainError(reason)
        bench = replace(self._on_test, asks=lambda cards: [inquiry.among(cards)])
        measure(
            bench,
            lambda: open_metered(self.study, model, calls),
            self.suite,
            StudyStore.of(self.study, model),
            progress,
        )

    def measure_all(self, progress: Progress = SILENT) -> None:
        study, count = self.study, len(self.study.models) + 1
        if study.has_helper:
            self._measure_references(progress.nth(0, count, "Measuring the helper"))
        for index, model in enumerate(study.models.values(), 1):
            self.measure(model, progress.nth(index, count, f"Measuring {model.name}"))
        for model in [study.helper, *study.networks] if study.manifest.examples and not study.bundled else []:
            for explainer in ["attention", *["occlusion"] * attention_was_trained(study, model)]:
                readings = read(open_stored(study, model), study.manifest.examples, explainer)
                save_examples(study, model, explainer, readings)

    def sweep_point(self, model: StoredModel, ibm_lambda: float, split: str = "validation") -> SweepPoint:
        bench = self._on_validation if split == "validation" else self._on_test
        target, opened = self.study.target(bench.rows), open_stored(self.study, model)
        shares, overlaps = bench.scan([opened])[opened]
        predictions = Responses(opened.outputs, shares).about(target).rows["label"].to_numpy()
        return SweepPoint(
            ibm_lambda=ibm_lambda,
            accuracy=target.accuracy(predictions).bounds,
            gap=target.gap(self.study.manifest.gap, predictions).bounds,
            ausc=intervals.mean(overlaps.ausc()).bounds,
            collapsed=target.collapsed(predictions),
        )

    @cached_property
    def _on_validation(self) -> Bench:
        return self._bench("validation")

    @cached_property
    def _on_test(self) -> Bench:
        return self._bench("test")

    def _bench(self, split: str) -> Bench:
        study, helper = self.study, None
        if study.has_helper:
            from fairexplain.workspace.networks import open_model

            helper = open_model(study, study.helper)
        rows, manifest = rows_with_texts(study, split), study.manifest
        return Bench(
            rows,
            manifest.all_attributes,
            study.labelling,
            manifest.decision_threshold,
            helper,
            gap=manifest.gap,
            asks=_worth_an_account,
            language=study.language,
        )

    def _measure_references(self, progress: Progress) -> None:
        from fairexplain.workspace.networks import open_untrained

        helper, untrained = StudyStore.of(self.study, self.study.helper), StudyStore.of_untrained(self.study)
        if not (helper.load() and untrained.load()):
            references = [each for each in (self._on_test.helper, open_untrained(self.study)) if each]
            (guesses, _), (noise, overlaps) = self._on_test.scan(references, progress).values()
            helper.save(Measured("", Responses.of_classes(guesses)))
            untrained.save(Measured("", Responses.of_classes(noise[[]]), overlaps))  # its head is random


def _worth_an_account(cards: Sequence[Scorecard]) -> list[Asked]:
    """Those that verdicts name or, where there is none, the one that Why opens on."""
    with suppress(FairexplainError):
        return clear_harms(cards) or [Inquiry().among(cards)]
    return []
