"""Groups as people have them, and each group's rates."""

import fairlearn.metrics as theirs
import numpy as np
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.errors import FairexplainError
from fairexplain.report import documents
from fairexplain.report.notes import worded
from fairexplain.report.rates import harm_headline
from fairexplain.workspace.catalog import open_study
from tests import worlds

ROWS = worlds.table(400).assign(score=lambda rows: worlds.model(worlds.LEANING)(rows["text"]))
NUMBER = np.arange(len(ROWS))


def audit(rows, **options):
    return api.audit(data=rows, score_column="score", **options).to_dict()


def test_rates_are_fairlearns_and_the_aucs_are_scikit_learns():
    rows = ROWS.assign(group=np.array(list("abc"))[NUMBER % 3])
    truly, flagged = rows["label"] == "toxic", rows["score"] >= 0.5
    metrics = {
        "accuracy": accuracy_score,
        "tpr": theirs.true_positive_rate,
        "fpr": theirs.false_positive_rate,
        "positive_rate": theirs.selection_rate,
    }
    frame = theirs.MetricFrame(metrics=metrics, y_true=truly, y_pred=flagged, sensitive_features=rows["group"]).by_group
    for rates in audit(rows)["models"][0]["by_group"]:
        own = rows["group"] == rates["group"]
        assert {name: rates[name]["value"] for name in metrics} == pytest.approx(frame.loc[rates["group"]].to_dict())
        for name, kept in {"auc": own, "bpsn_auc": own != truly, "bnsp_auc": own == truly}.items():
            assert rates[name]["value"] == pytest.approx(roc_auc_score(truly[kept], rows["score"][kept]))
            assert rates[name]["low"] < rates[name]["value"] < rates[name]["high"]


def test_member_columns_and_lists_give_the_same_overlapping_groups():
    members = ROWS.drop(columns="group").assign(x=(NUMBER % 2 == 0) * 0.8, y=(NUMBER % 3 == 0).astype(int))
    lists = ROWS.assign(group=[["x"] * int(at % 2 == 0) + ["y"] * int(at % 3 == 0) for at in NUMBER])
    first, second = audit(members, member_columns=["x", "y"]), audit(lists)
    assert first["group_sizes"] == second["group_sizes"] == {"x": 200, "y": 134}
    assert first["models"][0]["by_group"] == second["models"][0]["by_group"]
    assert first["rows"] == 400


def test_several_columns_are_crossed_and_numbers_are_cut():
    rows = ROWS.assign(age=20 + NUMBER % 40)
    sizes = audit(rows, group_column=["group", "age"], bins=[30, 50])["group_sizes"]
    assert len(sizes) == 2 + 3 + 6
    assert sorted(list(sizes.values())[2:5]) == [100, 100, 200]
    assert "--bins" in audit(rows, group_column="age")["warnings"][0]
    with pytest.raises(FairexplainError, match="--bins"):
        audit(rows.assign(age=NUMBER), group_column="age")


def test_rows_with_no_group_count_for_accuracy_and_na_is_named():
    result = audit(ROWS.assign(group=ROWS["group"].where(NUMBER % 2 == 0, "").where(NUMBER % 10 > 0, "NA")))
    assert (result["rows"], result["models"][0]["accuracy"]["rows"], sum(result["group_sizes"].values())) == (
        400,
        400,
        200,
    )
    assert any("'NA'" in warning for warning in result["warnings"])


def test_a_tiny_group_is_unsure_and_makes_no_headline():
    rows = ROWS.copy()
    rows.loc[rows.index[rows["label"] != "toxic"][:5], ["group", "score"]] = ["tiny", 1.0]
    result = api.audit(data=rows, score_column="score", gap="fpr_gap").audit
    headline = harm_headline(result.models[0])
    assert headline.startswith("For a, score wrongly flags")
    assert "tiny" not in (*result.models[0].gap.groups, *headline.split())
    assert [each["group"] for each in documents.audit(result)["models"][0]["by_group"] if each["unsure"]] == ["tiny"]


def test_a_label_of_minus_one_is_named():
    rows = ROWS.assign(label=np.where(NUMBER < 9, -1, ROWS["label"] == "toxic"))
    assert "9 rows have the label -1" in worded(open_table(rows, positive=1).warnings[0])


def test_a_study_where_a_tenth_of_the_rows_have_a_group_reaches_a_verdict(backbone):
    rows = worlds.table(2000)
    api.create(
        "tenth",
        rows.assign(group=rows["group"].where(rows.index % 10 == 0)),
        backbone=backbone,
        settings={"epochs": 2, "learning_rate": 0.01},
    )
    assert len(open_study("tenth").rows) == 2000
    result = api.audit(study="tenth").to_dict()
    assert result["rows"] > sum(result["group_sizes"].values()) >= 100
    assert result["models"][0]["verdict"]["reliance"] in ("relies", "no_evidence")
    assert api.train("tenth", "resampling+ad", settings={"steps": 3})["model"]
