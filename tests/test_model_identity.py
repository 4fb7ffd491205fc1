"""A model is known by what it answers, and not by its name, position or files."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.identity import SAMPLE, answers_alike
from tests import worlds

ROWS = worlds.table(300)
TEXTS = ROWS["text"]
PLAIN = worlds.model()


def stored(function):
    model = FunctionPredictor.of(function)
    return pd.DataFrame(model.in_bulk(TEXTS.tolist()), TEXTS.index, model.labels).astype(np.float16)


def noisy(function, spread, seed):
    draw = np.random.default_rng(seed)
    return lambda texts: expit(logit(function(texts)) + draw.normal(0, spread, len(texts)))


@pytest.mark.parametrize(
    ("now", "is_alike"),
    [
        (PLAIN, True),
        (worlds.model(bias=0.1), False),
        (worlds.model({"tulip": 2, "maple": 2}), False),
        (lambda texts: [None if "awful" in text else PLAIN([text])[0] for text in texts], False),
        (lambda texts: [{"a": p, "b": 1 - p} for p in PLAIN(texts)], False),
    ],
)
def test_stored_answers_are_those_of_a_model_that_repeats_them(now, is_alike):
    asked = []
    model = FunctionPredictor.of(lambda texts: asked.extend(texts) or now(texts))
    assert answers_alike(model, TEXTS, stored(PLAIN)) == is_alike
    assert answers_alike(model, TEXTS.tolist(), stored(PLAIN)) == is_alike
    assert len(asked) == SAMPLE


def test_a_models_own_noise_is_no_change_and_hides_no_large_one():
    before = stored(noisy(PLAIN, 0.3, 0))
    for seed in range(1, 20):
        assert answers_alike(FunctionPredictor.of(noisy(PLAIN, 0.3, seed)), TEXTS, before, noise=0.3)
    assert not answers_alike(FunctionPredictor.of(noisy(worlds.model(bias=2), 0.3, 1)), TEXTS, before, noise=0.3)
