"""What the first release stored: its results have no suite, and no probabilities."""

import shutil

import pandas as pd
import pytest

from fairexplain import api
from fairexplain.errors import CancelledError
from fairexplain.progress import Progress
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.measuring import measure_all
from tests.pages import every, open_page
from tests.support import ROOT


@pytest.fixture
def released(home):
    shutil.copytree(ROOT / "tests" / "released" / "format-1" / "workspace", home)
    return {path: path.read_bytes() for path in home.glob("studies/**/*") if path.is_file()}


def figures(study="trained"):
    return [(model["accuracy"], model["ausc"]["value"]) for model in api.audit(study=study).to_dict()["models"]]


@pytest.mark.parametrize("with_texts", [True, False])
def test_old_results_show_and_offer_to_be_measured_again(released, home, with_texts):
    if not with_texts:
        (home / "studies" / "trained" / "texts.parquet").unlink()
    result = api.audit(study="trained")
    assert {model["verdict"]["kind"] for model in result.to_dict()["models"]} <= {"not_tested", "collapsed"}
    assert "Measure it again" in result.to_html()
    for model in result.to_dict()["models"]:
        (path,) = home.glob(f"studies/trained/results/{open_study('trained').model(model['name']).record.id}-*/rows.*")
        kept = pd.read_parquet(path)
        assert model["flips"]["top"]["rows"] == kept["top_flip"].count() > 0
        assert model["flips"]["top"]["value"] == pytest.approx(kept["top_flip"].mean())
        assert model["by_group"][0]["auc"]["value"] is None
        (failure,) = (each for each in result.failures(fail_on_reliance=True) if each.startswith(f"{model['name']}: "))
        assert ("has collapsed" if model["collapsed"] else "Reliance can't be ruled out") in failure
    for page in ("compare", "proxy_words"):
        assert every(open_page(page, "trained").button, "Measure again")


def test_measuring_again_keeps_the_figures_and_being_stopped_loses_nothing(run, released):
    before = figures()

    def stop_at_the_second(stage, *_):
        if stage == "Measuring ibm-5":
            raise CancelledError

    with pytest.raises(CancelledError):
        measure_all(open_study("trained"), Progress(stop_at_the_second))
    kinds = [model["verdict"]["kind"] for model in api.audit(study="trained").to_dict()["models"]]
    assert kinds[0] != "not_tested"
    assert figures() == before
    assert run("measure", "--study", "trained").status == 0
    assert figures() == before
    assert all(model["by_group"][0]["auc"]["value"] for model in api.audit(study="trained").to_dict()["models"])
    assert {path: path.read_bytes() for path in released} == released
