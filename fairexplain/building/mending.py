"""Mending one model of a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fairexplain.building.fitting import written
from fairexplain.building.measurer import Measurer
from fairexplain.building.trainees import open_trainee
from fairexplain.data.splits import in_hash_order
from fairexplain.errors import FairexplainError
from fairexplain.mending.material import cue_features
from fairexplain.mending.refit import Refit
from fairexplain.mending.tracing import Tracer
from fairexplain.metrics.frontiers import Frontier
from fairexplain.metrics.targets import GapKind
from fairexplain.models.features import change_last_layer, last_layer, read_features
from fairexplain.models.stored import open_model
from fairexplain.process import is_first_process
from fairexplain.progress import SILENT, Progress
from fairexplain.studies.frontiers import load_frontier, save_frontier
from fairexplain.studies.manifest import MEND, Goal, Mended
from fairexplain.studies.study import StoredModel, Study
from fairexplain.studies.texts import rows_with_texts
from fairexplain.views.notes import doubts
from fairexplain.wording import gap_in_words

_MOST_ROWS = 20_000  # of each split; a refit has few weights, and gains nothing from more


@dataclass(frozen=True)
class Mender:
    study: Study
    start: StoredModel

    @contextmanager
    def mend(self, name: str, goal: Goal, progress: Progress = SILENT) -> Iterator[StoredModel]:
        """The mended model, as `written` gives it."""
        study, start = self.study, self.start
        frontier, changes = self.frontier(goal.gap, progress)
        point = frontier.choose(goal.budget) if goal.point is None else goal.point
        mended = Mended(
            goal=goal.changed(point=point),
            held_out=frontier.held_out,
            is_better=frontier.is_worth(point, goal.budget if goal.point is None else 1),
            summary=frontier.summary(point, goal.budget if goal.point is None else None),
        )
        model = open_trainee(study, MEND, start, study.manifest.recipe.settings.changed(full_fine_tuning=False))
        change_last_layer(model, changes[point])
        with written(study, name, MEND, model, start, start.record.settings, mended=mended) as stored:
            yield stored

    def frontier(self, kind: GapKind, progress: Progress = SILENT) -> tuple[Frontier, np.ndarray]:
        if stored := load_frontier(self.study, self.start.record.id, kind):
            return stored
        tracer = self.tracer(kind, progress.part(0, 0.8, f"Reading the rows with {self.start.name}"))
        traced = tracer.trace(progress.part(0.8, 1, "Fitting the frontier"))
        if is_first_process():
            save_frontier(self.study, self.start.record.id, *traced)
        return traced

    def tracer(self, kind: GapKind, progress: Progress = SILENT) -> Tracer:
        """The one pass of the model."""
        study, model = self.study, open_model(self.study, self.start)
        splits = (rows_with_texts(study, split) for split in ("train", "validation"))
        train, validation = (rows.loc[in_hash_order(rows["text"]).index[:_MOST_ROWS]] for rows in splits)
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
        cues = cue_features(model, Measurer(study).suite_in_focus, train, progress.part(0.8, 1))
        refit = Refit(
            model.head.about(target), has_bias, fitted, target, kind, cues, cues.held_out(0) if cues else None
        )
        return Tracer(refit, unseen, held_back)
