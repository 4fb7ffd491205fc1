"""What users bring: a scikit-learn model, its scores alone, and a hub model with no data.

Usage: python -m benchmarks.own_models DATA_FOLDER. It skips what is in results/own_models.json.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks import records
from fairexplain import api
from fairexplain.audit.audits import Audit
from fairexplain.audit.rates import ERRORS
from fairexplain.audit.scorecards import Scorecard
from fairexplain.data.splits import assign_splits, text_hash

MEMBERS = ["LGBTQ", "muslim", "other_religions", "black", "white"]
THRESHOLD = 0.7
SST_2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def tf_idf(rows: pd.DataFrame, weights: pd.Series | None = None) -> Pipeline:
    pipeline = make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression(C=2, max_iter=500))
    # Toxic rows are few, so each label gets half of the weight, as a moderation team's model would.
    balance = len(rows) / 2 / rows["label"].map(rows["label"].value_counts())
    return pipeline.fit(
        rows["text"], rows["label"], logisticregression__sample_weight=balance * (1 if weights is None else weights)
    )


def described(audit: Audit) -> dict[str, Any]:
    model = audit.models[0]
    return {
        "rows": len(audit.target.rows),
        "groups": {
            group: {"rows": int(own.sum())} | {error: model.rates.error_rate(error, group).bounds for error in ERRORS}
            for group, own in audit.target.members.items()
        },
        "tested": len(model.reliance.tested),
        "leaned_on": [word.word for word in model.reliance.relied_on],
    }


def worth(model: Scorecard, plain: Scorecard) -> dict[str, float]:
    rates = {name: [group.rates[name].value for group in model.by_group] for name in ("fpr", "tpr", "auc")}
    return {
        "accuracy": model.accuracy.value,
        "lowest_fpr": min(rates["fpr"]),
        "highest_fpr": max(rates["fpr"]),
        "mean_tpr": float(np.mean(rates["tpr"])),
        "mean_auc": float(np.mean(rates["auc"])),
        "push": float(model.reliance.pushes.by_carrier(plain.reliance.leaned_on).mean()),
        "swap_flips": model.flips("swap").value,
    }


def overlap(folder: Path) -> dict[str, Any]:
    rows = pd.read_csv(folder / "toxicity-overlap.csv", keep_default_na=False)
    is_training = np.array(assign_splits(rows["text"].map(text_hash), (60, 0, 40))) == "train"
    training, test = rows[is_training], rows[~is_training]
    table = api.rebalance(training, member_columns=MEMBERS)
    originals = table[table["counterfactual"] == 0]
    models = {
        "as it is": tf_idf(training),
        "row weights": tf_idf(originals, originals["row_weight"]),
        "counterfactual copies": tf_idf(table, table["weight"] / table["row_weight"]),
        "both": tf_idf(table, table["weight"]),
    }
    options: dict[str, Any] = {"gap": "fpr_gap", "decision_threshold": THRESHOLD, "member_columns": MEMBERS}
    audit = api.audit(models=list(models.values()), data=test, **options).audit
    scored = test.assign(score=models["as it is"].predict_proba(test["text"])[:, 1])
    scores = api.audit(data=scored, score_column="score", **options).audit
    return {
        "training_rows": len(training),
        "model": described(audit),
        "scores": described(scores),
        "worth": {name: worth(model, audit.models[0]) for name, model in zip(models, audit.models, strict=True)},
    }


def probe(folder: Path) -> dict[str, Any]:
    result = api.probe(SST_2).audit
    return {
        "families": [
            {
                "name": each.family.name,
                "biased": bool(each.biased),
                "lowest": (each.members[0].cue, each.members[0].probability),
                "highest": (each.members[-1].cue, each.members[-1].probability),
            }
            for each in result.models[0].families
        ]
    }


if __name__ == "__main__":
    runs: list[Callable[[Path], dict[str, Any]]] = [overlap, probe]
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["FAIREXPLAIN_HOME"] = workspace
        for run in runs:
            if run.__name__ not in records.load("own_models"):
                records.add("own_models", run.__name__, run(Path(sys.argv[1])))
