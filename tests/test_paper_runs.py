"""`make paper`, on a model so small that only its plumbing is tried."""

import pytest

from benchmarks import paper, paper_runs, records
from benchmarks.claims import BACKBONE_CLAIMS
from fairexplain.errors import FairexplainError

BRIEFLY = {"epochs": 0.3, "steps": 2, "batch_size": 16, "max_tokens": 16}


@pytest.fixture
def figures(tmp_path, monkeypatch, backbone, reviews):
    monkeypatch.setattr(records, "FOLDER", tmp_path / "results")
    monkeypatch.setitem(paper_runs.BACKBONES, "DistilBERT", str(backbone))
    monkeypatch.setattr(paper_runs, "LAMBDAS", (0, 5))
    monkeypatch.setattr(paper_runs, "_TABLE_3_ROWS", 3)
    monkeypatch.setenv("FAIREXPLAIN_DATA", str(tmp_path))
    for name, label in (("toxicity-gender", "toxic"), ("hate-race", "hate")):
        reviews.head(200).replace({"label": {"negative": label}}).to_csv(tmp_path / f"{name}.csv", index=False)
    return lambda run: records.load("paper_runs")[run.key]


@pytest.mark.parametrize(("data_set", "extra"), [("toxicity-gender", "table 3"), ("hate-race", "figure 4")])
def test_a_stopped_run_resumes_and_records_every_figure(figures, monkeypatch, data_set, extra):
    run = paper_runs.Run("DistilBERT", data_set, changes=BRIEFLY)
    with monkeypatch.context() as stopped, pytest.raises(ZeroDivisionError):
        stopped.setattr(paper_runs.Run, "_untrained", lambda _: 1 / 0)
        run.complete()
    before = figures(run)
    monkeypatch.setattr(paper_runs.Run, "_figures", lambda *_: 1 / 0)
    run.complete()
    assert list(figures(run)) == ["about", *paper.MAIN[data_set], "untrained", extra]
    assert before.items() <= figures(run).items()
    assert {"accuracy", "gap", "ausc", "device", "seconds"} <= figures(run)["ad+ibm"].keys()


def test_it_names_the_table_that_it_lacks(figures):
    with pytest.raises(FairexplainError, match=r"reviews-gender\.csv"):
        paper_runs.Run("DistilBERT", "reviews-gender").complete()


def test_a_collapsed_model_bears_no_claim_out():
    rule = BACKBONE_CLAIMS["IBM keeps the gap closed", "From Vanilla; halved"]
    for collapsed in (False, True):
        held, _ = rule({"vanilla": {"gap": [0.2]}, "ad+ibm": {"gap": [0.0], "collapsed": collapsed}})
        assert held is not collapsed
