import json
import shutil
import zipfile

import pandas as pd
import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from fairexplain import api, files
from fairexplain.errors import FairexplainError
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.manifest import Source
from fairexplain.workspace.plan import doubts
from fairexplain.workspace.texts import study_texts
from tests.support import ROOT, strict_json

RELEASED = ROOT / "tests" / "released"


def numbers(study):
    return api.audit(study=study).to_dict()["models"]


def test_a_study_exports_and_imports_as_one_file(run, small, tmp_path):
    expected = numbers("small"), api.explain("my dorm lamp", study="small").to_dict()
    assert run("export", "small", tmp_path / "small.zip").status == 0
    assert run("export", "small", tmp_path / "small.zip").status == 2
    texts = study_texts(small)
    assert run("delete", "small", "--yes").status == 0
    assert run("import", tmp_path / "small.zip", "again").status == 0
    assert (numbers("again"), api.explain("my dorm lamp", study="again").to_dict()) == expected
    assert study_texts(open_study("again")).equals(texts)


@pytest.mark.parametrize(
    "member", ["../out.json", "/out.json", "models/../../out.json", "models/a/model.bin", "bases/a/own.py"]
)
def test_an_imported_file_cannot_reach_outside_or_bring_code(small, tmp_path, home, member):
    api.export("small", tmp_path / "small.zip")
    with zipfile.ZipFile(tmp_path / "small.zip", "a") as archive:
        archive.writestr(member, "{}")
    with pytest.raises(FairexplainError, match="no part of a study"):
        api.import_study(tmp_path / "small.zip", "other")
    assert [path.name for path in (home / "studies").iterdir()] == ["small"]


@pytest.mark.parametrize("name", ["demo", "DEMO", "small", "..", "a/b", "a\\b", ".hidden", "", "x" * 65])
def test_names_cannot_escape_or_overwrite(small, tmp_path, name):
    api.export("small", tmp_path / "small.zip")
    with pytest.raises(FairexplainError, match=r"can't name a study|already a study"):
        api.import_study(tmp_path / "small.zip", name)


@given(st.text())
def test_a_name_made_from_any_file_name_is_allowed(wanted):
    name = files.plain_name(wanted)
    assert files.check_name(name, "study") == Source(name=name).name


def test_doubts_about_a_table_come_before_any_training(reviews):
    enough = pd.concat([reviews, reviews])
    assert doubts(enough) == []
    assert "about 50 rows" in doubts(enough, sample=500)[0]
    assert "right column" in doubts(enough.assign(text="10234"))[0]


def test_renaming_keeps_results_and_deleting_a_start_keeps_its_child(run, small):
    api.train("small", "control")
    before = numbers("small")
    assert run("rename", "small", "first", "--model", "vanilla").status == 0
    assert run("rename", "small", "Größe 2").status == 0
    assert {model["name"]: model["ausc"] for model in numbers("größe 2")} == {
        "first": before[0]["ausc"],
        "control": before[1]["ausc"],
    }
    assert run("delete", "Größe 2", "--model", "helper", "--yes").status == 2
    assert run("delete", "Größe 2", "--model", "first", "--yes").status == 0
    assert [model["name"] for model in api.explain("a lamp", study="Größe 2").to_dict()["models"]] == ["control"]


def test_an_exported_model_predicts_the_same_in_a_pipeline(tmp_path):
    api.export("demo", tmp_path / "ibm", model="ibm")
    pipeline = transformers.pipeline("text-classification", str(tmp_path / "ibm"), device="cpu")
    for text in (*open_study("demo").manifest.examples, "It is fine. " * 60 + "Very disappointing. " * 30):
        (ours,) = api.explain(text, study="demo", models=["ibm"]).to_dict()["models"]
        score = pytest.approx(max(ours["probabilities"].values()), abs=1e-4)
        assert pipeline(text, truncation=True) == [{"label": ours["prediction"], "score": score}]
    card = (tmp_path / "ibm" / "README.md").read_text()
    assert f"{api.audit(study='demo', models=['ibm']).table()['Accuracy'][0]:.3f}" in card
    assert "synthetic" in card


@pytest.mark.parametrize(
    ("content", "message"), [("{ half", "damaged"), ("[]", "damaged"), ('{"format": 99}', "Upgrade fairexplain")]
)
def test_one_study_that_cannot_be_opened_leaves_the_others(run, small, home, content, message):
    shutil.copytree(small.folder, home / "studies" / "broken")
    (home / "studies" / "broken" / "study.json").write_text(content)
    listed = run("studies", "--json")
    assert [study["name"] for study in strict_json(listed.out)][-2:] == ["dialect", "small"]
    assert message in listed.err
    assert message in run("audit", "--study", "broken").err
    assert run("delete", "broken", "--yes").status == 0


def test_a_damaged_model_is_named_and_leaves_the_others(run, small):
    api.train("small", "control")
    folder = open_study("small").model("control").folder
    weights = bytearray((folder / "adapter_model.safetensors").read_bytes())
    weights[-3] ^= 1
    (folder / "adapter_model.safetensors").write_bytes(weights)
    api.export("small", folder.parents[3] / "copy.zip")
    api.import_study(folder.parents[3] / "copy.zip", "copy")  # so that no weights come from memory
    assert "weights of control are damaged" in run("explain", "a lamp", "--study", "copy").err
    assert run("explain", "a lamp", "--study", "copy", "--model", "vanilla").status == 0
    (folder / "model.json").write_text("")
    audit = run("audit", "--study", "small", "--json")
    assert [model["name"] for model in strict_json(audit.out)["models"]] == ["vanilla"]
    assert "control/model.json is damaged" in audit.err


def test_nothing_stored_is_a_pickle(small, home):
    api.train("small", "ad")
    assert {path.suffix for path in home.rglob("*") if path.is_file()} <= {".json", ".parquet", ".safetensors", ".lock"}


@pytest.mark.parametrize("release", sorted(path.name for path in RELEASED.glob("format-*")) or ["missing"])
def test_a_workspace_from_each_released_format_opens_whole(home, release):
    shutil.copytree(RELEASED / release / "workspace", home)
    expected = json.loads((RELEASED / release / "expected.json").read_text())
    assert [job["state"] for job in api.jobs()] == expected["jobs"]
    for study, models in expected["accuracy"].items():
        assert {model["name"]: model["accuracy"]["value"] for model in numbers(study)} == pytest.approx(models)
        answers = api.explain(expected["text"], study=study, explainer="occlusion").to_dict()["models"]
        positive = {model["name"]: model["probabilities"]["positive"] for model in answers}
        assert positive == pytest.approx(expected["positive"][study], abs=1e-4)
        for model in numbers(study) if "pushes" in expected else ():
            pushes = {word["word"]: word["push"]["value"] for word in model["proxy_words"]}
            stored = expected["pushes"][study][model["name"]]
            assert {word: pushes[word] for word in stored} == pytest.approx(stored, abs=1e-6)
        assert api.train(study, "control", name="later", settings={"steps": 2})["model"] == "later"
