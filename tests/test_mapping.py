"""A --map entry must be about an output that there is."""

import numpy as np
import pytest

from fairexplain import api
from fairexplain.audit.stores import Part
from fairexplain.errors import FairexplainError
from tests import worlds

ROWS, MODEL = worlds.table(120), worlds.model()
SAID = {"bad": "toxic", "ok": "not toxic"}


def scores(texts):
    return {"bad": MODEL(texts), "ok": 1 - MODEL(texts)}


def labels(texts):
    return np.where(MODEL(texts) >= 0.5, "bad", "ok").tolist()


LOG = ROWS.assign(said=labels(ROWS["text"]), score=MODEL(ROWS["text"]))


def accuracies(**given):
    return [each["accuracy"]["value"] for each in api.audit(**given, parts=Part.NONE).to_dict()["models"]]


@pytest.mark.parametrize(
    ("work", "given"),
    [
        (api.audit, {"models": [scores]}),
        (api.audit, {"models": [scores], "max_calls": 120}),
        (api.audit, {"models": [labels], "parts": Part.NONE}),
        (api.audit, {"prediction_column": "said"}),
        (api.why, {"model": scores}),
        (api.correct, {"model": scores}),
        (api.create, {"name": "new", "model": labels, "train": False}),
    ],
)
def test_an_entry_that_matches_nothing_is_refused_with_the_outputs(work, given):
    with pytest.raises(FairexplainError, match=r"nothing for typo: .* The outputs are bad and ok\."):
        work(data=LOG, label_map=SAID | {"typo": "toxic"}, **given)


def test_it_is_refused_after_one_text_where_that_shows_the_outputs():
    model = worlds.Served({})
    with pytest.raises(FairexplainError, match="one score, with no name"):
        api.audit(models=[model], data=ROWS, label_map={"typo": "toxic"})
    assert len(model.asked) == 1


def test_an_entry_may_be_for_one_of_several_models_or_for_a_refusal_that_never_comes():
    assert len(set(accuracies(models=[MODEL, scores], data=LOG, score_column="score", label_map=SAID))) == 1
    assert accuracies(models=[labels], data=ROWS, label_map=SAID | {"refused": ""}) == accuracies(
        models=[MODEL], data=ROWS
    )


@pytest.mark.parametrize("label_map", [{"0": "toxic"}, {"1": "not toxic"}, {"0": "toxic", "1": "not toxic"}])
def test_answers_of_0_and_1_follow_their_mapping(label_map):
    inverted = [lambda texts: (MODEL(texts) < 0.5).astype(int)]
    assert accuracies(models=inverted, data=ROWS, label_map=label_map) == accuracies(models=[MODEL], data=ROWS)
