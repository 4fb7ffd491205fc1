import fairlearn.metrics
import numpy as np
import pandas as pd
import pytest

from fairexplain.audit import intervals
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import GroupRates
from fairexplain.audit.targets import Target
from fairexplain.data.groups import one_attribute
from fairexplain.report.notes import doubts

TRIALS = 600


def target_of(labels, groups):
    rows = pd.DataFrame({"label": np.where(labels, "yes", "no"), "group": groups})
    return Target(rows, ("no", "yes"), "yes", one_attribute(sorted(set(map(str, groups)))))


def coverage(estimates, true_value):
    return np.mean([estimate.low <= true_value <= estimate.high for estimate in estimates])


@pytest.mark.parametrize("names", ["ab", "abcd"])
@pytest.mark.parametrize(
    ("kind", "metric"),
    [("risk_difference", "selection_rate"), ("tpr_gap", "true_positive_rate"), ("fpr_gap", "false_positive_rate")],
)
def test_gaps_agree_with_fairlearn(kind, metric, names):
    random = np.random.default_rng(0)
    labels, predictions, groups = (random.integers(0, 2, 400), random.integers(0, 2, 400), random.choice([*names], 400))
    frame = fairlearn.metrics.MetricFrame(
        metrics=getattr(fairlearn.metrics, metric), y_true=labels, y_pred=predictions, sensitive_features=groups
    )
    target = target_of(labels, groups)
    gap = GroupRates(target, predictions).gap(kind)
    assert abs(gap.value) == pytest.approx(frame.difference())
    assert gap.value == pytest.approx(frame.by_group[gap.groups[0]] - frame.by_group[gap.groups[1]])
    rest = getattr(fairlearn.metrics, metric)(labels[groups != "a"], predictions[groups != "a"])
    assert GroupRates(target, predictions).gaps_from_the_rest(kind)[0].value == pytest.approx(
        frame.by_group["a"] - rest
    )


def test_a_group_with_no_positives_has_no_tpr_gap():
    gap = GroupRates(target_of([1, 0, 0, 0], list("aabb")), np.array([1, 0, 0, 0])).gap("tpr_gap")
    assert gap.to_dict()["value"] is None
    assert doubts(gap) == "b has no rows labelled yes"


def test_collapse_is_told_from_rare_labels():
    assert target_of(np.arange(200) % 2, ["a"] * 200).collapsed(np.arange(200) // 199)
    assert not target_of(np.arange(200) < 2, ["a"] * 200).collapsed((np.arange(200) < 2).astype(int))


@pytest.mark.parametrize(("rows", "share"), [(30, 0.5), (200, 0.05), (500, 0.8)])
def test_intervals_of_rates_and_means_cover(rows, share):
    random = np.random.default_rng(1)
    assert 0.92 <= coverage([intervals.rate(random.random(rows) < share) for _ in range(TRIALS)], share) <= 0.98
    assert 0.92 <= coverage([intervals.mean(random.beta(7, 3, rows)) for _ in range(TRIALS)], 0.7) <= 0.98


def test_intervals_of_gaps_and_paired_changes_cover():
    random, groups = np.random.default_rng(2), np.repeat(["a", "b"], [200, 60])
    target = target_of(np.ones(260), groups)
    gaps, changes, accuracies = [], [], []
    for _ in range(TRIALS):
        before = random.random(260) < np.where(groups == "a", 0.7, 0.4)
        after = before & (random.random(260) < np.where(groups == "a", 0.7, 0.9))
        gaps.append(GroupRates(target, before.astype(int)).gap("tpr_gap"))
        changes.append(Comparison(target, before.astype(int), after.astype(int)).gap_change("tpr_gap"))
        accuracies.append(intervals.paired_rate_change(after[:200], before[:200]))
    assert 0.92 <= coverage(gaps, 0.3) <= 0.98
    assert 0.92 <= coverage(changes, -0.21 + 0.04) <= 0.98
    assert 0.92 <= coverage(accuracies, -0.21) <= 0.98
    assert np.mean([each.high - each.low for each in changes]) < np.mean([each.high - each.low for each in gaps])


@pytest.mark.parametrize("names", ["ab", "abcde"])
def test_shuffled_groups_are_seldom_called_biased(names):
    random = np.random.default_rng(3)
    predictions, groups = random.integers(0, 2, 400), random.choice([*names], 400)
    gaps = (
        GroupRates(target_of(predictions, random.permutation(groups)), predictions).gap("risk_difference")
        for _ in range(TRIALS)
    )
    # 5%, and two standard errors of this many trials.
    assert np.mean([gap.excludes_zero for gap in gaps]) <= 0.068


@pytest.mark.parametrize(("texts", "share"), [(20, 0.3), (60, 0.1), (400, 0.1)])
@pytest.mark.parametrize("uneven", ["copies", "weight"])
def test_intervals_cover_where_texts_have_copies_or_weights(texts, share, uneven):
    random, rates, changes = np.random.default_rng(4), [], []
    for _ in range(300):
        sizes = random.geometric(0.4, texts)
        own = np.repeat(np.arange(texts), sizes) if uneven == "copies" else np.arange(texts)
        rows = pd.DataFrame(
            {"label": "yes", "group": "a", "hash": own} | ({"weight": sizes} if uneven == "weight" else {})
        )
        target = Target(rows, ("no", "yes"), "yes", one_attribute("a"))
        before, added = random.random(texts) < share, random.random(texts) < 0.1
        rates.append(target.rate(before[own]))
        changes.append(target.change((before | added)[own], before[own]))
    assert 0.92 <= coverage(rates, share) <= 0.995
    assert coverage(changes, 0.1 * (1 - share)) >= 0.92  # with a handful of changes, Agresti and Min's errs wide
