"""The paper's Tables 1 to 4 and Figure 4, on its own backbones and by its appendix A.1: `make paper`.

Figures go to results/paper_runs.json as they come, and weights to .runs/. Run it again to resume.
"""

import argparse
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import paper, records
from fairexplain.api.tables import open_log
from fairexplain.audit import intervals
from fairexplain.audit.rates import labels_gap
from fairexplain.data.publishers import publisher
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.fixes.mitigations.settings import preset_settings
from fairexplain.models.networks.device import device_name
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.paths import workspace_root
from fairexplain.progress import SILENT, Progress
from fairexplain.report.terminal import progress_bar
from fairexplain.workspace import analyses
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.creating import create_study
from fairexplain.workspace.jobs.tasks import Tasks
from fairexplain.workspace.measuring import on_split, sweep_point
from fairexplain.workspace.networks import open_untrained
from fairexplain.workspace.plan import Plan
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import local_file

BACKBONES = {"DistilBERT": "distilbert/distilbert-base-uncased", "BERT": "google-bert/bert-base-uncased"}
TABLES = {"DistilBERT": paper.MAIN, "BERT": paper.BERT}
LAMBDAS = (0, 1, 3, 5, 8, 11, 15, 20)
SHORT_MODELS = ("vanilla", "ad", "ad+ibm")
SHORTENING = {
    "epochs": 1,
    "steps": 50,
    "batch_size": 16,
    "max_tokens": 64,
    "read_tokens": 128,
    "learning_rate": 5e-5,
    "retrain_learning_rate": 5e-5,
}
_TABLE_3_AGGREGATIONS = tuple(map(Aggregation.parse, ("sum,sum,sum", "mean,max,mul", "sum,mean,mul")))
_TABLE_3_ROWS = 500


@dataclass
class Run:
    """One backbone on one data set."""

    backbone: str
    data_set: str
    full_file: Path | None = None
    is_short: bool = False
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the paper's settings
    progress: Progress = SILENT

    @property
    def key(self) -> str:
        kind = ["full-file"] if self.full_file else []
        return "-".join([self.backbone.lower(), self.data_set, *kind, *(["short"] if self.is_short else [])])

    def complete(self) -> None:
        study, names = self._study(), SHORT_MODELS if self.is_short else TABLES[self.backbone][self.data_set]
        self._once("about", lambda: self._about(study))
        for name in names:
            self._once(name, partial(self._figures, name))
        self._once("untrained", self._untrained)
        if self.backbone == "DistilBERT" and not self.is_short:
            if self.data_set == "toxicity-gender":
                self._once("table 3", self._faithfulness)
            if self.data_set == "hate-race":
                self._once("figure 4", self._sweep)

    def _once(self, part: str, work: Callable[[], dict[str, Any]]) -> None:
        done = records.load("paper_runs").get(self.key, {})
        if part not in done:
            started = time.monotonic()
            figures = work() | {"device": device_name(), "seconds": round(time.monotonic() - started)}
            records.add("paper_runs", self.key, done | {part: figures})

    def _study(self) -> StoredStudy:
        if (workspace_root() / "studies" / self.key).exists():
            return open_study(self.key)
        bundled = open_study(self.data_set).manifest
        rows = publisher(self.data_set).table(self.full_file) if self.full_file else local_file(self.data_set)
        if rows is None:
            raise FairexplainError(f"Set FAIREXPLAIN_DATA to the folder that holds {self.data_set}.csv.")
        table = open_log(rows, positive=bundled.labelling.first_label)
        assert table
        settings = {
            **preset_settings("paper-reviews" if self.data_set == "reviews-gender" else "paper"),
            "read_tokens": 0,
            "helper_word_dropout": 0,
            "adversary_weight": bundled.recipe.settings.adversary_weight,  # the paper gives none
            **self.changes,
        }
        plan = Plan(backbone=BACKBONES[self.backbone], gap=bundled.gap, settings=settings)
        # A tenth of a small table is too few rows to test on, so it is split as the bundled study is.
        plan = (
            replace(plan, sample=paper.ROWS[self.data_set]) if self.full_file else replace(plan, shares=bundled.shares)
        )
        return create_study(self.key, table, plan)

    def _tasks(self, *wanted: str) -> Tasks:
        """Of the study, once it has these models."""
        study = self._study()
        recipe = study.manifest.recipe.changed(models=wanted)
        tasks = Tasks(replace(study, manifest=study.manifest.changed(recipe=recipe)), workspace_root() / "checkpoints")
        tasks.train_recipe(self.progress)
        return tasks

    def _about(self, study: StoredStudy) -> dict[str, Any]:
        return {
            "backbone": self.backbone,
            "data_set": self.data_set,
            "changes": dict(self.changes),
            "rows": study.rows["split"].value_counts().to_dict(),
            "labels_gap": labels_gap(study.target(study.rows), study.manifest.gap).value,
            "cut_share": study.manifest.cut_share,
            "machine": records.machine(),
        }

    def _figures(self, name: str) -> dict[str, Any]:
        study = self._tasks(name).study
        return sweep_point(on_split(study, "test"), study, study.model(name), 0).model_dump(exclude={"ibm_lambda"})

    def _untrained(self) -> dict[str, Any]:
        study = self._study()
        scanner = on_split(study, "test").scanner
        assert scanner
        (_, overlaps), (guesses, _) = scanner.scan([open_untrained(study), scanner.helper])
        is_right = guesses.idxmax(axis=1) == study.rows["group"][guesses.index]
        return {"ausc": intervals.mean(overlaps.ausc()).bounds, "helper_accuracy": float(is_right.mean())}

    def _faithfulness(self) -> dict[str, Any]:
        tasks, found = self._tasks(), {}
        for name in paper.FAITHFULNESS:
            model = tasks.study.model(name)
            among = _TABLE_3_AGGREGATIONS if name == HELPER else [DEFAULT_AGGREGATION]
            tasks.search_faithfulness(model, _TABLE_3_ROWS, self.progress, among)
            scored = analyses.load_faithfulness(tasks.study, model.record.id)
            assert scored
            found[name] = scored.model_dump()["scores"]
        return found

    def _sweep(self) -> dict[str, Any]:
        tasks = self._tasks()
        start = tasks.study.model("ad")
        tasks.sweep(start, "ad+ibm", LAMBDAS, tasks.study.manifest.recipe.settings, self.progress)
        sweep = analyses.load_sweep(tasks.study, start.record.id, "ad+ibm")
        assert sweep
        return {"points": [point.model_dump() for point in sweep.points]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="three models of toxicity-gender, briefly, for a CPU")
    for data_set in paper.MAIN:
        parser.add_argument(f"--{data_set}", dest=data_set, type=Path, metavar="FILE", help="its publisher's file")
    given = vars(parser.parse_args())
    os.environ["FAIREXPLAIN_HOME"] = str(Path(__file__).parent / ".runs" / "paper")
    is_short = given["short"]
    with progress_bar() as progress:
        for backbone, table in TABLES.items():
            for data_set in ["toxicity-gender"] if is_short else table:
                Run(backbone, data_set, given[data_set], is_short, SHORTENING if is_short else {}, progress).complete()


if __name__ == "__main__":
    main()
