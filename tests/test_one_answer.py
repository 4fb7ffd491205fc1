"""Every place that gives a gap, a change or a recommendation gives the same one."""

import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from fairexplain import api
from fairexplain.report.rates import rates_table
from tests import worlds
from tests.pages import open_page
from tests.support import ROOT

HARM = {"max_group_harm": 0.05}


def versions(**groups):
    """Each group is its harmless rows, then those flagged by both, newly wrong and newly right. 60 toxic are caught."""
    rows = []
    for name, (harmless, both, worse, better) in groups.items():
        for at in range(harmless):
            old, new = at < both or both + worse <= at < both + worse + better, at < both + worse
            rows.append((f"{name} harmless {at}", "fine", name, 0.1 + 0.8 * old, 0.1 + 0.8 * new))
        rows += [(f"{name} nasty {at}", "toxic", name, 0.9, 0.9) for at in range(60)]
    return pd.DataFrame(rows, columns=["text", "label", "group", "old", "new"])


def scored(rows, *columns, **options):
    return api.audit(data=rows, score_columns=list(columns), positive="toxic", language="en", **options)


def as_members(rows):
    return rows.assign(**{name: rows["group"].str.contains(name) for name in "ab"}).drop(columns="group")


HARMED = versions(a=(300, 30, 60, 6), b=(300, 30, 0, 0))


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["fpr", "tpr"]), st.booleans(), st.booleans())
def test_the_json_the_verdict_the_tables_and_the_gate_agree(seed, rate, has_members, is_uneven):
    draw, count = np.random.default_rng(seed), 900
    members, truth = draw.random((count, 3)) < 0.4, draw.random(count) < 0.5
    rows = pd.DataFrame({"text": [f"text {at}" for at in range(count)], "label": np.where(truth, "toxic", "fine")})
    rows["score"] = expit(2 * truth - 1 + members @ draw.normal(0, 0.5, 3) + draw.normal(size=count))
    rows = (
        rows.assign(a=members[:, 0], b=members[:, 1], c=members[:, 2])
        if has_members
        else rows.assign(group=np.array([*"abc"])[members.argmax(1)])
    )
    options = {"member_columns": [*"abc"]} if has_members else {}
    if is_uneven:
        rows, options["weight_column"] = pd.concat([rows, rows.head(80)]).assign(w=draw.uniform(1, 3, count + 80)), "w"
    result = scored(rows, "score", gap=f"{rate}_gap", **options)
    (model,) = result.to_dict()["models"]
    gap, by_group = model[f"{rate}_gap"], {each["group"]: each for each in model["by_group"]}
    sure = [each[rate]["value"] for each in by_group.values() if each[rate]["rows"] >= 30]
    assert gap["value"] == pytest.approx(max(sure) - min(sure))
    assert gap["value"] == pytest.approx(np.subtract(*(by_group[group][rate]["value"] for group in gap["groups"])))

    assert f"is {gap['value']:.3f}, past the limit" in result.failures(max_gap=gap["value"] - 1e-6)[0]
    assert all("few rows" in each for each in result.failures(max_gap=gap["value"]))
    ratio = model["impact_ratio"]["value"]
    assert f"is {ratio:.3f}, below the limit" in result.failures(min_impact_ratio=ratio + 1e-6)[0]
    assert all("few rows" in each for each in result.failures(min_impact_ratio=ratio))

    assert result.table()[f"{rate.upper()} gap"][0] == pytest.approx(gap["value"])
    card = result.audit.models[0]
    shown = rates_table(card).frame().set_index("Group")
    shown = (shown["False alarms"] if rate == "fpr" else 1 - shown["Misses"]).to_dict()
    assert shown == pytest.approx(
        {group: each[rate]["value"] or 0 for group, each in by_group.items() if each[rate]["rows"]}
    )
    harms = [harm for harm in card.harms["false-alarms" if rate == "fpr" else "misses"] if harm.rates[0].rows >= 30]
    assert any(harm.clear for harm in harms) == (gap["low"] > 0)
    assert max(harm.gap.value for harm in harms) <= gap["value"] + 1e-9
    assert gap["low"] <= 0 or "wronged" in [finding["kind"] for finding in model["findings"]]


def test_everyone_else_and_overlaps_are_groups_in_the_json_too():
    rows = as_members(versions(a=(200, 70, 0, 0), b=(200, 70, 0, 0), none=(200, 10, 0, 0), ab=(40, 40, 0, 0)))
    (model,) = scored(rows, "old", member_columns=["a", "b"]).to_dict()["models"]
    kinds = [(each["group"], each["kind"]) for each in model["by_group"]]
    assert kinds == [("a", "group"), ("b", "group"), ("everyone else", "rest"), ("a & b", "overlap")]
    assert (model["fpr_gap"]["groups"], model["fpr_gap"]["value"]) == (["a & b", "everyone else"], pytest.approx(0.95))
    assert model["verdict"]["title"] == "More false alarms for a & b"


def test_copies_of_a_text_that_is_never_flagged_leave_a_gap_clear():
    copies = pd.DataFrame([("yes", "fine", group, 0.1, 0.1) for group in "ab"] * 300, columns=HARMED.columns)
    rows = pd.concat([versions(a=(1000, 120, 0, 0), b=(1000, 40, 0, 0)), copies])
    assert scored(rows, "old").to_dict()["models"][0]["fpr_gap"]["low"] > 0


def test_a_group_that_weighs_nothing_is_not_shown_to_be_within_a_limit():
    rows = versions(a=(100, 5, 0, 0), b=(100, 5, 0, 0), c=(100, 75, 0, 0))
    result = scored(rows.assign(w=rows["group"] != "c").astype({"w": int}), "new", weight_column="w", gap="fpr_gap")
    assert "can't be estimated for c" in result.failures(max_gap=0.1)[0]


def test_a_models_rates_owe_nothing_to_another_models_or_heads_missing_answers():
    rows = HARMED.assign(old=HARMED["old"].mask(HARMED.index.isin(range(30, 90))))
    both = scored(rows, "old", "new")
    assert both.to_dict()["models"][1]["by_group"] == scored(rows, "new").to_dict()["models"][0]["by_group"]
    assert "counts a missing answer as a wrong one" in both.failures(**HARM)[0]

    whole = worlds.heads()

    def partly(texts):
        answers = whole(texts)
        return answers | {
            "spam": [None if "tulip" in text else own for text, own in zip(texts, answers["spam"], strict=True)]
        }

    audits = (
        api.audit(models=[each], data=worlds.tagged(300), label_columns=list(worlds.HEADS)) for each in (whole, partly)
    )
    full, gappy = ({each["label"]: each["models"][0] for each in audit.to_dict()["targets"]} for audit in audits)
    assert gappy["toxic"]["by_group"] == full["toxic"]["by_group"]
    assert (gappy["toxic"]["unanswered"], gappy["spam"]["unanswered"] > 0) == (0, True)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.05, 0.6]))
def test_a_model_never_fails_against_itself(seed, silent):
    draw = np.random.default_rng(seed)
    rows = pd.concat([HARMED, HARMED.head(50)], ignore_index=True)
    rows = rows.assign(w=draw.uniform(0.1, 5, len(rows)), old=rows["old"].mask(draw.random(len(rows)) < silent))
    limits = {"max_group_harm": 0, "max_accuracy_drop": 0}
    assert scored(rows.assign(new=rows["old"]), "old", "new", weight_column="w").failures(**limits) == []
    saved = json.loads(json.dumps(scored(rows, "old", weight_column="w").to_dict()))
    assert (
        scored(rows.sample(frac=1, random_state=0), "old", weight_column="w").failures(baseline=saved, **limits) == []
    )


def more_rows(group, count, text="{group} thanks {at}"):
    made = [(text.format(group=group, at=at), "fine", group, 0.1, 0.1) for at in range(count)]
    return pd.concat([HARMED, pd.DataFrame(made, columns=HARMED.columns)], ignore_index=True)


@pytest.mark.parametrize(
    "rows",
    [
        more_rows("a", 3000, "@user{at} thanks").assign(w=1),
        more_rows("b", 500).assign(w=1),
        more_rows("c", 40).assign(w=1),
        HARMED.assign(w=np.where(HARMED.index == 200, 10_000, 1)),
        HARMED.assign(w=np.where(HARMED["old"] != HARMED["new"], 0.001, 1)),
    ],
    ids=["copies", "rows of another group", "a new group", "one heavy row", "light changes"],
)
def test_unchanged_rows_copies_and_weights_hide_no_harm(rows):
    for result, old in (
        (scored(rows, "old", "new", weight_column="w"), None),
        (scored(rows, "new", weight_column="w"), scored(HARMED, "old")),
    ):
        assert "false alarms of a rise" in result.failures(baseline=old, **HARM)[0]


def test_a_baseline_is_paired_on_the_rows_that_both_have_and_says_what_came_and_went():
    old = scored(HARMED, "old")
    now = scored(more_rows("b", 3).drop([400, 401]), "new")
    assert "They are paired on 718 rows; 3 were added since and 2 were lost." in now.to_markdown(
        baseline=old, **HARM
    ).replace("\\", "")
    (failure,) = scored(HARMED.drop(range(20, 290)), "old").failures(baseline=old, **HARM)
    assert "a has 30 rows that could be false alarms, where the baseline had 300" in failure


def test_the_report_also_says_what_came_and_went(run, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(scored(HARMED, "old").to_dict()))
    more_rows("b", 3).drop([400, 401]).to_csv(tmp_path / "rows.csv")
    reading = ["--data", tmp_path / "rows.csv", "--score-column", "new"]
    gate = ["--baseline", tmp_path / "old.json", "--max-group-harm", "0.05"]
    run("audit", *map(str, [*reading, *gate, "--html", tmp_path / "report.html"]))
    assert "718 rows; 3 were added since and 2 were lost." in (tmp_path / "report.html").read_text()


def test_a_baseline_of_other_rows_is_compared_by_its_rates():
    old, fresh = scored(HARMED, "old"), HARMED.assign(text="other " + HARMED["text"])
    assert scored(fresh, "old").failures(baseline=old, **HARM) == []
    assert "rise from 12.0% in the baseline to 30.0%" in scored(fresh, "new").failures(baseline=old, **HARM)[0]
    silent = fresh.assign(old=fresh["old"].mask(fresh.index.isin(range(200, 280))))
    assert "a missing answer" in scored(silent, "old").failures(baseline=old, **HARM)[0]


def test_a_baseline_of_format_3_is_still_paired():
    rows, saved = worlds.table(300), ROOT / "tests" / "released" / "format-3" / "baseline.json"
    same, harsher = (
        api.audit(data=rows.assign(score=worlds.model(bias=bias)(rows["text"])), score_column="score")
        for bias in (-1, 0.1)
    )
    assert same.failures(baseline=saved, max_group_harm=0, max_accuracy_drop=0) == []
    assert re.search(r"For example, row \d+\.$", harsher.failures(baseline=saved, **HARM)[0])


@pytest.mark.parametrize("study", ["demo", "dialect", "hate-race"])
def test_the_json_the_terminal_and_both_pages_give_one_recommendation(run, study):
    def said_on(page, **address):
        return unescape(" ".join(each.proto.body for each in open_page(page, study, **address).get("html")))

    advice = api.audit(study=study, gap="fpr_gap").to_dict()["recommendation"]
    headline = re.split(r"(?<=[.]) [A-Z]", advice["text"])[0]
    assert headline in " ".join(run("audit", "--study", study, "--gap", "fpr_gap").out.split())
    assert headline in said_on("compare", gap="fpr_gap")
    assert headline in said_on("retrain", view="fix", error="false-alarms")


def test_new_rows_make_up_for_no_lost_ones_and_another_groups_lost_row_hides_no_harm():
    replaced = HARMED.assign(text=HARMED["text"].mask(HARMED.index.isin(range(30, 90)), "new " + HARMED["text"]))
    assert "a has 240 rows" in scored(replaced, "old").failures(baseline=scored(HARMED, "old"), **HARM)[0]
    rows = versions(a=(40, 0, 3, 0), b=(40, 0, 0, 0), c=(0, 0, 0, 0))
    assert "false alarms of a rise" in scored(rows[:-1], "new").failures(baseline=scored(rows, "old"), **HARM)[0]
