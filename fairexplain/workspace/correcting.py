"""Correcting one model of a study."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from fairexplain import files
from fairexplain.audit.calls import ANY_CALLS, Calls
from fairexplain.audit.rates import Error
from fairexplain.fixes.correcting import Corrector
from fairexplain.fixes.corrections import Traced
from fairexplain.fixes.ladders import Fix, choose
from fairexplain.models.functions import FunctionPredictor
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.ladders import load_ladder, save_ladder
from fairexplain.workspace.manifest import CORRECT, Goal, Mended, ModelRecord
from fairexplain.workspace.opening import open_metered
from fairexplain.workspace.study import CORRECTION_FILE, MODEL_FILE, StoredModel, StoredStudy
from fairexplain.workspace.texts import fixing_rows


@dataclass(frozen=True)
class StudyCorrector:
    study: StoredStudy
    start: StoredModel
    error: Error
    calls: Calls = ANY_CALLS
    progress: Progress = SILENT

    @contextmanager
    def correct(self, name: str, goal: Goal) -> Iterator[StoredModel]:
        """The corrected model in a hidden folder, which is gone after the block unless it has been published."""
        study, start, found = self.study, self.start, self.ladder(goal.fix, as_shown=goal.point is not None)
        step = choose([found.ladder], goal.limits).at if goal.point is None else goal.point
        correction = self.corrector.correction(found, goal.limits, step)
        record = ModelRecord(
            id=files.digest(name, str(time.time_ns())),
            method=CORRECT,
            kind="correction",
            base=start.record.base,
            labels=start.record.labels,
            target=study.target_name if study.several_targets else None,
            start_id=start.record.id,
            mended=Mended(
                goal=goal.changed(point=step), ladder=found.ladder.id, is_better=step > 0, summary=correction.summary
            ),
            created=round(time.time(), 3),
        )
        with files.scratch(study.output / "models") as scratch:
            files.write_record(scratch / name / CORRECTION_FILE, correction, indent=None)
            files.write_record(scratch / name / MODEL_FILE, record)
            yield StoredModel(name, scratch / name, record, start)

    def ladder(self, fix: Fix, *, as_shown: bool = False) -> Traced:
        """With `as_shown`, a step of the stored one has been picked, so it stays even if it is outdated."""
        if (stored := load_ladder(self.study, self.start, fix, self.error)) and (
            as_shown or not stored.ladder.is_outdated
        ):
            return stored
        if fix == "threshold":
            found = Traced(ladder=self.corrector.thresholds)
        else:
            self.ladder("threshold")
            found = self.corrector.trace(guess_group=fix == "guess", progress=self.progress.part(0.5, 1))
        save_ladder(self.study, self.start, found)
        return found

    @cached_property
    def model(self) -> FunctionPredictor:
        return FunctionPredictor.around(open_metered(self.study, self.start, self.calls))

    @cached_property
    def corrector(self) -> Corrector:
        parts, tested = fixing_rows(self.study)
        reading = self.progress.part(0, 0.5, f"Reading the rows with {self.start.name}")
        return Corrector.asking(
            self.model, [*parts, tested], self.study.target, self.study.language, self.error, reading
        )
