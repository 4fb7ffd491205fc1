"""Two runs through the public API, on a brought model and on more groups than the bundled studies have.

Each model reads only as far as it was trained to, which is what two cores allow.

Usage: python -m benchmarks.showcases DATA_FOLDER. Runs already in results/showcases.json are skipped.
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import records
from fairexplain import api
from fairexplain.models.explainers import EXPLAINERS
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study

RUNS: dict[str, tuple[str, dict[str, Any], tuple[str, ...]]] = {
    "sst-2": (
        "reviews-gender.csv",
        {
            "model": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            "settings": {"epochs": 1, "max_tokens": 48, "steps": 60, "retrain_learning_rate": 5e-4},
        },
        ("ibm",),
    ),
    "identities": (
        "toxicity-identities.csv",
        {"sample": 4000, "settings": {"epochs": 1, "max_tokens": 64, "steps": 60}},
        ("ibm",),
    ),
}


def run(name: str, data_folder: Path) -> dict[str, Any]:
    file, options, methods = RUNS[name]
    api.create(name, data_folder / file, **options | {"settings": options["settings"] | {"read_tokens": 0}})
    for method in methods:
        api.train(name, method, name=method)
    audit = stored_audit(open_study(name))
    return {
        "rows": len(audit.target.rows),
        "helper_accuracy": audit.helper_accuracy.value,
        "chance_ausc": audit.chance_ausc,
        "untrained_ausc": audit.untrained_ausc.value,
        "models": {
            model.name: {measure: getattr(model, measure).bounds for measure in ("accuracy", "gap", "ausc")}
            for model in audit.models
        },
        "provenance": dict(audit.provenance),
    }


if __name__ == "__main__":
    # The slow explainers take minutes on DistilBERT, and these tables don't show them.
    EXPLAINERS.update({name: replace(each, sample=0) for name, each in EXPLAINERS.items()})
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["FAIREXPLAIN_HOME"] = workspace
        for key in RUNS:
            if key not in records.load("showcases"):
                records.add("showcases", key, run(key, Path(sys.argv[1])))
