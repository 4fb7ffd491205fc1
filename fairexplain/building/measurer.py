"""Measuring the models of a study, and storing what they did. Whatever is stored already is skipped."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from fairexplain.cues.edits.edit import Edit
from fairexplain.cues.edits.registry import Key
from fairexplain.cues.making import make_suite
from fairexplain.cues.suite import Suite
from fairexplain.errors import FairexplainError
from fairexplain.explain.registry import read
from fairexplain.measuring.examining import Examiner
from fairexplain.measuring.opening import open_stored, why_not_runnable
from fairexplain.measuring.responding import respond
from fairexplain.metrics import intervals
from fairexplain.metrics.reliance import Reliance, unmeasured
from fairexplain.metrics.responses import Responses
from fairexplain.metrics.scorecards import Measured
from fairexplain.predictors.predictor import Predictor
from fairexplain.process import is_first_process
from fairexplain.progress import SILENT, Progress
from fairexplain.studies import results
from fairexplain.studies.analyses import SweepPoint
from fairexplain.studies.examples import save_examples
from fairexplain.studies.manifest import UNTRAINED
from fairexplain.studies.stored_audit import attention_was_trained
from fairexplain.studies.study import StoredModel, Study
from fairexplain.studies.suites import load_judgements, load_suite, save_suite
from fairexplain.studies.texts import rows_with_texts


@dataclass
class Measurer:
    study: Study

    @cached_property
    def suite(self) -> Suite:
        """With the user's judgements. It is made at its first use."""
        study = self.study
        if not (suite := load_suite(study)):
            rows = rows_with_texts(study)
            suite = make_suite(rows, study.manifest.all_attributes, self._on_test.rows, self._on_test.helpers_words())
            if is_first_process():
                save_suite(study, suite)
        return suite.judged(load_judgements(study))

    def measure(self, model: StoredModel, progress: Progress = SILENT) -> None:
        if why_not_runnable(model):
            return
        suite, predictor = self.suite, cache(lambda: open_stored(self.study, model))

        def catch_up(responses: Responses, edits: Mapping[Key, Edit], step: Progress) -> Responses:
            if not (lacking := self._on_test.lacking(responses, edits)):
                return responses
            answers = self._on_test.catch_up(predictor(), responses, lacking, step)
            if is_first_process():
                results.add_edits(self.study, model.record.id, answers)
            return responses.with_edits(answers)

        self._validate(model, predictor, progress.part(0, 0.1))
        responses = self._examined(model, predictor, progress.part(0.1, 0.9))
        if unmeasured(suite, responses):
            responses = catch_up(responses, self._on_test.edits(suite), progress.part(0.25, 0.9))
        if model.record.is_network:  # the cues that it leans on deserve a closer count of what they cost
            truth = self.study.truth(self.study.rows.loc[responses.rows.index])
            deletions = self._on_test.deletions(suite, Reliance(suite, responses, truth).leaned_on)
            catch_up(responses, deletions, progress.part(0.9, 1))

    def measure_all(self, progress: Progress = SILENT) -> None:
        study, count = self.study, len(self.study.models) + 1
        if study.has_helper and not (
            self._stored(UNTRAINED, ()) and self._stored(study.helper.record.id, study.helper.record.labels)
        ):
            self._measure_references(progress.nth(0, count, "Measuring the helper"))
        for index, model in enumerate(study.models.values(), 1):
            self.measure(model, progress.nth(index, count, f"Measuring {model.name}"))
        for model in [study.helper, *study.models.values()] if study.manifest.examples and not study.bundled else []:
            for explainer in ["attention", *["occlusion"] * attention_was_trained(study, model)]:
                readings = read(open_stored(study, model), study.manifest.examples, explainer)
                save_examples(study, model, explainer, readings)

    def sweep_point(self, model: StoredModel, ibm_lambda: float) -> SweepPoint:
        """On the validation rows."""
        truth = self.study.truth(self._on_validation.rows)
        ((shares, overlaps),) = self._on_validation.scan([open_stored(self.study, model)]).values()
        predictions = truth.decide(shares)
        return SweepPoint(
            ibm_lambda=ibm_lambda,
            accuracy=truth.accuracy(predictions).bounds,
            gap=truth.gap(self.study.manifest.gap, predictions).bounds,
            ausc=intervals.mean(overlaps.ausc()).bounds,
            collapsed=truth.collapsed(predictions),
        )

    def _validate(self, model: StoredModel, predictor: Callable[[], Predictor], progress: Progress) -> None:
        """Which model to ship is chosen on the validation rows."""
        if self.study.manifest.recipe.helper and results.load_validation(self.study, model.record) is None:
            shares = respond(predictor(), rows_with_texts(self.study, "validation")["text"], {}, progress).rows
            if is_first_process():
                results.save_validation(self.study, model.record.id, shares)

    def _examined(self, model: StoredModel, predictor: Callable[[], Predictor], progress: Progress) -> Responses:
        measured = self._stored(model.record.id, model.record.labels)
        if not measured or measured.responses.format1:
            scan = self._on_test.scan([predictor()], progress.part(0, 0.2)).get(predictor())
            measured = self._on_test.examine(predictor(), self.suite, scan, progress.part(0.2, 1))
            self._save(model.record.id, measured)
        return measured.responses

    @cached_property
    def _on_validation(self) -> Examiner:
        return self._examiner("validation")

    @cached_property
    def _on_test(self) -> Examiner:
        return self._examiner("test")

    def _examiner(self, split: str) -> Examiner:
        study, helper = self.study, None
        if study.has_helper:
            from fairexplain.models.stored import open_model

            helper = open_model(study, study.helper)
        return Examiner(rows_with_texts(study, split), study.manifest.all_attributes, helper)

    def _measure_references(self, progress: Progress) -> None:
        from fairexplain.models.stored import open_untrained

        references = [each for each in (self._on_test.helper, open_untrained(self.study)) if each]
        (guesses, _), (noise, overlaps) = self._on_test.scan(references, progress).values()
        self._save(self.study.helper.record.id, Measured("", Responses(guesses)))
        self._save(UNTRAINED, Measured("", Responses(noise[[]]), overlaps))  # its head is random

    def _stored(self, model_id: str, labels: tuple[str, ...]) -> Measured | None:
        with suppress(FairexplainError):  # damaged results are measured again
            return results.load_measured(self.study, model_id, "", labels)
        return None

    def _save(self, model_id: str, measured: Measured) -> None:
        if is_first_process():
            results.save_measured(self.study, model_id, measured)
