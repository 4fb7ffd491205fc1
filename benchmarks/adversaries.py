"""Forms of AD from each study's Vanilla, and of IBM on top of it. They are chosen on the validation rows.

Usage: python -m benchmarks.adversaries. It needs FAIREXPLAIN_DATA, and skips what is in results/.
"""

from typing import Any

import numpy as np
from scipy.stats import entropy

from benchmarks import records
from fairexplain.audit.rates import GroupRates
from fairexplain.paths import workspace_root
from fairexplain.progress import Progress
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.measuring import on_split, sweep_point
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

# By study: the adversary's weight, λ, the learning rate and the steps of IBM on top of AD.
AFTER_AD = {
    "hate-race": [(10, 5, 4e-4, 70), (10, 2, 7e-4, 150)],
    "reviews-gender": [(8, 2, 1e-3, 60), (16, 1, 7e-4, 150)],
    "toxicity-gender": [(8, 5, 1e-3, 60)],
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


def after_ad(study: StoredStudy, weight: float, ibm_lambda: float, rate: float, steps: int) -> dict[str, Any]:
    """IBM on top of the bundled AD. The test rows' figures are kept apart, and have no say in the choice."""
    own = study.manifest.recipe.variants["ad-output+ibm"].settings
    changes = {"adversary_weight": weight, "ibm_lambda": ibm_lambda, "retrain_learning_rate": rate, "steps": steps}
    settings, losses = study.manifest.recipe.settings.changed(**own | changes), list[dict[str, float]]()
    progress = Progress(lambda _stage, _share, own: losses.append(own))
    with Fitter(study).fit("trial", "ad+ibm", study.model("ad-output"), settings, progress) as model:
        return {
            "step": model.record.chosen_step,
            "adversary_loss": round(-float(np.mean([each["adversary"] for each in losses[steps // 2 :]])), 3),
            "guessing_loss": _guessing_loss(study, settings.adversary_rows),
            **{split: _figures(study, model, split) for split in ("validation", "test")},
        }


def _figures(study: StoredStudy, model: StoredModel, split: str) -> dict[str, float]:
    point = sweep_point(on_split(study, split), study, model, 0)
    return {name: round(getattr(point, name)[0], 3) for name in ("accuracy", "gap", "ausc")}


def _guessing_loss(study: StoredStudy, which: str) -> float:
    """Of an adversary that knows only how large the groups are."""
    rows = rows_with_texts(study, "train")
    rows = rows[rows["label"] == study.target().label] if which == "positive" else rows
    return round(float(entropy(rows["group"].value_counts())), 3)


if __name__ == "__main__":
    for name, forms in TRIALS.items():
        opened = open_study(name)
        for stored in ("vanilla", "ad"):
            if (key := f"{name}, {stored}") not in records.load("adversaries"):
                records.add("adversaries", key, on_validation(opened, opened.model(stored)))
        for form in forms:
            if (key := "{}, {} of {} rows, weight {}, {} steps".format(name, *form)) not in records.load("adversaries"):
                records.add("adversaries", key, trial(opened, *form))
        for run in AFTER_AD[name]:
            if (key := "{}: weight {}, λ = {}, rate {}, {} steps".format(name, *run)) not in records.load("after_ad"):
                records.add("after_ad", key, after_ad(opened, *run))
