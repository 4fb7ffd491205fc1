"""Mending one model of a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fairexplain.audit.rates import GAP_OF, Error
from fairexplain.audit.targets import GapKind
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Corrections
from fairexplain.fixes.frontiers import Frontier
from fairexplain.fixes.ladders import Ladder, Limits
from fairexplain.fixes.mending import Mending
from fairexplain.fixes.refit import Refit, cue_features
from fairexplain.models.networks.features import change_last_layer, last_layer, read_features
from fairexplain.progress import SILENT, Progress
from fairexplain.report.notes import doubts
from fairexplain.wording import gap_in_words
from fairexplain.workspace.ladders import load_frontier, load_ladder, save_frontier, save_ladder
from fairexplain.workspace.manifest import MEND, Goal, Mended
from fairexplain.workspace.measuring import suite_in_focus
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.texts import fixing_rows
from fairexplain.workspace.training import open_trainee, written


@dataclass(frozen=True)
class Mender:
    study: StoredStudy
    start: StoredModel

    @contextmanager
    def mend(self, name: str, goal: Goal, progress: Progress = SILENT) -> Iterator[StoredModel]:
        """The mended model, as `written` gives it."""
        study, start = self.study, self.start
        mended, change = self._levelled(goal, goal.limits, progress) if goal.limits else self._narrowed(goal, progress)
        model = open_trainee(study, MEND, start, study.manifest.recipe.settings.changed(full_fine_tuning=False))
        change_last_layer(model, change)
        with written(study, name, MEND, model, start, start.record.settings, mended=mended) as stored:
            yield stored

    def frontier(self, kind: GapKind, progress: Progress = SILENT) -> tuple[Frontier, np.ndarray]:
        if stored := load_frontier(self.study, self.start.record.id, kind):
            return stored
        tracer = self.tracer(kind, progress.part(0, 0.8, f"Reading the rows with {self.start.name}"))
        traced = tracer.trace(progress.part(0.8, 1, "Fitting the frontier"))
        save_frontier(self.study, self.start.record.id, *traced)
        return traced

    def ladder(self, error: Error, progress: Progress = SILENT) -> tuple[Ladder, np.ndarray]:
        study, start_id = self.study, self.start.record.id
        if (stored := load_ladder(study, start_id, "mend", error)) and stored[1] is not None:
            return stored[0].ladder, stored[1]
        tracer = self.tracer(
            GAP_OF[error], progress.part(0, 0.8, f"Reading the rows with {self.start.name}"), cues=False
        )
        tested = int((study.rows["split"] == "test").sum())
        ladder, changes = tracer.climb(tested, progress.part(0.8, 1, "Fitting the frontier"))
        save_ladder(study, start_id, Corrections(ladder=ladder), changes)
        return ladder, changes

    def tracer(self, kind: GapKind, progress: Progress = SILENT, *, cues: bool = True) -> Mending:
        """The one pass of the model."""
        study, model = self.study, open_model(self.study, self.start)
        (train, validation), _ = fixing_rows(study)
        target, held_back = study.target(train), study.target(validation)
        train, validation = (
            train.loc[target.rows.index].assign(label=target.rows["label"]),
            validation.loc[held_back.rows.index],
        )
        if not (gap := target.gap(kind, target.label_codes)).known:
            raise FairexplainError(
                f"The {gap_in_words(kind)} can't be estimated from the training rows: {doubts(gap)}."
            )
        has_bias = last_layer(model).bias is not None
        fitted = read_features(model, train["text"].tolist(), progress.part(0, 0.7))
        unseen = read_features(model, validation["text"].tolist(), progress.part(0.7, 0.8))
        made = cue_features(model, suite_in_focus(study), train, progress.part(0.8, 1)) if cues else None
        refit = Refit(
            model.head.about(target.name, target.label, target.labels),
            has_bias,
            fitted,
            target,
            kind,
            made,
            made.held_out(0) if made else None,
        )
        return Mending(refit, unseen, held_back)

    def _levelled(self, goal: Goal, limits: Limits, progress: Progress) -> tuple[Mended, np.ndarray]:
        ladder, changes = self.ladder(limits.error, progress)
        step = ladder.choose(limits) if goal.point is None else goal.point
        return Mended(goal=goal.changed(point=step), is_better=step > 0, summary=ladder.summary(step, limits)), changes[
            step
        ]

    def _narrowed(self, goal: Goal, progress: Progress) -> tuple[Mended, np.ndarray]:
        frontier, changes = self.frontier(goal.gap, progress)
        point = frontier.choose(goal.budget) if goal.point is None else goal.point
        mended = Mended(
            goal=goal.changed(point=point),
            held_out=frontier.held_out,
            is_better=frontier.is_worth(point, goal.budget if goal.point is None else 1),
            summary=frontier.summary(point, goal.budget if goal.point is None else None),
        )
        return mended, changes[point]
