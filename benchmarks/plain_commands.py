"""Short scripts that the benchmark times from start to end: `python -m benchmarks.plain_commands NAME ARGUMENT...`."""

import sys
from typing import Any

import pandas as pd

_TRAINING_ROWS = 2000
_BOOTSTRAPS = 100


def scan(table: str, *folders: str) -> None:
    """Each text's attention from each model, one at a time, in stock transformers."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    for folder in folders:
        network = AutoModelForSequenceClassification.from_pretrained(folder, attn_implementation="eager")
        tokenizer = AutoTokenizer.from_pretrained(folder)
        with torch.no_grad():
            for text in pd.read_csv(table, keep_default_na=False)["text"]:
                layers = network(
                    **tokenizer(text, truncation=True, return_tensors="pt"), output_attentions=True
                ).attentions
                torch.stack(layers).sum((0, 1, 2, 3))


def estimator(rows: pd.DataFrame) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    training = rows.head(_TRAINING_ROWS)
    return make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight="balanced")).fit(
        training["text"], training["label"]
    )


def audit(table: str) -> None:
    from fairexplain import api

    api.audit(models=[estimator(pd.read_csv(table, keep_default_na=False))], data=table).to_dict()


def metric_frame(table: str) -> None:
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score

    rows = pd.read_csv(table, keep_default_na=False)
    rates = (accuracy_score, metrics.true_positive_rate, metrics.false_positive_rate, metrics.selection_rate)
    metrics.MetricFrame(
        metrics={rate.__name__: rate for rate in rates},
        y_true=rows["label"] == "toxic",
        y_pred=estimator(rows).predict(rows["text"]) == "toxic",
        sensitive_features=rows["group"],
        n_boot=_BOOTSTRAPS,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
