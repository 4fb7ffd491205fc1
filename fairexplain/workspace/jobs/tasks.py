"""The long tasks that add to a study. Each can be run again to resume."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from fairexplain import files
from fairexplain.audit.rates import ERROR_OF
from fairexplain.fixes.mitigations.registry import HELPER, default_start
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.models.networks.sharding import processes
from fairexplain.models.readings import AGGREGATIONS, Aggregation
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace import analyses
from fairexplain.workspace.analyses import Sweep
from fairexplain.workspace.correcting import StudyCorrector
from fairexplain.workspace.faithfulness import score_faithfulness
from fairexplain.workspace.manifest import Goal
from fairexplain.workspace.measuring import measure_again_if_changed, measure_all, measure_models, on_split, sweep_point
from fairexplain.workspace.mending import Mender
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts, training_rows
from fairexplain.workspace.training import Fitter


@dataclass
class Tasks:
    study: StoredStudy
    checkpoints: Path | None = None

    def retrain(
        self,
        name: str,
        method: str,
        start: StoredModel | None,
        settings: Settings,
        progress: Progress = SILENT,
        made: Callable[[str], None] = lambda _: None,
    ) -> None:
        """The model appears only once it is whole and measured. `made` is told its id just before."""
        self.study.new_model_folder(name)
        self._add(self._fitter.fit(name, method, start, settings, progress.part(0, 0.55, "Training")), progress, made)

    def mend(
        self,
        name: str,
        start: StoredModel,
        goal: Goal,
        progress: Progress = SILENT,
        made: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.study.new_model_folder(name)
        measure_again_if_changed(self.study, start, progress.part(0, 0))
        self._add(self._fixed(name, start, goal, progress.part(0, 0.55, "Fixing")), progress, made)

    def trace(self, start: StoredModel, goal: Goal, progress: Progress = SILENT) -> None:
        """The ladder of every fix that the model allows. That of a guessed group is made only if the goal names it."""
        measure_again_if_changed(self.study, start, progress.part(0, 0))
        corrector = StudyCorrector(self.study, start, ERROR_OF[goal.gap], progress=progress.part(0, 0.6))
        corrector.ladder("correct")
        if goal.fix == "guess":
            corrector.ladder("guess")
        if self.study.can_mend(start):
            Mender(self.study, start).ladder(goal, progress.part(0.6, 1))

    def sweep(
        self, start: StoredModel, method: str, lambdas: Sequence[float], settings: Settings, progress: Progress = SILENT
    ) -> None:
        validation = on_split(self.study, "validation")
        values, points = sorted({0.0, *lambdas}), []
        for index, value in enumerate(values):
            run = settings.changed(ibm_lambda=value)
            if twin := self._already_trained(start, method, run):
                points.append(sweep_point(validation, self.study, twin, value))
                continue
            step = progress.nth(index, len(values), f"Training with λ = {value:g}")
            with self._fitter.fit("sweep", method, start, run, step) as model:
                points.append(sweep_point(validation, self.study, model, value))
        sweep = Sweep(
            start_id=start.record.id,
            method=method,
            settings=settings,
            rows=len(validation.tested),
            points=tuple(points),
            before=sweep_point(validation, self.study, start, 0),
        )
        analyses.save_sweep(self.study, sweep)

    def search_faithfulness(
        self, model: StoredModel, rows: int, progress: Progress = SILENT, among: Sequence[Aggregation] = AGGREGATIONS
    ) -> None:
        texts = rows_with_texts(self.study, "validation").sort_values("hash")["text"].head(rows).tolist()
        step = progress.part(0, 1, f"Scoring the faithfulness of {model.name}")
        scores = score_faithfulness(open_model(self.study, model), texts, among, step)
        analyses.save_faithfulness(self.study, model.record.id, scores)

    def build(self, progress: Progress = SILENT) -> None:
        """Whatever the recipe lists and the study lacks."""
        if self.study.manifest.recipe.helper:
            self.train_recipe(progress.part(0, 0.7))
        measure_all(self.study, progress.part(0.7, 1))
        self.complete_analyses(progress.part(1, 1))

    def train_recipe(self, progress: Progress = SILENT) -> None:
        recipe = self.study.manifest.recipe
        wanted = recipe.models if self.study.models else recipe.models or ("vanilla",)  # a brought model was deleted
        missing = ([] if self.study.has_helper else [HELPER]) + [
            name for name in wanted if name not in self.study.models
        ]
        if missing:
            recipe.settings.check_length(training_rows(self.study), from_trained=False)
        for index, name in enumerate(missing):
            with self._by_recipe(name, progress.nth(index, len(missing), f"Training {name}")) as model:
                self._publish(model, lambda name: self.study.output / "models" / name)

    def complete_analyses(self, progress: Progress = SILENT) -> None:
        """Appendix A.2's search on the helper and its winner on two models, then Figure 4's sweeps."""
        study, recipe = self.study, self.study.manifest.recipe
        scored = [HELPER, *(name for name in ("vanilla", "ad+ibm") if name in study.models)]
        for name in scored if recipe.faithfulness_rows else []:
            if not analyses.load_faithfulness(study, study.model(name).record.id):
                search = analyses.load_faithfulness(study, study.helper.record.id)
                among = [Aggregation.parse(search.best)] if search else AGGREGATIONS
                self.search_faithfulness(study.model(name), recipe.faithfulness_rows, progress, among)
        for method, lambdas in recipe.sweeps.items():
            start = study.model(default_start(method, study.models) or "vanilla")
            if not analyses.load_sweep(study, start.record.id, method):
                self.sweep(start, method, lambdas, recipe.settings_for(method), progress)

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self.study, self.checkpoints)

    def _by_recipe(self, name: str, progress: Progress) -> AbstractContextManager[StoredModel]:
        study, recipe = self.study, self.study.manifest.recipe
        if not (variant := recipe.variants.get(name)):
            start = None if name == HELPER else default_start(name, study.models)
            return self._fitter.fit(name, name, study.model(start) if start else None, recipe.settings, progress)
        if variant.goal:
            return self._fixed(name, study.model(variant.start), variant.goal, progress)
        return self._fitter.fit(
            name, variant.method, study.model(variant.start), recipe.settings.changed(**variant.settings), progress
        )

    def _fixed(
        self, name: str, start: StoredModel, goal: Goal, progress: Progress
    ) -> AbstractContextManager[StoredModel]:
        if goal.fix == "mend":
            return Mender(self.study, start).mend(name, goal, progress)
        return StudyCorrector(self.study, start, ERROR_OF[goal.gap], progress=progress).correct(name, goal)

    def _add(
        self, making: AbstractContextManager[StoredModel], progress: Progress, made: Callable[[str], None]
    ) -> None:
        with making as model:
            measure_models(self.study, [model], progress.part(0.55, 1))
            progress.part(1, 1, "Saving")(1)
            made(model.record.id)
            self._publish(model, self.study.new_model_folder)

    def _publish(self, model: StoredModel, folder_for: Callable[[str], Path]) -> None:
        if processes().is_main_process:
            files.publish(model.folder, folder_for(model.name))
        processes().wait_for_everyone()
        self.study = replace(self.study)
        if model.name == HELPER:
            del self._fitter

    def _already_trained(self, start: StoredModel, method: str, settings: Settings) -> StoredModel | None:
        """A stored model that this run would only make again."""
        for model in self.study.models.values():
            record = model.record
            if (
                record.start_id == start.record.id
                and record.settings
                and record.target in (None, self.study.target_name)
            ):
                is_control = record.method == "control"
                made = (
                    ("ibm", record.settings.changed(ibm_lambda=0)) if is_control else (record.method, record.settings)
                )
                if made == (method, settings):
                    return model
        return None
