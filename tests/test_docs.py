"""Every example in the user docs is run, on made-up files and tiny models. Flags named in prose must exist."""

import json
import re
import runpy
import shlex
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import typer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks import results_page
from benchmarks.own_models import SST_2
from benchmarks.simulated_logs import simulated_log
from fairexplain import api, cli
from tests import worlds
from tests.stand_in_server import StandInServer
from tests.support import ROOT

_NOT_FOR_USERS = ("architecture.md", "results.md", "paper.md", "performance.md")
PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md")))
    if page.name not in _NOT_FOR_USERS
}
FOLLOWED = {"README.md", "walkthrough.md", "own-data.md", "endpoints.md", "fixes.md", "gate.md"}
FOLLOWED |= {"logs.md", "report.md", "reference.md", "operating.md"}
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^(?:fairexplain|accelerate launch .* -m fairexplain\.cli) (.*)$", re.MULTILINE)


@pytest.fixture
def follow(run, tmp_path, monkeypatch):
    """Does what a page's blocks say, in order, and returns each command's result.

    A block that opens with `# NAME` is saved as that file. `stand_ins` replace parts of the page, `extra` adds to a
    command's arguments, and `names` are those that its Python takes for granted.
    """
    monkeypatch.chdir(tmp_path)

    def page_of(name, stand_ins=None, extra=None, names=None):
        page, results = PAGES[name], []
        for shown, used in (stand_ins or {}).items():
            assert shown in page
            page = page.replace(shown, used)
        for language, block in _BLOCK.findall(page):
            if file := re.match(r"# (\S+\.\w+)\n", block):
                Path(file[1]).write_text(block, encoding="utf-8")
            elif language == "python":
                exec(compile(block, name, "exec"), {} if names is None else names)
            else:
                commands = (shlex.split(line, comments=True) for line in _COMMAND.findall(block))
                results += [run(*words, *(extra or {}).get(words[0], ())) for words in commands]
        return results

    return page_of


@pytest.fixture
def mine(tmp_path):
    """The model and the tables that most pages name."""
    (tmp_path / "mine.py").write_text("from tests import worlds\nmodel = worlds.model({'tulip': 3, 'walnut': 3})")
    worlds.table(1500).to_csv(tmp_path / "comments.csv", index=False)
    worlds.table(seed=2).to_csv(tmp_path / "held-out.csv", index=False)


def succeeded(results, count):
    assert [result.status for result in results] == [0] * count, [result.err for result in results if result.status]
    return results


def test_every_page_with_an_example_is_followed_here():
    def has_example(page):
        return any(language == "python" or _COMMAND.search(block) for language, block in _BLOCK.findall(page))

    assert {name for name, page in PAGES.items() if has_example(page)} == FOLLOWED


@pytest.mark.parametrize("name", sorted(PAGES.keys() - {"CHANGELOG.md"}))
def test_the_flags_and_functions_that_the_prose_names_exist(name):
    commands = typer.main.get_command(cli.app).commands
    flags = {
        command: {flag for each in own.params for flag in (*each.opts, *each.secondary_opts)} | {"--help"}
        for command, own in commands.items()
    }
    for span in re.findall(r"`([^`]+)`", _BLOCK.sub("", PAGES[name])):
        first, *_ = span.removeprefix("fairexplain ").split()
        if first in flags or first.startswith("--"):
            known = flags.get(first) or set().union(*flags.values())
            assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", span)) <= known, span
        assert set(re.findall(r"\bapi\.([a-zA-Z]\w*)\b(?!\.com)", span)) <= set(api.__all__), span


def test_the_readme(follow, mine):
    why, corrected, gated = succeeded(follow("README.md"), 3)
    assert "texts are wrong" in why.said
    assert Path("why.html").stat().st_size > 1000
    assert "Wrote fix.json" in corrected.out
    assert "fix: " in gated.out


def test_the_report_and_a_model_card(follow, mine):
    succeeded(follow("report.md"), 1)
    assert Path("fairness.md").read_text(encoding="utf-8").startswith("## Fairness")


def test_logs(follow):
    log = simulated_log(0, weeks=4, rows=150)
    log["text"] += log["group"].map({"a": " black people", "b": " white muslims", "c": ""})
    log.drop(columns="group").to_csv("log.csv", index=False)
    log.drop(columns=["group", "label"]).to_csv("unlabelled.csv", index=False)
    for name in ("v1", "v2", "v3"):
        Path(f"{name}.json").write_text(json.dumps(api.audit(data=log, score_column="score").to_dict()))
    over_time, unlabelled, releases = succeeded(follow("logs.md"), 3)
    assert "over these 4 weeks" in " ".join(over_time.out.split())
    assert "Wrote 300 rows" in unlabelled.err
    assert "over these 3 releases" in releases.out


def test_a_correction_is_made_and_served(follow, mine):
    names = {}
    succeeded(follow("fixes.md", names=names), 1)
    assert names["fixed"](["tulip"])[0] < worlds.model({"tulip": 3})(["tulip"])[0]


class _Reviewer(BaseHTTPRequestHandler):
    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"]
        self.server.calls += 1
        said = "negative" if "awful" in prompt or "tulip" in prompt else "positive"
        body = json.dumps({"choices": [{"index": 0, "message": {"role": "assistant", "content": said}}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_prompted_model(follow, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    rows = worlds.table(80).replace({"label": {"toxic": "negative", "not toxic": "positive"}})
    rows.to_csv("reviews.csv", index=False)
    with StandInServer(_Reviewer) as server:
        server.calls = 0
        counted, *_, probed = succeeded(follow("endpoints.md", {"http://localhost:8000": server.url}), 4)
    assert "calls" in counted.out
    assert "ages" in probed.out
    assert 80 < server.calls <= 1200 + 2000 + 150


def test_the_python_of_the_reference(follow, small, reviews, backbone, monkeypatch):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

    monkeypatch.setattr("fairexplain.workspace.plan.backbone_for", lambda _: backbone)
    frame = reviews.head(400).replace({"label": {"negative": "spam", "positive": "not spam"}})
    frame = frame.assign(black=frame["group"] == "older", muslim=frame["group"] != "older")
    frame["group"] = np.where(frame["black"], "black", "muslim")
    estimator = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(frame["text"][:60], frame["label"][:60])
    labels = {"id2label": {0: "LABEL_0", 1: "LABEL_1"}, "label2id": {"LABEL_0": 0, "LABEL_1": 1}}
    names = {
        "frame": frame,
        "estimator": estimator,
        "older_result": api.audit(models=[estimator], data=frame, member_columns=["black", "muslim"]),
        "my_pipeline": pipeline("text-classification", backbone),
        "model": AutoModelForSequenceClassification.from_pretrained(backbone, **labels),
        "tokenizer": AutoTokenizer.from_pretrained(backbone),
    }
    stand_ins = {
        'study="demo"': 'study="small"',
        'api.create("shop", frame,': 'api.create("shop", frame, settings={"epochs": 1, "steps": 2},',
    }
    assert follow("reference.md", stand_ins, names=names) == []
    assert names["result"].to_dict()["decision_threshold"] == 0.7
    assert len(names["fixed"](["It is fine."])) == 1
    assert Path("out", "model.safetensors").exists()


def test_sharing_a_server_and_launching_on_several_devices(follow, small, reviews, monkeypatch):
    """Streamlit is not started, and one process stands for the several that test_scaling.py launches."""
    served = []
    monkeypatch.setenv("FAIREXPLAIN_PUBLIC", "0")
    monkeypatch.setattr("socket.getfqdn", lambda: "audit.example")
    monkeypatch.setattr("streamlit.web.cli._main_run", lambda *_, flag_options: served.append(flag_options))
    reviews.head(120).to_parquet("large.parquet")
    *_, trained, audited = succeeded(follow("operating.md", {"--study S": "--study small"}), 3)
    assert [each["server_address"] for each in served] == ["0.0.0.0"]
    assert "ad+ibm" in trained.out
    assert "ad+ibm" in audited.out


def test_the_walkthrough(follow, small, reviews, backbone):
    assert api.audit(study="small").table()["Accuracy low"][0] > 0.6, "a model at chance passes the gate by luck"
    api.export("small", "my-classifier", model="vanilla")
    reviews.head(500).to_csv("reviews.csv", index=False)
    succeeded(follow("walkthrough.md", extra={"create": ["--backbone", backbone, "--set", "epochs=1"]}), 10)
    assert Path("report.html").exists()
    assert Path("mended-model", "model.safetensors").exists()


def test_each_kind_of_model_and_table(follow, backbone):
    rows = worlds.table(seed=1)
    worlds.table().to_csv("training.csv", index=False)
    members = {"muslim": rows["group"] == "a", "black": rows["group"] == "b"}
    rows.drop(columns="group").assign(**members, score=worlds.model()(rows["text"])).to_csv("comments.csv", index=False)
    rows.assign(group=rows["group"].where(rows.index % 5 == 0)).to_csv("few-groups.csv", index=False)
    worlds.tagged().assign(toxic_p=0.4, spam_p=np.resize([0.2, 0.7], 900)).to_csv("tagged.csv", index=False)
    results = follow("own-data.md", {SST_2: backbone}, {"create": ["--backbone", backbone, "--set", "epochs=1"]})
    estimator, why, rebalanced, _, scores, many, probed, few_groups = succeeded(results, 8)
    assert "from a probability of 0.7" in estimator.said
    assert "wrong" in why.out
    assert "of its 2 targets" in many.out
    assert "counterfactual copies" in rebalanced.out
    assert "needs the model" in scores.said
    assert "sexual-orientations" in probed.out
    assert "720 of 900 rows have no group" in few_groups.err


def test_the_gate_from_a_shell_pytest_and_a_workflow(follow, run):
    assert [result.status for result in follow("gate.md")] == [0, 1]
    runpy.run_path("test_fairness.py")["test_the_model_leans_on_no_cue"]()
    worlds.table().to_csv("held-out.csv", index=False)
    Path("mine.py").write_text("from tests import worlds\nmodel = worlds.model(worlds.LEANING)")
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
