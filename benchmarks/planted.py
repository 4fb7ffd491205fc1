"""Known truth: harmless words planted in real short texts, so that they give away a hidden group.

Usage: python -m benchmarks.planted TABLE. Seeds already in results/planted.json are skipped.
"""

import copy
import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks import records
from benchmarks.planted_design import (
    DECOYS,
    MITIGATIONS,
    PROXIES,
    SEEDS,
    SETTINGS,
    STRENGTHS,
    UNPLANTED_SHARE,
    plant,
    short_texts,
)
from fairexplain.measuring.examiner import Examiner
from fairexplain.metrics.proxies import proxy_words
from fairexplain.models import adapters
from fairexplain.models.classifier import Backbone, Classifier
from fairexplain.models.heads import Head
from fairexplain.models.loading import load_backbone
from fairexplain.studies.manifest import DEFAULT_BACKBONE
from fairexplain.training.loop import Run, Trainer
from fairexplain.training.step import Guide


def train(
    method: str, rows: pd.DataFrame, seed: int, start: Classifier | None = None, guide: Guide | None = None
) -> Classifier:
    torch.manual_seed(seed)
    if start:
        own = start.backbone
        model = replace(
            start, backbone=Backbone(copy.deepcopy(own.network), own.tokenizer, own.config, adapters=own.adapters)
        )
    else:
        labels = tuple(sorted(set(rows["label"])))
        backbone = load_backbone(DEFAULT_BACKBONE, new_head=2)
        adapters.add_new(backbone)
        model = Classifier(method, backbone, Head(labels, labels), adapters.TRAINEE, SETTINGS.max_tokens)
    training, validation = (rows[rows["split"] == split] for split in ("train", "validation"))
    Trainer(
        model,
        Run(method, SETTINGS.changed(seed=seed), training, validation, guide or Guide(lambda: model), bool(start)),
    ).fit()
    return model


def detection(examiner: Examiner, model: Classifier) -> dict[str, Any]:
    words = proxy_words(examiner.examine([model])[0].removals)
    ranking = [word.word for word in words]
    proxies, decoys = ({word for group in kind.values() for word in group} for kind in (PROXIES, DECOYS))
    first_decoy = next((place for place, word in enumerate(ranking) if word in decoys), len(ranking))
    accused = {word.word for word in words if word.relied_on}
    return {
        "in_top_ten": len(proxies & set(ranking[:10])),
        "in_top_ten_above_decoys": len(proxies & set(ranking[: min(10, first_decoy)])),
        "proxies_accused": len(proxies & accused),
        "decoys_accused": len(decoys & accused),
        "effects": {each.word: round(each.effect_on("1").value, 3) for each in words if each.word in proxies | decoys},
    }


def behaviour(model: Classifier, test: pd.DataFrame) -> dict[str, float]:
    """On each text with a proxy and its twin. Over both, the proxy tells nothing of the label."""
    rows = test[~test["is_decoy"]]
    own, twin = (model.probabilities(rows[column].tolist()).argmax(1) for column in ("text", "twin"))
    labels = rows["label"].astype(int).to_numpy()
    return {"flips": round((own != twin).mean(), 4), "accuracy": round(np.mean([own == labels, twin == labels]), 4)}


def run_seed(texts: pd.DataFrame, seed: int) -> dict[str, Any]:
    planted = {strength: plant(texts, strength, seed) for strength in STRENGTHS}
    # A word's group is the same at every strength, so one helper serves; this one can learn nothing from labels.
    helper = train("helper", planted[0.5].assign(label=planted[0.5]["group"]), seed)
    found = {}
    for strength, rows in planted.items():
        test = rows[rows["split"] == "test"]
        examiner, vanilla = Examiner(helper, test, samples={}), train("vanilla", rows, seed)
        found[str(strength)] = detection(examiner, vanilla) | behaviour(vanilla, test)
    # What follows is at the last strength, the strongest.
    innocent = train("vanilla", rows.assign(text=rows["unplanted"]), seed)
    found["unplanted"] = detection(examiner, innocent) | behaviour(innocent, test)
    # A model that has met no text without a planted word may answer oddly once the word is deleted.
    left_alone = np.random.default_rng(seed).random(len(rows)) < UNPLANTED_SHARE
    mixed = train("vanilla", rows.assign(text=rows["text"].mask(left_alone, rows["unplanted"])), seed)
    found["partly unplanted"] = detection(examiner, mixed) | behaviour(mixed, test)
    guide = Guide(lambda: helper)
    mended = {method: behaviour(train(method, rows, seed, vanilla, guide), test) for method in MITIGATIONS}
    return {"texts": len(texts), "test_texts": len(test), "detection": found, "mitigation": mended}


if __name__ == "__main__":
    for number in SEEDS:
        if str(number) not in records.load("planted"):
            records.add("planted", str(number), run_seed(short_texts(sys.argv[1]), number))
        print(number, records.load("planted")[str(number)], flush=True)
