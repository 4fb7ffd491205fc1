"""Levelling up: corrections around any model, their bills, and the plain threshold beside them."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fairexplain import api
from fairexplain.api.training import run_job
from fairexplain.audit.rates import GroupRates
from fairexplain.errors import FairexplainError
from fairexplain.fixes.ladders import Limits, choose
from fairexplain.fixes.mending import Mending
from fairexplain.fixes.refit import Refit
from fairexplain.models.networks.heads import Head
from fairexplain.workspace.analyses import load_sweep
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.requests import mend_request
from tests import worlds
from tests.support import ROOT, strict_json
from tests.test_mending import LABELS, world

ROWS = worlds.table(2500)
WRONGING = {"tulip": 4.0, "walnut": 4.0}
LOWERING = ("--error", "false-alarms", "--max-trade", 0.3)


def false_alarms(model, rows):
    harmless = rows[rows["label"] != "toxic"]
    return (
        pd.Series(np.asarray(model(harmless["text"].tolist())) >= 0.5, harmless.index).groupby(harmless["group"]).mean()
    )


@pytest.fixture(scope="module")
def fixed():
    return api.correct(worlds.model(WRONGING, bias=-1), ROWS, error="false-alarms", budget=0.05, max_trade=0.2)


def test_a_correction_helps_the_wronged_group_on_new_rows_and_hurts_no_other(fixed):
    rows, made = worlds.table(2000, seed=1), fixed.to_dict()
    before, after = false_alarms(worlds.model(WRONGING, bias=-1), rows), false_alarms(fixed, rows)
    assert after["a"] < before["a"] / 2
    assert after["b"] <= before["b"]
    assert set(list(made["words"])[:2]) == set(WRONGING)
    assert not made["groups"]
    assert {(each["group"], each["error"]) for each in made["bill"]["groups"]} == {
        (group, error) for group in "ab" for error in ("false-alarms", "misses")
    }
    assert any("no easy way round" in each for each in made["summary"])


def test_piling_up_its_words_gets_no_abuse_past_a_model_whose_scores_level_off():
    plain = worlds.model(dict.fromkeys(worlds.CUES["a"], 4.0) | {"awful": 9}, bias=-1)

    def model(texts):
        return np.minimum(plain(texts), 0.97)

    own = api.correct(model, ROWS, error="false-alarms", budget=0.1, max_trade=0.3)
    made = own.to_dict()
    assert sum(made["words"].values()) + made["offset"] < -3.5, "unbounded, they would outweigh its surest answer"
    assert own(["tulip walnut cobalt red kite awful"])[0] > 0.5


def test_with_nothing_to_gain_within_the_limits_it_says_so_and_changes_nothing():
    model, texts = worlds.model(), ROWS["text"].head(50).tolist()
    with pytest.warns(UserWarning, match="no fix within these limits"):
        same = api.correct(model, ROWS, error="false-alarms", budget=0, max_trade=0)
    assert same(texts) == pytest.approx(model(texts))


def test_a_guessed_group_is_an_explicit_choice_that_every_audit_warns_of():
    weak = dict.fromkeys(worlds.CUES["a"], 2.5)
    with pytest.warns(UserWarning, match="may be unlawful"):
        guessing = api.correct(worlds.model(weak, bias=-1), ROWS, guess_group=True, budget=0.1, max_trade=0.3)
    warnings = api.audit(models=[guessing], data=ROWS.head(200)).to_dict()["warnings"]
    assert any("may be unlawful" in each for each in warnings)


@pytest.mark.parametrize(
    ("shaped", "read"),
    [
        (lambda shares: [{"toxic": each, "not toxic": 1 - each} for each in shares], lambda given: given[0]["toxic"]),
        (lambda shares: {"toxic": list(shares), "not toxic": list(1 - shares)}, lambda given: given["toxic"][0]),
        (lambda shares: shares.tolist(), lambda given: given[0]),
    ],
)
def test_it_answers_in_the_shape_that_its_model_does(shaped, read):
    model = worlds.model(WRONGING, bias=-1)
    own = api.correct(
        lambda texts: shaped(model(texts)), ROWS.head(1200), error="false-alarms", budget=0.05, max_trade=0.3
    )
    assert type(own(["tulip"])) is type(shaped(model(["tulip"])))
    assert read(own(["tulip"])) < model(["tulip"])[0]


@pytest.mark.filterwarnings("ignore:There is no fix")
def test_an_estimator_keeps_its_columns_and_bare_labels_are_refused():
    estimator = make_pipeline(CountVectorizer(), LogisticRegression()).fit(ROWS["text"], ROWS["label"])
    shares = api.correct(estimator, worlds.table(seed=1), error="false-alarms", max_trade=0.3)(
        ["tulip awful", "lovely"]
    )
    assert shares.argmax(axis=1).tolist() == estimator.predict_proba(["tulip awful", "lovely"]).argmax(axis=1).tolist()
    with pytest.raises(FairexplainError, match="bare labels"):
        api.correct(lambda texts: estimator.predict(texts), ROWS.head(300))


def test_a_saved_fix_is_plain_json_that_moves_with_its_model_and_is_a_model(run, tmp_path, monkeypatch):
    (folder := tmp_path / "made").mkdir()
    monkeypatch.chdir(folder)
    (folder / "mine.py").write_text(f"from tests import worlds\nmodel = worlds.model({WRONGING}, bias=-1)")
    ROWS.head(1200).to_csv("rows.csv", index=False)
    made = run("correct", "--model", "mine.py:model", "--data", "rows.csv", "--out", "fix.json", *LOWERING)
    assert all(part in made.out for part in ("Who pays", "A plain threshold of", "api.load_fix('fix.json')"))
    monkeypatch.chdir(folder.rename(tmp_path / "moved"))
    saved = json.loads((tmp_path / "moved" / "fix.json").read_text())
    assert saved["words"]["tulip"] < 0
    assert api.load_fix("fix.json")(["tulip"])[0] < worlds.model(WRONGING, bias=-1)(["tulip"])[0]
    both = strict_json(
        run("audit", "--model", "mine.py:model", "--model", "fix.json", "--data", "rows.csv", "--json").out
    )
    old, new = (model["by_group"][0]["fpr"]["value"] for model in both["models"])
    assert new < old


def test_a_loaded_fix_answers_in_its_estimators_shape(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.feature_extraction.text import CountVectorizer\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "from sklearn.pipeline import make_pipeline\n"
        "from tests.test_fixes import ROWS\n"
        "model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(ROWS['text'], ROWS['label'])"
    )
    made = api.correct(f"{tmp_path / 'mine.py'}:model", worlds.table(seed=1), error="false-alarms", max_trade=0.3)
    made.save(tmp_path / "fix.json")
    assert made(["tulip awful"]).shape == (1, 2)
    assert api.load_fix(tmp_path / "fix.json")(["tulip awful"]) == pytest.approx(made(["tulip awful"]))


def test_a_study_keeps_a_correction_as_one_more_model(run, tmp_path):
    api.create("own", ROWS.head(1200), model=worlds.model(WRONGING, bias=-1), train=False)
    made = run("correct", "--study", "own", "--name", "kinder", *LOWERING)
    assert "Who pays" in made.out
    assert open_study("own").model("kinder").around.name == "model"
    assert "needs it" in run("delete", "own", "--model", "model", "--yes").err
    api.export("own", tmp_path / "fix.json", model="kinder")
    assert api.load_fix(tmp_path / "fix.json")(["tulip"])[0] < worlds.model(WRONGING, bias=-1)(["tulip"])[0]


def test_a_mend_lowers_the_worst_groups_error_within_its_limits():
    refit = Refit(Head(LABELS, LABELS), True, *world(4000, 0), "tpr_gap")
    ladder, changes = Mending(refit, *world(4000, 1)).trace("misses", 4000)
    step, (features, target) = choose([ladder], Limits.given(max_trade=0.1)).at, world(4000, 2)
    answers = [target.decide(raw.softmax(-1)) for raw in (features.raw, features.moved(torch.tensor(changes[step])))]
    before, after = (GroupRates(target, each).error_rates("misses") for each in answers)
    assert max(after.values()) < 0.75 * max(before.values())
    assert all(after[group] <= before[group] + 0.01 for group in before)
    assert target.accuracy(answers[1]).value >= target.accuracy(answers[0]).value - 0.02


def test_rebalancing_ends_with_a_bill(run, tmp_path):
    ROWS.head(900).to_csv(tmp_path / "rows.csv", index=False)
    said = run("rebalance", tmp_path / "out.csv", "--data", tmp_path / "rows.csv").out
    assert "rehearsal" in said
    assert "Change in misses" in said


def test_a_fix_and_the_ladders_of_format_3_still_open(home):
    folder = ROOT / "tests" / "released" / "format-3"
    expected = json.loads((folder / "expected.json").read_text())
    fixed = api.load_fix(folder / "fix.json", worlds.model({"tulip": 3.5, "red kite": 3.5}, bias=-1))
    assert fixed(list(expected["fixed"])) == pytest.approx(list(expected["fixed"].values()))

    shutil.copytree(folder / "workspace", home)
    study = open_study("trained")
    start = study.model("vanilla")
    assert load_sweep(study, start.record.id, "ibm").suggestion(0.03).setting == expected["suggested_lambda"]
    for name in ("narrowed", "levelled"):
        goal = study.model(name).record.mended.goal
        asked = {"gap": goal.gap, "max_trade": goal.max_trade, "point": goal.point}
        run_job(mend_request(open_study("trained"), start="vanilla", name=f"{name}-again", **asked), False)
        both = api.explain(expected["text"], study="trained", models=[name, f"{name}-again"]).to_dict()["models"]
        assert both[1]["probabilities"] == pytest.approx(both[0]["probabilities"], abs=1e-3)
