"""Mending one model of a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fairexplain.audit.rates import labels_gap
from fairexplain.audit.targets import GapKind
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Traced
from fairexplain.fixes.harmless import Harmless
from fairexplain.fixes.ladders import Choice, Ladder, choose
from fairexplain.fixes.mending import Mending
from fairexplain.fixes.refit import Refit, cue_features
from fairexplain.models.networks.features import change_last_layer, last_layer, read_features
from fairexplain.progress import SILENT, Progress
from fairexplain.wording import gap_in_words
from fairexplain.workspace.ladders import load_changes, load_ladder, save_ladder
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
        study, start, (ladder, changes) = self.study, self.start, self.ladder(goal, progress)
        choice = choose([ladder], goal.limits) if goal.point is None else Choice(ladder, goal.point)
        mended = Mended(
            goal=goal.changed(point=choice.at),
            ladder=ladder.id,
            held_out=ladder.held_out,
            is_better=choice.step.helps,
            summary=choice.summary(goal.limits),
        )
        model = open_trainee(study, MEND, start, study.manifest.recipe.settings.changed(full_fine_tuning=False))
        change_last_layer(model, changes[choice.at])
        with written(study, name, MEND, model, start, start.record.settings, mended=mended) as stored:
            yield stored

    def ladder(self, goal: Goal, progress: Progress = SILENT) -> tuple[Ladder, np.ndarray]:
        """With each step's change of the last layer."""
        study, start = self.study, self.start
        stored = load_ladder(study, start, "mend", goal.aim)
        is_usable = stored and (goal.point is not None or not stored.ladder.is_outdated)
        if stored and is_usable and (changes := load_changes(study, start, stored.ladder)) is not None:
            return stored.ladder, changes
        reading = progress.part(0, 0.8, f"Reading the rows with {start.name}")
        mending, tested = (
            self.mending(goal.gap, reading, cues=goal.aim == goal.gap),
            (study.rows["split"] == "test").sum(),
        )
        ladder, changes = mending.trace(goal.aim, int(tested), progress.part(0.8, 1, "Fitting the ladder"))
        save_ladder(study, start, Traced(ladder=ladder), changes)
        return ladder, changes

    def mending(self, kind: GapKind, progress: Progress = SILENT, *, cues: bool = True) -> Mending:
        """The one pass of the model."""
        study, model = self.study, open_model(self.study, self.start)
        (train, validation), _ = fixing_rows(study)
        target, held_back = study.target(train), study.target(validation)
        train, validation = (
            train.loc[target.rows.index].assign(label=target.rows["label"]),
            validation.loc[held_back.rows.index],
        )
        if not labels_gap(target, kind).known:
            raise FairexplainError(
                f"The {gap_in_words(kind)} needs two groups with such rows, and the training rows lack them."
            )
        has_bias = last_layer(model).bias is not None
        fitted = read_features(model, train["text"].tolist(), progress.part(0, 0.7))
        unseen = read_features(model, validation["text"].tolist(), progress.part(0.7, 0.8))
        made = cue_features(model, suite_in_focus(study), train, progress.part(0.8, 1)) if cues else None
        harmless = Harmless.about(target.groups, study.language)
        refit = Refit(
            model.head.about(target.name, target.label, target.labels),
            has_bias,
            fitted,
            target,
            kind,
            made,
            made.held_out(0) if made else None,
            None if harmless.is_empty else (harmless, read_features(model, harmless.texts)),
        )
        return Mending(refit, unseen, held_back)
