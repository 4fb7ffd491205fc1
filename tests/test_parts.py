"""A costly part is worked out when it is asked for, once, and is the same wherever it is shown."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.audit.stores import Part, StudyModel
from fairexplain.audit.study import Study
from fairexplain.models.explainers import read
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.networks.tokens import Tokens, like_length_batches
from fairexplain.report import documents
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.texts import rows_with_texts
from tests import worlds

ROWS = worlds.table(600)


class RunsHere(FunctionPredictor):
    is_network = True


def study_of(model, kind=FunctionPredictor):
    table = open_table(ROWS)
    return Study.of_table(table, models=[StudyModel.of(kind.of(model).aligned(table.labelling))])


def account_of(audit, error):
    card = audit.models[0]
    return card.account(card.harms[error][0]).blames


def test_a_stored_study_a_tables_audit_and_why_give_one_account():
    rows, model = worlds.table(4000), worlds.model(dict.fromkeys(("tulip", "walnut", "cobalt"), 3), bias=0.5)
    api.create("kept", rows, model=model, train=False, gap="fpr_gap")
    audits = [
        api.audit(study="kept"),
        api.audit(study="kept", data=rows),
        api.audit(models=[model], data=rows, gap="fpr_gap"),
    ]
    first, *others = (account_of(each.audit, "false-alarms") for each in audits)
    assert others == [first, first]
    stored, fresh = (each.to_dict() for each in (api.why(study="kept"), api.why(model, rows, error="false-alarms")))
    assert stored == fresh
    assert {"tulip", "walnut", "cobalt"} <= set(stored["causes"])
    assert fresh["calls"] == first.calls


def test_a_networks_stored_results_are_those_of_an_audit_of_the_same_rows(small):
    rows = rows_with_texts(small, "test")
    stored, fresh = (api.audit(study="small", data=data).audit.models[0] for data in (None, rows))
    for explainer in ("attention", "occlusion", "gradients"):
        assert fresh.ausc_by(explainer).rows == stored.ausc_by(explainer).rows > 0
        assert fresh.ausc_by(explainer).value == pytest.approx(stored.ausc_by(explainer).value, abs=0.01)
    deletions = [Counter(each.answers.after("delete").index.get_level_values("term")) for each in (stored, fresh)]
    assert deletions[0] == {term: deletions[1][term] for term in deletions[0]} != {}
    kept, asked = (api.why(data=data, study="small", error="misses").to_dict() for data in (None, rows))
    assert [each["word"] for each in kept["words"]] == [each["word"] for each in asked["words"]]
    assert kept["calls"] == asked["calls"]


def test_parts_that_are_asked_for_in_turn_are_those_of_asking_at_once():
    model, other = worlds.Served(worlds.LEANING), worlds.Served(worlds.LEANING)
    whole, by_steps = study_of(other), study_of(model)
    whole.measure()
    by_steps.measure(Part.NONE)
    assert model.asked == ROWS["text"].tolist()
    for part in (Part.ACCOUNTS, Part.FLIPS, Part.CUE_TESTS, Part.ALL):
        by_steps.measure(part)
    assert documents.audit(by_steps.audit()) == documents.audit(whole.audit())
    assert sorted(model.asked) == sorted(other.asked)


def test_nothing_is_worked_out_twice(monkeypatch):
    study = study_of(worlds.model(worlds.LEANING), RunsHere)
    study.measure()
    before = documents.audit(study.audit())
    monkeypatch.setattr(RunsHere, "in_bulk", None)
    study.measure()
    assert documents.audit(study.audit()) == before


def test_the_answers_to_some_rows_cost_those_rows_alone():
    model = worlds.Served(worlds.LEANING)
    study, rows = study_of(model), pd.Index([7, 3, 500])
    answers = study.answers(study.models[0], rows)
    assert model.asked == ROWS["text"][rows].tolist()
    assert answers.rows["toxic"].to_dict() == pytest.approx(dict(zip(rows, model(model.asked[:]), strict=True)))


def test_a_network_meets_many_deletions_only_of_the_cues_that_it_leans_on():
    def deletions(kind):
        study = study_of(worlds.model(worlds.LEANING), kind)
        study.measure(Part.CUE_TESTS)
        return Counter(study.audit().models[0].answers.after("delete").index.get_level_values("term"))

    function, network = map(deletions, (FunctionPredictor, RunsHere))
    assert network["tulip"] == function["tulip"] > 5
    assert network["walnut"] == 5 < function["walnut"]


def test_the_printed_audit_runs_no_edit_that_it_does_not_show(small):
    rows = rows_with_texts(small, "test")
    whole, printed = (api.audit(study="small", data=rows, parts=each).audit for each in (Part.ALL, Part.VERDICTS))
    report, summary = whole.models[0], printed.models[0]
    assert all(each.known for each in (report.flips("top"), report.ausc_by("occlusion"), report.ausc_by("gradients")))
    assert set(summary.answers.edits.index.unique("kind")) <= {"insert", "delete", "swap"}
    assert summary.overlaps.explainers == ["attention"]
    first, second = (documents.audit(each)["models"][0] for each in (whole, printed))
    assert all(first[name] == second[name] for name in ("ausc", "verdict", "cost"))


def test_texts_occluded_together_score_as_they_do_alone(small, reviews):
    model, texts = open_model(small, small.model("vanilla")), [*reviews["text"].head(10), "!"]
    for text, together in zip(texts, read(model, texts, "occlusion"), strict=True):
        np.testing.assert_allclose(together.scores, read(model, [text], "occlusion")[0].scores, atol=1e-5)


def test_a_long_text_does_not_pad_a_batch_of_short_ones():
    texts = [Tokens(np.empty((0, 2)), False, [1] * size, [], np.empty(0)) for size in (90, 5, 6, 5, 88)]
    assert list(like_length_batches(texts, 1024, lambda _: None)) == [[1, 3, 2], [4, 0]]
