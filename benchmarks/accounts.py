"""Accounts of gaps whose causes are known, and accounts beside SHAP's explanations.

Usage: python -m benchmarks.accounts DATA_FOLDER [FIRST_SEED]. The rules were settled on seeds from 100 up, which only
print; those from 0 go to results/accounts.json, where parts that are there already are skipped.
"""

import logging
import sys
from collections.abc import Mapping
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.pipeline import Pipeline

from benchmarks import own_models, records
from benchmarks.planted_models import tf_idf
from fairexplain import api
from fairexplain.cues.terms import distinct_words
from fairexplain.data.words import remove_words

DETOXIFY = "unitary/toxic-bert"
RUNS, NULL_RUNS = 40, 100
WORDS = ("tulip", "walnut", "lantern")
_MOST_EXPLAINED = 150


def planted(rows: pd.DataFrame, seed: int, *, gap: bool = True) -> tuple[pd.DataFrame, dict[str, float]]:
    """Random groups, and one to three words that group a writes more; with no `gap`, that both write as often."""
    draw = np.random.default_rng(seed)
    rows = rows.assign(group=draw.choice(["a", "b"], len(rows)))
    weights = {word: draw.uniform(2, 4) for word in WORDS[: 1 + seed % len(WORDS)]}
    texts = rows["text"].str.split().tolist()
    for word in weights:
        often = draw.uniform(0.12, 0.25)
        for at in np.flatnonzero(draw.random(len(rows)) < np.where((rows["group"] == "a") | (not gap), often, 0.03)):
            texts[at].insert(draw.integers(len(texts[at]) + 1), word)
    return rows.assign(text=list(map(" ".join, texts))), weights


def with_weights(base: Pipeline, weights: Mapping[str, float]) -> Any:
    """A model of the real words, which does not see the planted ones, plus known weights for those."""

    def predict(texts: list[str]) -> np.ndarray:
        split = [text.split() for text in texts]
        plain = [" ".join(word for word in words if word not in WORDS) for words in split]
        added = [sum(weight for word, weight in weights.items() if word in words) for words in split]
        return np.asarray(expit(base.decision_function(plain) + added))

    return predict


def true_points(base: Pipeline, rows: pd.DataFrame, weights: dict[str, float]) -> dict[str, float]:
    """What each word's weight adds to the gap in false alarms: its mean over every order of adding them."""
    harmless = rows[rows["label"] == 0]

    @cache
    def gap(words: frozenset[str]) -> float:
        own = {word: weights[word] for word in words}
        rates = (
            pd.Series(with_weights(base, own)(harmless["text"]) >= 0.5, harmless.index)
            .groupby(harmless["group"])
            .mean()
        )
        return float(rates["a"] - rates["b"])

    def added(word: str, order: tuple[str, ...]) -> float:
        before = frozenset(order[: order.index(word)])
        return gap(before | {word}) - gap(before)

    return {word: float(np.mean([added(word, order) for order in permutations(weights)])) for word in weights}


def known_causes(base: Pipeline, test: pd.DataFrame, first: int) -> dict[str, Any]:
    leading, named, errors = 0, 0, []
    for seed in range(first, first + RUNS):
        rows, weights = planted(test, seed)
        found = api.why(with_weights(base, weights), rows, group="a", error="false-alarms").to_dict()
        points = {each["word"]: each["points"]["value"] for each in found["words"]}
        leading += set(list(points)[: len(weights)]) == set(weights)
        named += set(weights) <= set(found["causes"])
        errors += [points.get(word, 0) / true - 1 for word, true in true_points(base, rows, weights).items()]
    return {
        "runs": RUNS,
        "leading": leading,
        "named": named,
        "words": len(errors),
        "within_a_fifth": int((np.abs(errors) <= 0.2).sum()),
        "mean_error": round(float(np.mean(errors)), 3),
    }


def no_gap(base: Pipeline, test: pd.DataFrame, first: int) -> dict[str, Any]:
    """`why` takes the worse of the two errors, and the worse-off group."""
    runs = (planted(test, seed, gap=False) for seed in range(first, first + NULL_RUNS))
    found = [api.why(with_weights(base, weights), rows).to_dict() for rows, weights in runs]
    return {
        "runs": NULL_RUNS,
        "clear": sum(each["clear"] for each in found),
        "named": sum(bool(each["causes"]) for each in found),
    }


def beside_shap(base: Pipeline, test: pd.DataFrame, first: int) -> dict[str, Any]:
    """On the same false alarms of the plain model. SHAP is needed for this alone: `pip install shap`."""
    import shap

    asked: list[str] = []

    def predict(texts: Any) -> np.ndarray:
        asked.extend(texts)
        return np.asarray(base.predict_proba(list(texts))[:, 1])

    flagged = test[(test["label"] == 0) & (base.predict(test["text"]) == 1)]
    rows = test.drop(flagged.index[_MOST_EXPLAINED:])
    found = api.why(predict, rows, error="false-alarms").to_dict()
    texts, asked[:] = [each["text"] for each in found["errors"]], []
    explained = shap.Explainer(predict, shap.maskers.Text())(texts, silent=True)
    calls, theirs = len(asked), []
    for text, tokens, values in zip(texts, explained.data, explained.values, strict=True):
        words, ends = distinct_words(text), np.cumsum([len(token) for token in tokens])
        scores = {
            key: sum(values[np.searchsorted(ends, span.start, "right").clip(max=len(ends) - 1)] for span in own)
            for key, own in words.items()
        }
        top = sorted(scores, key=lambda key: -scores[key])[:3]
        theirs.append(remove_words(text, [span for key in top for span in words[key]]))
    return {
        "errors": len(texts),
        "our_calls": found["calls"],
        "their_calls": calls,
        "we_clear": sum(bool(each["blame"]) for each in found["errors"]),
        "they_clear": int((predict(theirs) < 0.5).sum()),
    }


def of_comments(folder: Path) -> dict[str, Any]:
    """A real account: TF-IDF, trained on 8,000 rows of toxicity-overlap and asked about the rest."""
    rows = pd.read_csv(folder / "toxicity-overlap.csv", keep_default_na=False)
    training = rows.sample(8000, random_state=0)
    model, rest = own_models.tf_idf(training), rows.drop(training.index)
    found = api.why(model, rest, member_columns=own_models.MEMBERS, error="false-alarms").to_dict()
    return _summary(found, len(rest), "Pipeline")


def of_detoxify(folder: Path) -> dict[str, Any]:
    """The public model's "toxic" head, on up to 1,000 tweets of each dialect and label."""
    rows = pd.read_csv(folder / "dialect.csv", keep_default_na=False).sample(frac=1, random_state=0)
    rows = rows.groupby(["label", "group"]).head(1000)
    found = api.why(DETOXIFY, rows, label_map={"toxic": "abusive"}, error="false-alarms").to_dict()
    return _summary(found, len(rows), DETOXIFY)


def _summary(found: Mapping[str, Any], rows: int, name: str) -> dict[str, Any]:
    words = {each["word"]: round(each["points"]["value"], 4) for each in found["words"][:5]}
    return {"rows": rows, "text": found["text"].replace(name, "It"), "words": words}


if __name__ == "__main__":
    logging.getLogger("fairexplain").setLevel(logging.ERROR)
    first_seed = int(sys.argv[2]) if sys.argv[2:] else 0
    table = pd.read_csv(Path(sys.argv[1]) / "hate-race.csv", keep_default_na=False).sample(
        frac=1, random_state=first_seed
    )
    table["label"] = (table["label"] == "hate").astype(int)
    training, held_out = table.iloc[::2], table.iloc[1::2]
    model = tf_idf(training["text"], training["label"])
    for part in (known_causes, no_gap, beside_shap):
        if first_seed:
            print(part.__name__, part(model, held_out, first_seed), flush=True)
        elif part.__name__ not in records.load("accounts"):
            records.add("accounts", part.__name__, part(model, held_out, first_seed))
    for key, real in {"comments": of_comments, "detoxify": of_detoxify}.items():
        if not first_seed and key not in records.load("accounts"):
            records.add("accounts", key, real(Path(sys.argv[1])))
