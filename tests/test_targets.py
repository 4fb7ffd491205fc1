"""Many targets in one audit: several heads, and many classes."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import transformers

from fairexplain import api
from fairexplain.api import managing
from fairexplain.api.tables import open_table
from fairexplain.api.training import run_job
from fairexplain.errors import FairexplainError
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.requests import mend_request
from tests import tiny, worlds
from tests.pages import drawn, lead, open_page, the
from tests.support import strict_json
from tests.worlds import HEADS, audited, heads, words_of

ROWS, NAMES = worlds.tagged(), list(HEADS)
LEANING = heads(spam={"tulip": 2.5})


def by_label(result):
    return {each["label"]: each["models"][0] for each in result["targets"]}


@pytest.fixture(scope="module")
def result():
    return api.audit(models=[LEANING], data=ROWS, label_columns=NAMES)


def test_each_target_has_its_own_rates_cues_and_verdict(result):
    whole = result.to_dict()
    assert {name: words_of(model, relied_on=True) for name, model in by_label(whole).items()} == {
        "toxic": set(),
        "spam": {"tulip"},
        "threat": set(),
    }
    assert by_label(whole)["spam"]["verdict"]["title"] == "More false alarms for a"
    assert whole["models"] == whole["targets"][0]["models"]
    assert list(result.table()["Target"]) == NAMES
    alone = audited(LEANING, data=ROWS, label_column="spam")
    assert (alone["positive"], list(by_label(alone))) == ("1", ["spam"])
    assert "not “spam”" in alone["models"][0]["verdict"]["text"]
    assert {each["group"]: each for each in alone["models"][0]["by_group"]} == {
        each["group"]: each for each in by_label(whole)["spam"]["by_group"]
    }


def test_the_rows_go_through_the_model_once():
    seen = Counter()
    audited(lambda texts: seen.update(texts) or LEANING(texts), data=ROWS, label_columns=NAMES)
    assert max(seen.values()) == 1


def test_the_gate_and_the_report_take_a_target(result):
    (failure,) = result.failures(fail_on_reliance=True)
    assert failure.startswith("lambda, on “spam”: It relies")
    assert result.about("Toxic").failures(fail_on_reliance=True) == []
    assert result.failures(baseline=result, max_accuracy_drop=0) == []
    report = result.to_html()
    assert (
        report.index("wrongs a group more often on 1 of its 3")
        < report.index("The audit of “spam”")
        < report.index("of “toxic”")
    )
    with pytest.raises(FairexplainError, match="The targets are: toxic, spam, threat"):
        result.about("fraud")


def test_the_command_shows_the_grid_first_and_each_target_has_a_threshold(run, tmp_path):
    ROWS.assign(**pd.DataFrame(LEANING(ROWS["text"])).add_prefix("p_")).to_csv(tmp_path / "log.csv", index=False)
    columns = [f"--{role}-column={prefix}{name}" for role, prefix in (("label", ""), ("score", "p_")) for name in NAMES]
    command = ["audit", "--data", tmp_path / "log.csv", *columns]
    assert run(*command).out.splitlines()[1] == "scores wrongs a group more often on 1 of its 3 targets: “spam”."
    strict = strict_json(run(*command, "--decision-threshold", "spam=0.75", "--json").out)
    assert [each["decision_threshold"] for each in strict["targets"]] == [None, 0.75, None]
    assert by_label(strict)["spam"]["accuracy"]["value"] == 1
    assert [run(*command, "--gap=fpr_gap", "--max-gap=0.1", *flag).status for flag in ([], ["--target=toxic"])] == [
        1,
        0,
    ]


@pytest.mark.parametrize("written", [json.dumps, list, "; ".join, "|".join, ",".join])
def test_lists_in_a_cell_are_read_as_the_columns_are(written):
    lists = [written([name for name in NAMES if row[name]]) for _, row in ROWS.iterrows()]
    listed, columns = open_table(ROWS.assign(label=lists)), open_table(ROWS, label_columns=sorted(NAMES))
    assert (listed.labelling, listed.rows["label"].tolist()) == (columns.labelling, columns.rows["label"].tolist())


def test_a_row_that_is_not_labelled_for_one_target_counts_for_the_others():
    rows = ROWS.assign(spam=ROWS["spam"].where(ROWS.index >= 100), threat=ROWS["threat"].map({1: "Yes", 0: "no"}))
    targets = audited(LEANING, data=rows, label_columns=NAMES)["targets"]
    assert [(each["rows"], each["models"][0]["accuracy"]["value"] > 0.9) for each in targets] == [
        (900, True),
        (800, True),
        (900, True),
    ]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["yes", ""], "never says no"),
        (["low", "high"], "says yes or no"),
        (["[0, 1, 0]", "[1, 0, 0]"], "says yes or no"),
    ],
)
def test_a_label_column_that_is_no_yes_or_no_is_refused(column, message):
    with pytest.raises(FairexplainError, match=message):
        open_table(ROWS.assign(spam=np.resize(column, len(ROWS))), label_columns=NAMES)


def test_heads_that_the_table_has_no_labels_for_are_each_named():
    result = audited(LEANING, data=worlds.table().replace({"toxic": "abusive", "not toxic": "not abusive"}))
    assert [(each["label"], each["positive"]) for each in result["targets"]] == [(name, "abusive") for name in NAMES]
    assert "no labels for the heads toxic, spam and threat" in result["warnings"][0]
    assert "makes “spam”" in by_label(result)["spam"]["verdict"]["text"]


def test_every_class_is_set_against_the_rest_and_a_push_stays_with_its_classes():
    rows = ROWS.assign(label=np.where(ROWS["toxic"], "rude", np.where(ROWS["spam"], "advert", "plain")))

    def router(texts):
        rude, advert = (np.array(LEANING(texts)[head]) for head in ("toxic", "spam"))
        return {"rude": rude, "advert": (1 - rude) * advert, "plain": (1 - rude) * (1 - advert)}

    models = by_label(audited(router, data=rows))
    pushes = {
        name: {w["word"]: w["push"]["value"] for w in model["proxy_words"]}["tulip"] for name, model in models.items()
    }
    assert pushes["plain"] < -1 < -0.1 < pushes["rude"] < 0.1 < 1 < pushes["advert"]
    assert list(by_label(audited(router, data=rows, positive="rude"))) == ["rude"]


def test_false_discoveries_are_rare_over_all_targets():
    names, alarms = [f"head{n}" for n in range(12)], Counter()
    for seed in range(40):
        draw = np.random.default_rng(seed)
        rows = pd.DataFrame(draw.integers(0, 2, (300, 12)), columns=names).assign(
            text="t", group=draw.choice([*"ab"], 300)
        )
        rows = rows.join(pd.DataFrame(draw.random((300, 12)), columns=names).add_prefix("p_")).assign(
            text=[f"t{n}" for n in range(300)]
        )
        table = open_table(rows, label_columns=names, score_columns=[f"p_{name}" for name in names])
        cards = api.audit(data=table).audit.scorecards
        alarms["together"] += any(each.harms["misses"][0].clear for each in cards)
        alarms["alone"] += any(each.gaps["tpr_gap"].excludes_zero for each in cards)
    assert alarms["together"] <= 4 < 12 <= alarms["alone"]


def test_a_probe_tests_every_label_and_explain_takes_one():
    predict = heads(threat={"iraq": 3})
    probed = api.probe(
        lambda texts: predict([text.replace(".", " ").replace(",", " ") for text in texts]), ["countries"]
    )
    assert {each["label"]: each["families"][0]["biased"] for each in probed.to_dict()["targets"]} == {
        "toxic": False,
        "spam": False,
        "threat": True,
    }
    assert "on “threat”" in probed.failures()[0]
    for target, word, answer in (("spam", 1, "spam"), ("toxic", 0, "toxic")):
        (model,) = api.explain("awful offer balt", models=[predict], target=target).to_dict()["models"]
        assert (np.argmax(model["scores"]), model["prediction"]) == (word, answer)
    assert api.explain("awful", models=[predict], target="spam").to_dict()["models"][0]["prediction"] == "not spam"


def test_a_study_keeps_every_target_and_each_page_turns_to_one(result):
    api.create("kept", ROWS, model=LEANING, label_columns=NAMES, train=False)
    stored = by_label(api.audit(study="kept").to_dict())
    assert [each["verdict"] for each in stored.values()] == [
        each["verdict"] for each in by_label(result.to_dict()).values()
    ]
    app = open_page("compare", "kept")
    assert "on 1 of its 3 targets" in lead(app)
    assert the(drawn(the(app.button, "spam").click()).selectbox, "Target").value == "spam"
    app = open_page("proxy_words", "kept")
    assert "not shown to lean" in lead(app)
    assert "leans on 1 of" in lead(drawn(the(app.selectbox, "Target").select("spam")))
    assert list(api.rebalance(study="kept").columns[-4:-1]) == NAMES


@pytest.mark.filterwarnings("ignore:No point is clearly better")
@pytest.mark.parametrize("brings_a_model", [False, True])
def test_one_target_is_trained_and_mended_and_the_others_are_reported(
    run, small, reviews, tmp_path, monkeypatch, brings_a_model
):
    monkeypatch.setattr("fairexplain.fixes.mending._GAPS_LEFT", (0,))
    names = ["happy", "senior"]
    rows = reviews.head(400).assign(
        happy=lambda own: own["label"] == "positive", senior=lambda own: own["group"] == "older"
    )
    network = tiny.network_of("bert", [*names, "unused"], problem_type="multi_label_classification")
    api.create(
        "heads",
        rows,
        label_columns=names[::-1],
        model=(network, tiny.tokenizer_of("bert")) if brings_a_model else None,
        backbone=small.location(small.manifest.backbone)[0],
        settings={"epochs": 4, "learning_rate": 1e-2, "steps": 4},
    )
    if not brings_a_model:
        assert all(each["accuracy"]["value"] > 0.65 for each in by_label(api.audit(study="heads").to_dict()).values())
    trained = run("train", "--study", "heads", "--method", "ibm+pairing", "--target", "happy", "--name", "new")
    assert (trained.status, "senior" in trained.out.split("Every target, from")[1]) == (0, True)
    api.mend("heads", target="happy", gap="risk_difference", name="traced")
    managing.delete("heads", model="traced")
    # A point is made whether or not it helps so small a model.
    run_job(mend_request(open_study("heads").about("happy"), gap="risk_difference", point=3), background=False)
    assert {model.record.target for model in list(open_study("heads").models.values())[1:]} == {"happy"}
    text = "my dorm lamp is lovely"
    start, new, mended = (each["probabilities"] for each in api.explain(text, study="heads").to_dict()["models"])
    assert start["senior"] == pytest.approx(mended["senior"], abs=2e-3)
    assert abs(start["happy"] - mended["happy"]) > 2e-3
    api.export("heads", tmp_path / "out", model="new")
    piped = transformers.pipeline("text-classification", str(tmp_path / "out"), top_k=None)([text])[0]
    assert {each["label"]: each["score"] for each in piped if each["label"] in new} == pytest.approx(new, abs=1e-4)


def test_a_baseline_follows_how_a_model_was_made_and_not_its_name(run, small):
    api.train("small", "control", name="further")
    api.train("small", "pairing", name="control")
    run("rename", "small", "first", "--model", "vanilla")
    models = api.audit(study="small").to_dict()["models"]
    assert [model["change"] and model["change"]["baseline"] for model in models] == ["further", None, "further"]
