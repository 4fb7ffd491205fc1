"""Measuring the models of a study, and storing what they did."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from fairexplain.errors import FairexplainError
from fairexplain.explain.registry import read
from fairexplain.measuring.examiner import Examiner
from fairexplain.metrics import intervals
from fairexplain.metrics.measurements import Measurement
from fairexplain.metrics.outcomes import Truth
from fairexplain.models.sharding import processes
from fairexplain.models.stored import open_model, open_untrained
from fairexplain.progress import SILENT, Progress
from fairexplain.studies import results
from fairexplain.studies.analyses import SweepPoint
from fairexplain.studies.examples import save_examples
from fairexplain.studies.manifest import UNTRAINED
from fairexplain.studies.study import StoredModel, Study
from fairexplain.studies.texts import rows_with_texts


@dataclass
class Measurer:
    study: Study

    def measure(self, model: StoredModel, progress: Progress = SILENT) -> None:
        if not results.is_measured(self.study, model.record.id):
            (measurement,) = self._on_test.examine([open_model(self.study, model)], progress)
            if processes().is_main_process:
                results.save_measurement(self.study, model.record.id, measurement)

    def measure_all(self, progress: Progress = SILENT) -> None:
        study, count = self.study, len(self.study.models) + 1
        if not results.is_measured(study, UNTRAINED):
            references = [self._on_test.helper, open_untrained(study)]
            helper, untrained = self._on_test.scan(references, progress.nth(0, count, "Measuring the helper"))
            results.save_measurement(study, study.helper.record.id, replace(helper, rows=helper.rows[["prediction"]]))
            # Its head is random, so its predictions are not kept.
            results.save_measurement(
                study, UNTRAINED, replace(untrained, rows=untrained.rows.drop(columns="prediction"))
            )
        for index, model in enumerate(study.models.values(), 1):
            self.measure(model, progress.nth(index, count, f"Measuring {model.name}"))
        for model in [study.helper, *study.models.values()] if study.manifest.examples else []:
            save_examples(study, model, read(open_model(study, model), study.manifest.examples))

    def sweep_point(self, model: StoredModel, ibm_lambda: float) -> SweepPoint:
        """On the validation rows."""
        manifest, examiner = self.study.manifest, self._on_validation
        truth = Truth(examiner.rows, manifest.labels, manifest.positive, manifest.groups)
        (measured,) = examiner.scan([open_model(self.study, model)])
        return SweepPoint(
            ibm_lambda=ibm_lambda,
            accuracy=truth.accuracy(measured.predictions).bounds,
            gap=truth.gap(manifest.gap, measured.predictions).bounds,
            ausc=intervals.mean(measured.ausc()).bounds,
            collapsed=truth.collapsed(measured.predictions),
        )

    @cached_property
    def _on_validation(self) -> Examiner:
        return Examiner(open_model(self.study, self.study.helper), rows_with_texts(self.study, "validation"))

    @cached_property
    def _on_test(self) -> Examiner:
        rows = rows_with_texts(self.study, "test")
        return Examiner(open_model(self.study, self.study.helper), rows, earlier=self._measured_on(rows.index))

    def _measured_on(self, rows: pd.Index) -> Measurement | None:
        for model in self.study.models.values():
            with suppress(FairexplainError):  # one model's damaged results must not stop another's
                if (found := results.load_measurement(self.study, model.record.id)) and found.rows.index.equals(rows):
                    return found
        return None
