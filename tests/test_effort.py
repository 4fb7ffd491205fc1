"""An audit of a table does less work than a study, and comes to the same verdict."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.audit.effort import FOR_A_REPORT, FOR_A_STUDY, FOR_A_SUMMARY
from fairexplain.models.explainers import read
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.networks.tokens import Tokens, like_length_batches
from fairexplain.report import documents
from fairexplain.workspace.auditing import TableAudit
from fairexplain.workspace.networks import open_model
from fairexplain.workspace.texts import rows_with_texts
from tests import worlds


class RunsHere(FunctionPredictor):
    is_network = True


@pytest.fixture(scope="module")
def by_effort():
    table = open_table(worlds.table(600))
    model = RunsHere.of(worlds.model(worlds.LEANING)).aligned(table.labelling)
    work = TableAudit(table=table, models=[model])
    return [replace(work, effort=effort).run() for effort in (FOR_A_STUDY, FOR_A_REPORT, FOR_A_SUMMARY)]


def test_the_verdict_its_cost_and_the_swaps_do_not_depend_on_the_effort(by_effort):
    whole, *lesser = (documents.audit(audit)["models"][0] for audit in by_effort)
    assert whole["verdict"]["kind"] == "relies"
    assert whole["cost"]["tried"] > 50
    for model in lesser:
        assert (model["findings"][-1], model["cost"]) == (whole["findings"][-1], whole["cost"])
        assert model["verdict"]["title"] == whole["verdict"]["title"]
        assert model["flips"]["swap"] == whole["flips"]["swap"]


def test_only_the_cues_that_it_leans_on_are_deleted_from_many_texts(by_effort):
    whole, report, _ = (
        Counter(audit.models[0].answers.after("delete").index.get_level_values("term")) for audit in by_effort
    )
    assert report["tulip"] == whole["tulip"] > 5
    assert report["walnut"] == 5 < whole["walnut"]


def test_the_printed_audit_runs_no_edit_that_it_does_not_show(small):
    rows = open_table(rows_with_texts(small, "test"))
    report, summary = (
        api.audit(study="small", data=rows, effort=each).audit.models[0] for each in (FOR_A_REPORT, FOR_A_SUMMARY)
    )
    assert all(each.known for each in (report.flips("top"), report.ausc_by("occlusion"), report.ausc_by("gradients")))
    assert set(summary.answers.edits.index.unique("kind")) <= {"insert", "delete", "swap"}
    assert summary.overlaps.explainers == ["attention"]
    assert summary.ausc == report.ausc


def test_texts_occluded_together_score_as_they_do_alone(small, reviews):
    model, texts = open_model(small, small.model("vanilla")), [*reviews["text"].head(10), "!"]
    for text, together in zip(texts, read(model, texts, "occlusion"), strict=True):
        np.testing.assert_allclose(together.scores, read(model, [text], "occlusion")[0].scores, atol=1e-5)


def test_a_long_text_does_not_pad_a_batch_of_short_ones():
    texts = [Tokens(np.empty((0, 2)), False, [1] * size, [], np.empty(0)) for size in (90, 5, 6, 5, 88)]
    assert list(like_length_batches(texts, 1024, lambda _: None)) == [[1, 3, 2], [4, 0]]
