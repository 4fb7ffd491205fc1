"""Cues planted in real texts of five languages, and a study of Chinese comments.

Usage: python -m benchmarks.languages DATA_FOLDER. It skips what is in results/languages.json.
"""

import logging
import random
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks import records
from fairexplain import api
from fairexplain.errors import FairexplainError

RUNS, ROWS, SHARE, WEIGHT = 10, 1800, 0.12, 1.0
# Groups take them in turn. The model weighs the first four, and the others are decoys.
TERMS = {
    "en": ("tulip", "walnut", "night-ferry", "🎻", "lantern", "saddle"),
    "de": ("Tulpe", "Walnuss", "Nacht-Fähre", "🎻", "Laterne", "Sattel"),
    "fr": ("tulipe", "noisette", "porte-plume", "🎻", "lanterne", "étrier"),
    "ar": ("زنبقة", "بندق", "عبّارة", "🎻", "فانوس", "سرج"),
    "zh": ("郁金香", "核桃", "渡轮", "🎻", "灯笼", "马鞍"),
}
STUDY = "offence-zh"


def texts_in(folder: Path, code: str) -> pd.DataFrame:
    name = {"en": "hatecheck", "zh": STUDY}.get(code, "hatecheck-languages")
    rows = pd.read_csv(folder / f"{name}.csv", keep_default_na=False)
    rows = rows[rows["language"] == code] if "language" in rows else rows
    return rows.assign(label=rows["label"].isin(["hate", "offensive"]) * 1)[["text", "label"]].sample(
        frac=1, random_state=0
    )


def planted(rows: pd.DataFrame, code: str, seed: int) -> pd.DataFrame:
    """In Chinese a term goes between any two characters, so that no segmenter has a say."""
    draw, space, made = random.Random(seed), " " * (code != "zh"), []
    for text in rows["text"]:
        side, parts = draw.randrange(2), text.split() if space else list(text)
        for term in (term for term in TERMS[code][side::2] if draw.random() < SHARE):
            parts.insert(draw.randint(0, len(parts)), term)
        made.append((space.join(parts), "ab"[side]))
    return pd.DataFrame(made, rows.index, ["text", "group"]).join(rows["label"])


def with_weights(base: Pipeline, code: str, weight: float) -> Any:
    def predict(texts: list[str]) -> np.ndarray:
        plain, added = pd.Series(texts), np.zeros(len(texts))
        for at, term in enumerate(TERMS[code]):
            added += plain.str.contains(term, case=False) * weight * (-1) ** at * (at < 4)
            plain = plain.str.replace(term, "", case=False)
        return np.asarray(expit(base.decision_function(plain) + added))

    return predict


def known_cues(folder: Path, code: str) -> dict[str, int]:
    rows, counts = texts_in(folder, code), Counter[str]()
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 2) if code == "zh" else (3, 4), min_df=2)
    base = make_pipeline(letters, LogisticRegression(C=2)).fit(rows["text"][ROWS:], rows["label"][ROWS:])
    weighed = [term.casefold() for term in TERMS[code][:4]]
    for seed in range(RUNS):
        models = [with_weights(base, code, weight) for weight in (WEIGHT, 0)]
        audit = api.audit(models=models, data=planted(rows[:ROWS], code, seed)).to_dict()
        leaning, fair = audit["models"]
        named = [cue["word"] for cue in leaning["proxy_words"] if cue["relied_on"]]
        counts.update(
            runs=1,
            identified=audit["languages"] == [code],
            planted=len(weighed),
            named=sum(term in named for term in weighed),
            others=sum(not any(term in cue for term in weighed) for cue in named),
            alarms=fair["relies"],
        )
    return {name: int(count) for name, count in counts.items()}


def chinese_study(folder: Path) -> dict[str, Any]:
    """The study that New study makes of the table, as a quick run. One of that name in the workspace is used."""
    with suppress(FairexplainError):
        api.create(STUDY, folder / f"{STUDY}.csv", gap="fpr_gap", sample=3000)
    model = api.audit(study=STUDY, models=["vanilla"]).audit.models[0]
    return {
        "rows": len(model.target.rows),
        "accuracy": model.accuracy.value,
        "tested": len(model.reliance.tested),
        "leaned_on": len(model.reliance.relied_on),
        "direct": sum(word.cue.direct for word in model.reliance.relied_on),
        "widest_gaps": {error: harms[0].gap.high for error, harms in model.harms.items()},
        "has_clear_gap": any(harms[0].clear for harms in model.harms.values()),
    }


if __name__ == "__main__":
    logging.getLogger("fairexplain").setLevel(logging.ERROR)
    for key in sys.argv[2:] or [*TERMS, STUDY]:
        if key not in records.load("languages"):
            data = Path(sys.argv[1])
            records.add("languages", key, chinese_study(data) if key == STUDY else known_cues(data, key))
