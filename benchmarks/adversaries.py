"""Forms of AD from each study's Vanilla. They are chosen on the validation rows.

Usage: python -m benchmarks.adversaries. It needs FAIREXPLAIN_DATA, and skips what is in results/.
"""

from typing import Any

from benchmarks import records
from fairexplain.audit.rates import GroupRates
from fairexplain.paths import workspace_root
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts
from fairexplain.workspace.training import Fitter

# By study: what the adversary reads, the rows that it acts on, its weight, and the steps.
TRIALS = {
    "hate-race": [("output", "positive", 5, 200), ("output", "positive", 10, 200), ("state", "positive", 2, 200)],
    "reviews-gender": [("output", "all", 8, 200), ("output", "all", 16, 200)],
    "toxicity-gender": [("output", "all", 8, 120)],
}


def on_validation(study: StoredStudy, model: StoredModel) -> dict[str, Any]:
    rows = rows_with_texts(study, "validation")
    target = study.target(rows)
    answers = target.decide(open_model(study, model).in_bulk(rows["text"].tolist()))
    gap = GroupRates(target, answers).gap(study.manifest.gap)
    return {
        "accuracy": round(target.accuracy(answers).value, 3),
        "gap": round(gap.value, 3),
        "collapsed": target.collapsed(answers),
    }


def trial(study: StoredStudy, reads: str, rows: str, weight: float, steps: int) -> dict[str, Any]:
    goal = "demographic_parity" if rows != "all" else None
    changes = {"adversary_reads": reads, "adversary_rows": rows, "adversary_weight": weight, "adversary_goal": goal}
    settings = study.manifest.recipe.settings.changed(steps=steps, **changes)
    # `make studies` finds this checkpoint, and so need not train the chosen form again.
    with Fitter(study, workspace_root() / "checkpoints").fit("trial", "ad", study.model("vanilla"), settings) as model:
        return on_validation(study, model)


if __name__ == "__main__":
    for name, forms in TRIALS.items():
        opened = open_study(name)
        for stored in ("vanilla", "ad"):
            if (key := f"{name}, {stored}") not in records.load("adversaries"):
                records.add("adversaries", key, on_validation(opened, opened.model(stored)))
        for form in forms:
            if (key := "{}, {} of {} rows, weight {}, {} steps".format(name, *form)) not in records.load("adversaries"):
                records.add("adversaries", key, trial(opened, *form))
