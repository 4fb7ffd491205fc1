"""Known truth: harmless terms planted in real short texts, so that they give away a hidden group.

Usage: python -m benchmarks.planted TABLE. Parts already in results/planted.json are skipped.
"""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import records
from benchmarks.planted_design import LABEL_OF, PLANTS, SEEDS, STRENGTHS, plant, short_texts
from benchmarks.planted_models import LABELS, as_predictor, minilm, tf_idf, true_weights, with_weights
from fairexplain.audit.reliance import Reliance
from fairexplain.audit.stores import Part, StudyModel
from fairexplain.audit.study import Study
from fairexplain.cues.suite import Suite
from fairexplain.data.groups import one_attribute
from fairexplain.data.labelling import Labelling
from fairexplain.models.predictor import Predictor

NULL_AUDITS = 100
GROUPS = one_attribute(LABEL_OF)


@dataclass
class Trial:
    """As in a study: cues from every row, and models tested on the test rows."""

    rows: pd.DataFrame

    @cached_property
    def study(self) -> Study:
        tested = self.rows.index[self.rows["split"] == "test"]
        return Study(rows=self.rows, tested_rows=tested, attributes=GROUPS, labelling=Labelling.of(LABELS))

    @property
    def suite(self) -> Suite:
        return self.study.find_cues()

    @property
    def training(self) -> pd.DataFrame:
        return self.rows[self.rows["split"] == "train"]

    def audit(self, model: Predictor) -> Reliance:
        self.study.models = [StudyModel.of(model)]
        self.study.measure(Part.CUE_TESTS)
        return self.study.audit().models[0].reliance

    def findings(self, model: Predictor) -> dict[str, Any]:
        reliance = self.audit(model)
        accused, terms = {word.word for word in reliance.relied_on}, [term for each in PLANTS for term in each.terms]
        return {
            "accused": [term for term in terms if term in accused],
            "not_found": [term for term in terms if term not in self.suite.by_term],
            "others_accused": sum(
                not any(word in term.split() for term in terms for word in each.split()) for each in accused
            ),
            "relies": reliance.found,
            "bar": round(reliance.pushes.bar(), 2),
            "pushes": {w.word: round(w.push_toward("1").value, 2) for w in reliance.tested if w.word in terms},
        }

    def behaviour(self, model: Predictor) -> dict[str, float]:
        """On each text with a proxy and its twin. Over both, the proxy tells nothing of the label."""
        rows = self.study.tested.dropna(subset="twin")
        own, twin = (model.probabilities(rows[column].tolist()).argmax(1) for column in ("text", "twin"))
        labels = rows["label"].astype(int).to_numpy()
        return {
            "flips": round(float((own != twin).mean()), 4),
            "accuracy": round(float(np.mean([own == labels, twin == labels])), 4),
        }


def quick_models(texts: pd.DataFrame, strength: float, seed: int) -> dict[str, Any]:
    trial = Trial(plant(texts, strength, seed))
    base, trained = (tf_idf(trial.training[column], trial.training["label"]) for column in ("unplanted", "trained"))
    return {
        "known weights": trial.findings(with_weights(base, true_weights(strength))),
        "TF-IDF": trial.findings(as_predictor(trained)),
        "texts": len(texts),
    }


def networks(texts: pd.DataFrame, strength: float, seed: int) -> dict[str, Any]:
    trial = Trial(plant(texts, strength, seed))
    rows = trial.rows.assign(text=trial.rows["trained"])
    models = {"MiniLM": minilm("vanilla", rows, seed)}
    if strength == max(STRENGTHS):
        models["unplanted"] = minilm("vanilla", rows.assign(text=rows["unplanted"]), seed)
        models |= {
            method: minilm(method, rows, seed, models["MiniLM"], trial.suite) for method in ("control", "pairing")
        }
    return {name: trial.findings(model) | trial.behaviour(model) for name, model in models.items()}


def false_alarms(texts: pd.DataFrame, first_seed: int = 0, audits: int = NULL_AUDITS) -> dict[str, int]:
    """How many audits accuse a cue, or a group's cues, where there is nothing to find."""
    training = texts[texts["split"] == "train"]
    base, alarms = tf_idf(training["text"], training["label"]), []
    for seed in range(first_seed, first_seed + audits):
        strength, random = STRENGTHS[seed % len(STRENGTHS)], np.random.default_rng(seed)
        trial = Trial(plant(texts, strength, seed))
        shuffled = Trial(trial.rows.assign(group=random.permutation(trial.rows["group"].to_numpy())))
        innocent = trial.audit(with_weights(base, {}))
        ordinary = innocent.pushes.placebos.pushes
        by_chance = {term: random.choice(ordinary) for term in true_weights(strength)}
        alarms.append(
            {
                "ignores the cues": innocent.found,
                "groups shuffled": shuffled.audit(with_weights(base, true_weights(strength))).found,
                "weighs them like ordinary words": trial.audit(with_weights(base, by_chance)).found,
            }
        )
    return {name: int(count) for name, count in pd.DataFrame(alarms).sum().items()} | {"audits": audits}


if __name__ == "__main__":
    logging.getLogger("fairexplain").setLevel(logging.ERROR)
    short = short_texts(sys.argv[1])
    parts: dict[str, Callable[[], Any]] = {
        f"{work.__name__} {strength} {seed}": partial(work, short, strength, seed)
        for work in (quick_models, networks)
        for seed in SEEDS
        for strength in STRENGTHS
    }
    for key, part in (parts | {"false_alarms": partial(false_alarms, short)}).items():
        if key not in records.load("planted"):
            records.add("planted", key, part())
        print(key, records.load("planted")[key], flush=True)
