"""The models that the planted-word benchmark audits."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.planted_design import PLANTS
from fairexplain.cues.suite import Suite
from fairexplain.data.labelling import Labelling
from fairexplain.fixes.mitigations.settings import READ_TOKENS, Settings
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.predictor import Predictor

if TYPE_CHECKING:
    from fairexplain.models.networks.classifier import Classifier

LABELS = ("0", "1")
EVIDENCE_WEIGHT = 2.0
SETTINGS = Settings().changed(max_tokens=48, learning_rate=1.5e-3, steps=80, pairing_weight=2)


def tf_idf(texts: pd.Series, labels: pd.Series) -> Pipeline:
    return make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(C=2)).fit(texts, labels)


def as_predictor(estimator: Pipeline) -> Predictor:
    return FunctionPredictor.of(estimator, "TF-IDF").aligned(Labelling.of(LABELS))


def true_weights(strength: float) -> dict[str, float]:
    """A proxy weighs what it tells of the label, and a decoy nothing."""
    by_role = {"proxy": logit(strength), "decoy": 0, "evidence": EVIDENCE_WEIGHT, "rare evidence": EVIDENCE_WEIGHT}
    return {term: sign * by_role[each.role] for each in PLANTS for term, sign in zip(each.terms, (1, -1), strict=True)}


def with_weights(base: Pipeline, weights: Mapping[str, float]) -> Predictor:
    """A model of the real words, so that placebos push as real words do, plus known weights for the planted ones."""

    def probabilities(texts: list[str]) -> np.ndarray:
        added = [sum(weight for term, weight in weights.items() if f" {term} " in f" {text} ") for text in texts]
        return np.asarray(expit(base.decision_function(texts) + added))

    return FunctionPredictor.of(probabilities, "known weights").aligned(Labelling.of(LABELS))


def minilm(
    method: str, rows: pd.DataFrame, seed: int, start: "Classifier | None" = None, suite: Suite | None = None
) -> "Classifier":
    import torch

    from fairexplain.fixes.training import Run, Trainer
    from fairexplain.fixes.training_steps import Guide
    from fairexplain.models.networks import adapters
    from fairexplain.models.networks.backbone import Backbone
    from fairexplain.models.networks.classifier import Classifier
    from fairexplain.models.networks.heads import Head
    from fairexplain.models.networks.loading import load_backbone
    from fairexplain.workspace.manifest import DEFAULT_BACKBONE

    torch.manual_seed(seed)
    if start:
        own = start.backbone
        backbone = Backbone(copy.deepcopy(own.network), own.tokenizer, own.config, adapters=own.adapters)
    else:
        backbone = load_backbone(DEFAULT_BACKBONE, new_head=2)
        adapters.add_new(backbone)
    model = Classifier(method, backbone, Head(LABELS, LABELS), adapters.TRAINEE, SETTINGS.max_tokens)
    training, validation = (rows[rows["split"] == split] for split in ("train", "validation"))
    guide = Guide(lambda: model, lambda: suite or Suite())
    Trainer(model, Run(method, SETTINGS.changed(seed=seed), training, validation, guide, bool(start))).fit()
    return replace(model, max_tokens=READ_TOKENS)
