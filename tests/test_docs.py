import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest

from benchmarks import results_page
from benchmarks.own_models import SST_2
from fairexplain import api
from tests import worlds
from tests.support import ROOT


@pytest.fixture
def follow(run, tmp_path, monkeypatch, backbone):
    """Saves a page's Python files and runs its commands, with tiny models in place of the hub's."""
    monkeypatch.chdir(tmp_path)

    def commands_of(name):
        page = (ROOT / "docs" / name).read_text()
        for content, file in re.findall(r"^```python\n(# (\S+)\n.*?)^```", page, re.MULTILINE | re.DOTALL):
            Path(file).write_text(content)
        commands = re.findall(r"^fairexplain (.*)$", page.replace(SST_2, backbone), re.MULTILINE)
        quick = {"create": ["--backbone", backbone, "--set", "epochs=1"]}
        return [run(*words, *quick.get(words[0], ())) for words in map(shlex.split, commands)]

    return commands_of


def test_the_walkthrough(follow, small, reviews):
    assert api.audit(study="small").table()["Accuracy low"][0] > 0.6, "a model at chance passes the gate by luck"
    api.export("small", "my-classifier", model="vanilla")
    reviews.head(500).to_csv("reviews.csv", index=False)
    results = follow("walkthrough.md")
    assert [result.status for result in results] == [0] * 10, [result.err for result in results if result.status]
    assert Path("report.html").exists()
    assert Path("mended-model", "model.safetensors").exists()


def test_each_kind_of_model_and_table(follow):
    rows = worlds.table(seed=1)
    worlds.table().to_csv("training.csv", index=False)
    members = {"muslim": rows["group"] == "a", "black": rows["group"] == "b"}
    rows.drop(columns="group").assign(**members, score=worlds.model()(rows["text"])).to_csv("comments.csv", index=False)
    rows.assign(group=rows["group"].where(rows.index % 5 == 0)).to_csv("few-groups.csv", index=False)
    worlds.tagged().assign(toxic_p=0.4, spam_p=np.resize([0.2, 0.7], 900)).to_csv("tagged.csv", index=False)
    estimator, why, rebalanced, scores, many, probed, few_groups = results = follow("own-data.md")
    assert [result.status for result in results] == [0] * 7, [result.err for result in results if result.status]
    assert "from a probability of 0.7" in estimator.out
    assert "wrong" in why.out
    assert "of its 2 targets" in many.out
    assert "counterfactual copies" in rebalanced.out
    assert "needs the model" in scores.out
    assert "sexual-orientations" in probed.out
    assert "720 of 900 rows have no group" in few_groups.err


def test_the_gate_from_a_shell_pytest_and_a_workflow(follow, run):
    assert [result.status for result in follow("gate.md")] == [0, 1]
    runpy.run_path("test_fairness.py")["test_the_model_leans_on_no_cue"]()
    worlds.table().to_csv("held-out.csv", index=False)
    Path("mine.py").write_text("from tests import worlds\nmodel = worlds.model()")
    Path("baseline.json").write_text(run("audit", "--model", "mine.py:model", "--data", "held-out.csv", "--json").out)
    (step,) = re.findall(r"run: >\n\s+fairexplain (.*?)\n\s+- ", (ROOT / "docs" / "gate.md").read_text(), re.DOTALL)
    assert run(*shlex.split(step.replace("$GITHUB_STEP_SUMMARY", "summary"))).status == 0
    assert Path("summary").read_text().startswith("## Fairness of model: passed")


def test_the_results_page_is_what_the_stored_results_give():
    for path, content in results_page.pages().items():
        assert path.read_text(encoding="utf-8") == content, "run `make results`"


def test_links_between_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
