"""A study's stored answers are mixed with new ones only while its model still gives them."""

import pytest

from fairexplain import api
from fairexplain.api.fixing import keep_correction
from fairexplain.api.training import measure
from fairexplain.errors import FairexplainError
from tests import worlds

ROWS = worlds.table(600)
LOWERING = {"error": "false-alarms", "budget": 0.2, "max_trade": 0.4}


@pytest.fixture
def served():
    """The model of the study `kept`."""
    model = worlds.Served({"tulip": 3}, bias=-1)
    api.create("kept", ROWS, model=model, train=False, gap="fpr_gap")
    model.asked.clear()
    return model


def figures(result):
    model = result.to_dict()["models"][0]
    return {name: model[name] for name in ("by_group", "proxy_words", "flips")}


def says(result, words):
    return any(words in each for each in result.to_dict()["warnings"])


def test_a_model_that_answers_as_stored_is_asked_only_about_a_sample(served):
    before = api.audit(study="kept").to_dict()
    measure("kept")
    assert 0 < len(served.asked) <= 16
    assert api.audit(study="kept").to_dict() == before


@pytest.mark.parametrize(
    "ask",
    [
        lambda: measure("kept"),
        lambda: api.why(study="kept", group="b", error="false-alarms"),
        lambda: keep_correction("kept", **LOWERING),
    ],
    ids=["measure", "why", "correct"],
)
def test_a_model_that_has_changed_is_measured_afresh_and_the_audit_says_so(served, ask):
    served.model = worlds.model({"walnut": 4}, bias=-0.5)
    ask()
    stored = api.audit(study="kept", models=["served"])
    assert figures(stored) == figures(api.audit(models=[served], data=ROWS))
    assert says(stored, "served no longer gave the answers")
    assert api.why(study="kept", group="a", error="false-alarms").to_dict()["causes"] == ["walnut"]


def test_an_added_cue_is_not_tested_beside_an_old_versions_placebos(served):
    served.model = worlds.model({"tulip": 3}, bias=1)
    api.judge("kept", add=["balt"])
    model = api.audit(study="kept").to_dict()["models"][0]
    assert "balt" in worlds.words_of(model, relied_on=False)


def test_a_correction_is_refused_once_the_model_inside_has_changed(served):
    keep_correction("kept", name="fixed", **LOWERING)
    before = api.audit(study="kept").table()
    served.model = worlds.model({"walnut": 4}, bias=-0.5)
    with pytest.raises(FairexplainError, match="made for another model"):
        measure("kept")
    after = api.audit(study="kept")
    assert says(after, "fixed has not been measured yet")
    assert (len(before), len(after.table())) == (2, 1)
    assert not after.table().iloc[0].equals(before.iloc[0])


def test_a_changed_model_is_not_measured_afresh_under_a_cap(served):
    served.model = worlds.model({"walnut": 4}, bias=-0.5)
    with pytest.raises(FairexplainError, match="fairexplain measure --study kept"):
        api.why(study="kept", group="b", error="false-alarms", max_calls=100)
    assert len(served.asked) <= 100


def test_stored_insertions_serve_on_a_new_table_only_on_request_and_while_the_model_answers_as_stored(served):
    rows = worlds.table(300, seed=1)
    assert not says(api.audit(study="kept", data=rows), "answers came from")
    afresh, served.asked = len(served.asked), []
    assert says(api.audit(study="kept", data=rows, cache="v1"), "answers came from its study's results")
    assert len(served.asked) < afresh - 1000
    served.model = worlds.model({"walnut": 4}, bias=-0.5)
    changed = api.audit(study="kept", data=rows, cache="v2")
    assert says(changed, "served no longer gives the answers that its study holds")
    assert worlds.words_of(changed.to_dict()["models"][0], relied_on=True) == {"walnut"}


def test_a_gate_on_stored_results_fails_for_a_change_on_any_one_common_word(served):
    assert api.audit(study="kept").table().size
    assert served.asked == [], "only a gate asks"
    assert api.audit(study="kept").failures(min_accuracy=0.5) == []
    assert len(served.asked) == 16
    for word in (*worlds.CUES["a"], *worlds.CUES["b"], *worlds.FILLERS[::8]):
        served.model = worlds.model({"tulip": 3, word: 2}, bias=-1)
        (failure,) = api.audit(study="kept").failures(min_accuracy=0.5)
        assert "fairexplain measure --study kept" in failure


def test_a_correction_is_said_to_flatter_only_on_its_studys_rows(served):
    keep_correction("kept", name="fixed", **LOWERING)
    audits = (api.audit(study="kept", models=["fixed"], data=rows) for rows in (ROWS, worlds.table(200, seed=1)))
    assert [says(each, "flatter") for each in audits] == [True, False]


@pytest.mark.parametrize("ask", [lambda: measure("filed"), lambda: api.judge("filed", add=["balt"])])
def test_weights_that_a_file_loads_are_read_again(tmp_path, ask):
    (weights := tmp_path / "weight.txt").write_text("0")
    (code := tmp_path / "mine.py").write_text(
        "from pathlib import Path\nfrom tests import worlds\n"
        f"model = worlds.model({{'tulip': 3}}, bias=float(Path({str(weights)!r}).read_text()))\n"
    )
    api.create("filed", ROWS, model=f"{code}:model", train=False)
    weights.write_text("-1")
    ask()
    assert says(api.audit(study="filed"), "no longer gave the answers")
