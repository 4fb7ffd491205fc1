"""What docs/gate.md promises, and two versions on the same rows."""

import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import precision_score

from fairexplain import api
from fairexplain.audit import intervals
from fairexplain.audit.audits import assemble
from fairexplain.audit.gate import Gate
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured
from fairexplain.audit.targets import targets_of
from fairexplain.cues.suite import Suite
from fairexplain.data.groups import one_attribute
from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError
from tests import worlds


def rows_of(sizes):
    groups = np.repeat(list(sizes), list(sizes.values()))
    return pd.DataFrame({"group": groups, "label": np.where(np.arange(len(groups)) % 2, "1", "0")})


def answers(rows, seed, wrong=0.2):
    """Each is wrong by chance, with a chance for each row or one for all."""
    return (rows["label"] == "1").to_numpy() ^ (np.random.default_rng(seed).random(len(rows)) < wrong)


def audit_of(rows, *versions):
    (target,) = targets_of(rows, Labelling.of(["0", "1"], "1"), one_attribute(sorted(set(rows["group"]))))
    shares = (pd.DataFrame({"0": 0.9 - 0.8 * each, "1": 0.1 + 0.8 * each}, rows.index) for each in versions)
    models = [Measured(f"v{at}", Responses.of_classes(each)) for at, each in enumerate(shares)]
    return assemble([target], Suite(), models, "fpr_gap")


def fails(audit, **limits):
    return any(each.model is audit.models[-1] for each in Gate(**limits).breaches(audit))


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([12, 58, 200]), st.floats(0.05, 1), st.booleans())
def test_making_a_groups_answers_worse_never_turns_a_fail_into_a_pass(seed, size, share, silently):
    rows = rows_of({"a": size, "b": 200, "c": 200})
    old, new = answers(rows, seed, 0.1), 1.0 * answers(rows, seed + 1, np.where(rows["group"] == "a", 0.5, 0.15))
    spoilt = (rows["group"] == "a") & (np.random.default_rng(seed).random(len(rows)) < share)
    worse = np.where(spoilt, np.nan if silently else rows["label"] == "0", new)
    for limits in ({"max_gap": 0.15}, {"max_group_harm": 0.05}, {"min_accuracy": 0.8}):
        assert fails(audit_of(rows, old, worse), **limits) >= fails(audit_of(rows, old, new), **limits), limits


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_the_order_of_rows_and_the_names_of_groups_change_nothing(seed):
    rows = rows_of({"a": 40, "b": 100, "c": 100})
    versions, order = (
        [answers(rows, seed + at, 0.1 + 0.1 * at) for at in (0, 1)],
        np.random.default_rng(seed).permutation(240),
    )
    moved = rows.iloc[order].reset_index(drop=True).replace({"a": "z"})
    for limits in ({"max_gap": 0.1}, {"max_group_harm": 0.05}, {"min_impact_ratio": 0.85}):
        assert fails(audit_of(rows, *versions), **limits) == fails(
            audit_of(moved, *(v[order] for v in versions)), **limits
        )


@pytest.mark.parametrize("scale", [0.02, 3])
def test_the_scale_of_logits_changes_nothing(scale):
    for weights, count in ((worlds.LEANING, 1), ({}, 0)):
        result = api.audit(models=[worlds.model(weights, scale=scale)], data=worlds.table(500))
        assert len(result.failures(fail_on_reliance=True)) == count


def test_a_harm_of_15_points_fails_and_an_equal_model_passes():
    """The hardest case: 500 rows a group, half of them harmless, and two versions that err independently."""
    rows, runs = rows_of({"a": 500, "b": 500}), range(0, 400, 2)
    harmed = np.where((rows["group"] == "a") & (rows["label"] == "0"), 0.25, 0.1)
    failed = [
        np.mean(
            [
                fails(audit_of(rows, answers(rows, at, 0.1), answers(rows, at + 1, wrong)), max_group_harm=0.05)
                for at in runs
            ]
        )
        for wrong in (harmed, 0.1)
    ]
    assert failed[0] >= 0.95
    assert failed[1] <= 0.05


@pytest.mark.parametrize("noise", [0.1, 0.3, 1])
def test_equal_versions_with_five_groups_of_70_rows_fail_at_most_one_time_in_ten(noise):
    rows, failed = rows_of(dict.fromkeys("abcde", 70)), []
    for seed in range(100):
        draw = np.random.default_rng(seed)
        signal = np.where(rows["label"] == "1", 1, -1) + draw.normal(size=350)
        failed.append(
            fails(audit_of(rows, *(signal + draw.normal(0, noise, 350) > 0 for _ in "ab")), max_group_harm=0.05)
        )
    assert np.mean(failed) <= 0.1


def scored(rows, **scores):
    return api.audit(data=texts_for(rows, **scores), score_columns=list(scores), gap="fpr_gap")


def test_two_groups_that_are_both_wronged_fail_against_everyone_else():
    rows = rows_of({"a": 100, "b": 100, "": 400})
    table = rows.assign(text=[f"text {at}" for at in rows.index], a=rows["group"] == "a", b=rows["group"] == "b")
    table["score"] = 1.0 * answers(rows, 0, np.where((rows["group"] != "") & (rows["label"] == "0"), 0.7, 0))
    result = api.audit(data=table.drop(columns="group"), member_columns=["a", "b"], score_column="score", gap="fpr_gap")
    assert "minus everyone else" in result.failures(max_gap=0.2)[0]
    with pytest.raises(FairexplainError, match=r"write 5% as 0\.05"):
        result.failures(max_gap=5)


def test_a_saved_audit_is_paired_in_any_order_and_the_summary_quotes_no_text():
    rows = rows_of({"a": 600, "b": 600})
    old = answers(rows, 0)
    new = old | ((rows["group"] == "a") & (rows["label"] == "0") & (rows.index % 20 == 0)).to_numpy()
    both = scored(rows, old=1.0 * old, new=1.0 * new)
    (shift,) = (each for each in both.to_dict()["models"][1]["change"]["by_group"] if each["newly_wrong"])
    assert (shift["group"], shift["error"], shift["newly_wrong"]) == (
        "a",
        "false-alarms",
        list(np.flatnonzero(new & ~old)),
    )
    table = rows.assign(text=[f"text {at}" for at in rows.index], score=1.0 * new).sample(frac=1, random_state=0)
    later, saved = api.audit(data=table, score_column="score"), scored(rows, score=1.0 * old).to_dict()
    assert "false alarms of a rise from" in later.failures(baseline=saved, max_group_harm=0.05)[0]
    assert later.failures(baseline=saved, max_group_harm=0.1) == []
    summary = later.to_markdown(baseline=saved, max_group_harm=0.05)
    assert summary.startswith("## Fairness of score: failed")
    assert "text 2" not in summary.replace(" texts", "")


def texts_for(rows, **columns):
    return rows.assign(text=[f"text {at}" for at in rows.index], **columns)


def test_rows_that_the_calls_did_not_reach_fail_every_limit_on_rates():
    result = api.audit(models=[worlds.model({})], data=worlds.table(500), max_calls=300)
    assert "rows were asked about" in result.failures(min_accuracy=0)[0]


def test_what_the_baseline_had_and_the_audit_lacks_fails():
    rows = rows_of({"a": 200, "b": 200})
    table = texts_for(
        rows, score=1.0 * answers(rows, 0), side=rows.index % 4 < 2, c=rows.index < 100, d=rows.index > 300
    )
    for groups in ({"group_column": ["group", "side"]}, {"member_columns": ["c", "d"]}):
        same = api.audit(data=table, score_column="score", **groups)
        assert same.failures(baseline=same, max_group_harm=0) == []

    held = {"baseline": api.audit(data=table, score_column="score"), "max_group_harm": 0.05}
    blanked = api.audit(data=table.assign(group=table["group"].mask(table.index < 24, "")), score_column="score")
    assert "a has 88 rows that could be false alarms, where the baseline had 100" in blanked.failures(**held)[0]
    other_label = api.audit(data=table, score_column="score", positive="0")
    assert other_label.failures(**held) == ["score: The baseline has nothing about “0”."]

    table = table.assign(toxic=table["label"], spam=table["label"], toxic_p=table["score"], spam_p=table["score"])
    both = {"data": table, "label_columns": ["toxic", "spam"], "score_columns": ["toxic_p", "spam_p"]}
    held["baseline"] = api.audit(**both)
    assert "has “spam”" in api.audit(data=table, label_column="toxic", score_column="toxic_p").failures(**held)[0]
    assert api.audit(**both, target="toxic").failures(**held) == []


def harmless(count, name, old=0.1, new=0.1, *, weight=1.0, copies=False):
    """Rows of group a."""
    texts = [f"{name} {0 if copies else at}" for at in range(count)]
    return pd.DataFrame({"text": texts, "label": "0", "group": "a", "old": old, "new": new, "weight": weight})


def since_baseline(*parts, **limits):
    """Texts named "lost" are only in the baseline's table, and those named "added" only in the new one."""
    others = texts_for(rows_of({"b": 200})).assign(weight=1.0)
    others = others.assign(old=others["label"].astype(float), new=others["label"].astype(float))
    rows = pd.concat([others, *parts], ignore_index=True)

    def audited(version, absent):
        own = rows[~rows["text"].str.startswith(absent)].sample(frac=1, random_state=len(absent))
        return api.audit(data=own.assign(score=own[version]), score_column="score", weight_column="weight")

    old, new = audited("old", "added"), audited("new", "lost")
    baseline = json.loads(json.dumps(old.to_dict()))
    assert old.failures(baseline=baseline, **dict.fromkeys(limits, 0)) == []
    return " ".join(new.failures(baseline=baseline, **limits))


PADDING = {
    "nothing": harmless(1, "one"),
    "copies": harmless(4000, "copy", copies=True),
    "weight": harmless(1, "heavy", weight=5000),
    "silence": harmless(40, "silent", old=np.nan, new=np.nan),
    "added rows": harmless(700, "added"),
    "added copies": harmless(700, "added", copies=True),
}


@pytest.mark.parametrize("limit", [{"max_group_harm": 0.05}, {"max_accuracy_drop": 0.01}], ids=str)
@pytest.mark.parametrize("padding", PADDING)
def test_no_padding_hides_new_errors_or_the_loss_of_their_rows(padding, limit):
    kept = harmless(70, "kept"), PADDING[padding]
    assert since_baseline(*kept, harmless(30, "same"), **limit) == ""
    assert "past the limit" in since_baseline(*kept, harmless(30, "harmed", new=0.9), **limit)
    assert "can't be seen" in since_baseline(*kept, harmless(30, "lost"), **limit)


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ([harmless(70, "kept"), harmless(40, "silent", old=np.nan), harmless(30, "lost")], "has 110 rows"),
        ([harmless(290, "kept"), harmless(10, "lost", weight=20)], "41% of their weight"),
        ([harmless(45, "lost"), harmless(15, "kept"), harmless(20, "harmed", new=0.9), PADDING["added rows"]], "57.1%"),
        (
            [harmless(100, "lost"), harmless(70, "added"), harmless(30, "added too", new=0.9), PADDING["added copies"]],
            "each text once",
        ),
        ([harmless(100, "lost"), harmless(60, "added", copies=True)], "1 distinct text that"),
        (
            [harmless(60, "kept"), harmless(40, "twin", new=0.9, weight=10), harmless(40, "twin", old=0.9)],
            "from 8.0% in the baseline to 80.0%",
        ),
    ],
    ids=[
        "old silence",
        "heavy rows lost",
        "paired in a fresh sample",
        "copies in a fresh sample",
        "one text",
        "weighted copies",
    ],
)
def test_a_baseline_knows_its_rows_weights_and_texts(parts, reason):
    assert reason in since_baseline(*parts, max_group_harm=0.05)


def test_a_fresh_sample_of_like_size_passes():
    assert since_baseline(harmless(400, "lost"), harmless(300, "added"), max_group_harm=0, max_accuracy_drop=0) == ""


def test_a_drop_in_accuracy_is_from_the_first_of_two_versions():
    rows = rows_of({"a": 200, "b": 200})
    result = scored(rows, old=1.0 * answers(rows, 0, 0.1), new=1.0 * answers(rows, 0, 0.3))
    (failure,) = result.failures(max_accuracy_drop=0.05)
    assert failure.startswith("new: Accuracy")
    assert result.failures(max_accuracy_drop=0.3) == []


def test_the_verdict_leads_with_the_wider_harm_and_reversed_scores_are_questioned():
    rows = rows_of({"a": 400, "b": 400})
    wrong = np.where(rows["group"] == "b", 0.02, np.where(rows["label"] == "1", 0.7, 0.2))
    table = texts_for(rows, score=1.0 * answers(rows, 0, wrong))
    plain, turned = (
        api.audit(data=table.assign(score=each), score_column="score").to_dict()
        for each in (table["score"], 1 - table["score"])
    )
    assert plain["models"][0]["verdict"]["title"] == "More misses for a"
    assert ["other label" in " ".join(each["warnings"]) for each in (plain, turned)] == [False, True]


def test_weighted_rates_precision_and_ratios_are_fairlearns():
    rows, draw = rows_of({"a": 300, "b": 200, "c": 100}), np.random.default_rng(0)
    truth, weight = (rows["label"] == "1").to_numpy(), draw.exponential(size=len(rows))
    score = expit(draw.normal(2 * truth - 1 + 0.8 * (rows["group"] == "b")))
    table = rows.assign(text=[f"text {at}" for at in rows.index], score=score, w=weight)
    (ours,) = api.audit(data=table, score_column="score", weight_column="w").to_dict()["models"]
    rates = {
        "tpr": metrics.true_positive_rate,
        "fpr": metrics.false_positive_rate,
        "positive_rate": metrics.selection_rate,
        "precision": precision_score,
    }
    given = {"y_true": truth, "y_pred": score >= 0.5, "sensitive_features": rows["group"]}
    theirs = metrics.MetricFrame(
        metrics=rates, sample_params={name: {"sample_weight": weight} for name in rates}, **given
    )
    for group in ours["by_group"]:
        own = (rows["group"] == group["group"]).to_numpy()
        assert {name: group[name]["value"] for name in rates} == pytest.approx(
            theirs.by_group.loc[group["group"]].to_dict()
        )
        assert group["calibration"]["value"] == pytest.approx(np.average((score - truth)[own], weights=weight[own]))
    assert ours["impact_ratio"]["value"] == pytest.approx(
        metrics.demographic_parity_ratio(**given, sample_weight=weight)
    )


@pytest.mark.parametrize(("true", "apart"), [(0.98, 2.9044), (0.8, 1.1902)])
def test_the_interval_of_an_auc_covers_it_with_30_positives(true, apart):
    draw, weights = np.random.default_rng(0), [np.ones(30), np.ones(300)]
    found = [intervals.auc(draw.normal(apart, size=30), draw.normal(size=300), weights, [30, 300]) for _ in range(1000)]
    assert np.mean([each.low <= true <= each.high for each in found]) >= 0.93
