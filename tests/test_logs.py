"""Logs: rates over time and across releases, no labels, and large tables."""

import io
import json
import random
import shlex

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_logs import simulated_log
from fairexplain import api
from fairexplain.api.tables import open_log
from fairexplain.audit import account_rows, intervals
from fairexplain.audit.drift import lasting_movements
from fairexplain.cues import census, search
from fairexplain.progress import Progress
from tests import worlds
from tests.pages import lead, open_page, words


def audited(log, **options):
    return api.audit(data=log, score_column="score", **options)


def dated(log, **options):
    return audited(log, time_column="at", **options).to_dict()


def by_group(part):
    return {each["group"]: each for each in part["by_group"]}


@pytest.fixture(scope="module")
def jumping():
    return simulated_log(1, lambda week: 0.25 * (week >= 5), weeks=8, rows=600)


def test_each_period_has_the_figures_of_an_audit_of_its_rows(jumping):
    log = jumping.assign(weight=np.arange(len(jumping)) % 3 + 1, score=jumping["score"].where(jumping.index % 50 > 0))
    found = dated(log.sample(frac=1, random_state=0), weight_column="weight")
    assert [each["start"] for each in found["periods"]] == list(
        pd.date_range("2026-01-05", periods=8, freq="7D").strftime("%Y-%m-%d")
    )
    alone = audited(log[1200:1800], weight_column="weight").to_dict()["models"][0]
    for group, figures in by_group(alone).items():
        for name, figure in figures.items():
            assert by_group(found["periods"][2])[group][name] == pytest.approx(figure), name


def test_the_span_chooses_the_period_unless_it_is_given(jumping):
    assert dated(jumping[:1200])["period"] == "day"
    months = dated(jumping, period="month")["periods"]
    assert {each["start"]: each["rows"] for each in months} == {
        f"2026-0{month}-01": count for month, count in jumping["at"].dt.month.value_counts().items()
    }


def test_a_jump_is_named_with_its_week(jumping):
    (drift,) = dated(jumping)["drift"]
    assert (drift["group"], drift["rate"], drift["since"], drift["shape"]) == ("a", "fpr", "2026-02-09", "jump")
    assert drift["change"]["low"] < 0.25 < drift["change"]["high"]
    assert "False alarms for a jumped" in drift["text"]


def test_a_slow_rise_in_misses_is_a_fall_in_the_tpr():
    (drift,) = dated(simulated_log(2, misses=lambda week: week / 20, rows=800))["drift"]
    assert (drift["group"], drift["rate"], drift["shape"]) == ("a", "tpr", "slow")
    assert drift["change"]["low"] < -0.55 < drift["change"]["high"]
    assert drift["text"].startswith("Misses for a rose gradually")


def test_one_bad_week_is_a_spike_and_no_drift():
    found = dated(simulated_log(3, lambda week: 0.4 * (week == 6), rows=500))
    assert found["drift"] == []
    assert [(each["group"], each["since"]) for each in found["spikes"]] == [("a", "2026-02-16")]


@pytest.mark.parametrize(("rows", "rate"), [(500, 0.1), (40, 0.02)])
def test_a_steady_rate_keeps_to_its_level(rows, rate):
    counts = np.random.default_rng(0).binomial(rows, rate, (1000, 12))
    runs = ([intervals.share(count / rows, rows) for count in own] for own in counts)
    moved = lasting_movements(list(runs), np.arange(12.0), may_wobble=False)
    assert np.mean([bool(each and each.chance < 0.02) for each in moved]) <= 0.025


def test_rates_that_wobble_from_week_to_week_are_no_drift():
    draw = np.random.default_rng(0)
    counts = draw.binomial(5000, 0.1 + draw.normal(0, 0.01, (300, 12)))
    runs = [[intervals.share(count / 5000, 5000) for count in own] for own in counts]
    assert np.mean([each.chance < 0.02 for each in lasting_movements(runs, np.arange(12.0), may_wobble=True)]) <= 0.04


def test_a_burst_of_copies_is_no_drift():
    log = simulated_log(4, rows=400)
    spam = log[(log["group"] == "a") & (log["label"] == 0) & (log["score"] > 0.5)].tail(1)
    assert dated(pd.concat([log, *[spam] * 200]))["drift"] == []


def test_the_terminal_the_report_and_a_study_show_it(jumping, run, tmp_path):
    jumping.to_csv(path := tmp_path / "log.csv", index=False, date_format="%d/%m/%Y %H:%M")
    given = ("--data", path, "--score-column", "score", "--time-column", "at")
    said = "in the week of 9 Feb 2026"
    assert said in " ".join(run("audit", *given, "--html", tmp_path / "log.html").out.split())
    assert said in (tmp_path / "log.html").read_text(encoding="utf-8")
    assert run("create", "made", *given).status == 0
    api.export("made", tmp_path / "made.zip")
    api.import_study(tmp_path / "made.zip", "log")
    assert (
        json.loads(run("audit", "--study", "log", "--period", "week", "--json").out)["drift"][0]["since"]
        == "2026-02-09"
    )


def test_a_period_needs_dates(jumping):
    with pytest.raises(api.FairexplainError, match="--period would do nothing"):
        audited(jumping, period="week")
    with pytest.raises(api.FairexplainError, match="not a period"):
        dated(jumping, period="fortnight")


@pytest.fixture(scope="module")
def five_releases():
    """Group a's false alarms double while its misses rise to match, so its share of flags stays as it is."""
    changes = [(lambda _, step=step: 0.025 * step, lambda _, step=step: 0.025 * step) for step in range(5)]
    logs = [simulated_log(5, *each, weeks=1, rows=4000, positive=0.5) for each in changes]
    return logs[0].assign(**{f"v{at}": log["score"] for at, log in enumerate(logs, 1)})


def test_releases_lead_with_errors_that_the_risk_difference_hides(five_releases, run, tmp_path):
    names = [f"v{at}" for at in range(1, 6)]
    together = api.audit(data=five_releases, score_columns=names).to_dict()
    assert all(abs(each["risk_difference"]["value"]) < 0.06 for each in together["models"])
    assert {(each["group"], each["rate"]) for each in together["across_releases"]["drift"]} == {
        ("a", "fpr"),
        ("a", "tpr"),
    }
    for name, model in zip(names, together["models"], strict=True):
        (tmp_path / f"{name}.json").write_text(json.dumps({**together, "targets": [], "models": [model]}))
    files = [tmp_path / f"{name}.json" for name in names]
    assert api.releases(files).to_dict() == together["across_releases"]
    assert "for a rose gradually" in run("releases", *files, "--html", tmp_path / "all.html").out
    assert "False alarms, as numbers" in (tmp_path / "all.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("content", ["[]", "{}", '{"positive": "1", "rows": 1, "models": [{}]}', "not json"])
def test_what_is_no_audit_is_refused(content, tmp_path):
    (tmp_path / "v1.json").write_text(content)
    with pytest.raises(api.FairexplainError, match=r"v1 (is not an audit|can't be read)"):
        api.releases([tmp_path / "v1.json"] * 2)


@pytest.fixture(scope="module")
def unlabelled(jumping):
    return jumping.drop(columns="label")


def test_with_no_labels_there_are_flag_rates_and_no_errors(unlabelled):
    result = audited(unlabelled, time_column="at")
    found, rates = result.to_dict(), (unlabelled["score"] >= 0.5).groupby(unlabelled["group"]).mean()
    (model,) = found["models"]
    for group, figures in by_group(model).items():
        assert figures["positive_rate"]["value"] == pytest.approx(rates[group])
        assert figures["impact_ratio"]["value"] == pytest.approx(rates[group] / rates.max())
        assert {figures[name]["value"] for name in ("fpr", "tpr", "accuracy", "precision", "auc", "calibration")} == {
            None
        }
    assert model["accuracy"]["value"] is found["labels_gap"]["value"] is None
    assert [(each["group"], each["rate"]) for each in found["drift"]] == [("a", "positive_rate")]
    assert "can't show who is wronged" in model["verdict"]["text"]
    assert "who is wronged" in result.to_html()
    assert "Impact ratio" in result.to_markdown()
    assert "nan" not in result.to_model_card()


def test_a_model_or_its_past_labels_need_no_labels_either(unlabelled):
    rows, model = worlds.table(300).drop(columns="label"), worlds.model({"tulip": 3})
    said = np.where(model(rows["text"].tolist()) >= 0.5, "toxic", "ok")
    expected = pd.Series(said == "toxic").groupby(rows["group"]).mean().to_dict()
    for options in ({"models": [model]}, {"prediction_column": "label", "data": rows.assign(label=said)}):
        (found,) = api.audit(**{"data": rows} | options).to_dict()["models"]
        assert {name: each["positive_rate"]["value"] for name, each in by_group(found).items()} == pytest.approx(
            expected
        )
        assert found["verdict"]["reliance"] == "not_tested"
    assert (
        api.audit(study="demo", models=["vanilla"], data=rows.head(20), parts=api.auditing.Part.NONE).to_dict()[
            "labelled"
        ]
        is False
    )


@pytest.mark.parametrize(
    "limit", [{"max_group_harm": 0.5}, {"min_accuracy": 0}, {"max_accuracy_drop": 0.5}, {"fail_on_reliance": True}]
)
def test_a_gate_that_needs_labels_fails_without_them(unlabelled, limit):
    result = api.audit(data=unlabelled.assign(new=unlabelled["score"]), score_columns=["score", "new"])
    assert ("can't be ruled out" if "fail_on_reliance" in limit else "no labels") in result.failures(**limit)[0]
    assert result.failures(min_impact_ratio=0.5) == []


def test_what_needs_labels_says_so(unlabelled):
    with pytest.raises(api.FairexplainError, match="no 'label' column"):
        api.why(data=unlabelled, score_column="score")
    with pytest.raises(api.FairexplainError, match="no labels"):
        api.create("trained", unlabelled)
    with pytest.raises(api.FairexplainError, match="needs labels"):
        audited(unlabelled, gap="fpr_gap")
    api.create("log", unlabelled.head(200), score_column="score")
    for refused in (lambda: api.rebalance(study="log"), lambda: api.judge("log", add=["comment"])):
        with pytest.raises(api.FairexplainError, match="log has no labels"):
            refused()
    warnings = audited(unlabelled.assign(toxic=1)).to_dict()["warnings"]
    assert "If 'toxic' holds labels" in warnings[0]


def test_a_sample_once_labelled_gives_the_logs_rates(jumping, unlabelled, run, tmp_path):
    log = unlabelled.assign(group=unlabelled["group"].where(unlabelled.index % 40 > 0, "rare"))
    log.to_csv(path := tmp_path / "log.csv", index=False)
    command = ("audit", "--data", path, "--score-column", "score", "--to-label", tmp_path / "next.csv")
    assert "--with-texts" in run(*command).err
    told = run(*command, "--with-texts", "--sample-size", 800).err.splitlines()[-1]
    sample = pd.read_csv(tmp_path / "next.csv")
    assert len(sample) == 800
    assert (sample["group"] == "rare").sum() == 120
    assert sample.groupby("group")["weight"].sum().to_dict() == pytest.approx(log["group"].value_counts().to_dict())
    assert "already exists" in run(*command, "--with-texts").err
    sample.assign(label=sample["text"].map(jumping.set_index("text")["label"])).to_csv(
        tmp_path / "next.csv", index=False
    )
    found = by_group(json.loads(run(*shlex.split(told)[1:], "--json").out)["models"][0])
    for group, truth in by_group(audited(log.assign(label=jumping["label"])).to_dict()["models"][0]).items():
        assert found[group]["positive_rate"]["value"] == pytest.approx(truth["positive_rate"]["value"])
        assert found[group]["fpr"]["low"] <= truth["fpr"]["value"] <= found[group]["fpr"]["high"]


def test_a_sample_keeps_rows_of_several_groups_and_of_none():
    rows = pd.DataFrame({"text": list("abcdef"), "x": [1, 1, 0, 0, 1, ""], "y z": [1, 0, 1, 0, 0, ""], "score": 0.7})
    sample = audited(rows, member_columns=["x", "y z"]).to_label()
    again = audited(pd.read_csv(io.StringIO(sample.to_csv())))
    assert {name: each["rows"] for name, each in by_group(again.to_dict()["models"][0]).items()} == {
        "x": 3,
        "y z": 2,
        "everyone else": 1,
    }


def test_cues_come_from_a_bounded_sample_and_rates_from_every_row(monkeypatch):
    monkeypatch.setattr(census, "MOST_TEXTS", 900)
    rows = worlds.table(3000).assign(score=0.7)
    result, shuffled = (audited(each).to_dict() for each in (rows, rows.sample(frac=1, random_state=0)))
    assert result["rows"] == sum(result["group_sizes"].values()) == 3000
    assert any("of the 3,000 texts" in each for each in result["warnings"])
    words = {each["word"]: each["count"] for each in result["models"][0]["proxy_words"]}
    assert 0 < words["tulip"] < rows["text"].str.contains("tulip").sum() / 2
    assert words == {each["word"]: each["count"] for each in shuffled["models"][0]["proxy_words"]}


def test_an_account_of_a_large_log_rests_on_a_sample(monkeypatch):
    rows, model = worlds.table(4000), worlds.model({"tulip": 4}, bias=-1)
    whole = api.why(model, rows, error="false-alarms").to_dict()
    monkeypatch.setattr(account_rows, "MOST_ROWS", 500)
    sampled = api.why(model, rows, error="false-alarms").to_dict()
    assert sampled["sampled"]
    assert sampled["gap"] == whole["gap"]
    assert sampled["causes"][0] == whole["causes"][0] == "tulip"
    points = sampled["words"][0]["points"]
    assert points["low"] < whole["words"][0]["points"]["value"] < points["high"]
    assert 0 < sum(each["examined"] for each in sampled["errors"]) < 0.7 * len(whole["errors"])


def test_a_repeated_passage_is_one_witness():
    draw, vocabulary = random.Random(0), [f"{a}{b}{c}" for a in "bcdfgklmnp" for b in "aeiou" for c in "rstvxz"]
    own = {
        group: [" ".join(draw.choices(vocabulary, k=15)) + " tulip" * (group == "a") for _ in range(100)]
        for group in "ab"
    }
    rows = [
        (". ".join(draw.sample(own[group], 2)) + f" {draw.choice(vocabulary)}", at % 2, group)
        for at in range(1000)
        for group in "ab"
    ]
    table = open_log(pd.DataFrame(rows, columns=["text", "label", "group"]), language="en")
    cues = [each.term for each in search.make_suite(table.rows, table.attributes, table.language).cues]
    assert "tulip" in cues
    assert len(cues) < 30


def test_progress_moves_from_the_reading_to_the_rates(jumping):
    seen = []
    audited(jumping, progress=Progress(lambda stage, fraction, _: seen.append((stage, fraction))))
    stages, fractions = zip(*seen, strict=True)
    assert stages[0] == "Reading the table"
    assert stages[-1] == "Rating the groups"
    assert min(np.diff(fractions)) >= 0
    assert max(np.diff(fractions)) < 0.3


def test_compare_shows_drift_and_a_log_with_no_labels(jumping, unlabelled):
    for name, log in {"labelled": jumping, "unlabelled": unlabelled}.items():
        api.create(name, log[::2], score_column="score", time_column="at")
        page = open_page("compare", name)
        assert any("in the week of 9 Feb 2026" in each.proto.body for each in page.get("html"))
    assert "an impact ratio of" in lead(page)
    assert "--weight-column weight" in page.code[0].value
    assert "no labels" in words(open_page("why", "unlabelled").error)
    for other in ("explain", "curves", "retrain", "proxy_words", "manage"):
        open_page(other, "unlabelled")
