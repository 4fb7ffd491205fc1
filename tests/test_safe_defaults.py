"""No output replaces an input, no option is dropped in silence, and the server stays private."""

import inspect
import json
import os
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from fairexplain import api, cli
from tests import worlds
from tests.support import COMMAND, ROOT

MINE = "--model mine.py:model --data rows.csv"
SCORES = "--data rows.csv --score-column score"
SAID = "--data rows.csv --prediction-column said"
COMMANDS = typer.main.get_command(cli.app).commands
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs modes, links and pipes")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder with one input of each kind."""
    (folder := tmp_path / "desk").mkdir()
    monkeypatch.chdir(folder)
    rows = worlds.table(200)
    rows.assign(score=worlds.model()(rows["text"]), said=rows["label"]).to_csv("rows.csv", index=False)
    rows.to_json("rows.json", orient="records")
    Path("mine.py").write_text(
        "from tests import worlds\nWEIGHTS = 'weights.bin'\nmodel = worlds.model()\n"
        "bare = lambda texts: model(texts) > 0.5\n"
        "named = lambda texts: ['toxic' if each else 'not toxic' for each in bare(texts)]\n"
    )
    Path("clf").mkdir()
    for name in ("beside.py", "weights.bin", "judge.toml", "texts.txt", "pets.txt", "old.json", "clf/config.json"):
        Path(name).write_text("{}")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def refused(result, reason):
    assert (result.status, result.out) == (2, "")
    assert reason in " ".join(result.err.split())


@pytest.mark.parametrize(
    "line",
    [
        f"audit {MINE} --html rows.csv",
        f"audit {MINE} --markdown mine.py",
        f"audit {MINE} --markdown beside.py",
        f"audit {MINE} --markdown weights.bin",
        f"audit {MINE} --baseline old.json --max-group-harm 0.1 --markdown old.json",
        "audit --model judge.toml --data rows.csv --html judge.toml",
        "audit --model clf --data rows.csv --html clf/config.json",
        f"audit {MINE} --helper clf --html clf/report.html",
        f"why {MINE} --csv clf/../rows.csv",
        "probe --model mine.py:model --texts texts.txt --html texts.txt",
        "probe --model mine.py:model --cues ages --cues pets.txt --html pets.txt",
        "correct --model mine.py:model --data rows.json --out rows.json",
        "correct --model clf --data rows.csv --out clf/config.json",
        "rebalance rows.csv --data rows.csv",
    ],
)
def test_an_output_never_replaces_an_input(run, desk, line):
    before = contents(desk)
    refused(run(*line.split()), "which is an input")
    assert contents(desk) == before


@posix
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("target", ["rows.csv", "clf/config.json"])
def test_nor_does_it_through_a_link(run, desk, link, target):
    link(Path("report.html"), target)
    refused(run("audit", "--model", "clf", "--data", "rows.csv", "--html", "report.html"), "which is an input")


def test_a_fix_and_the_model_behind_it_are_inputs(run, desk):
    assert run(*f"correct {MINE} --out fix.json".split()).status == 0
    assert run(*f"correct {MINE} --out fix.json".split()).status == 0, "an earlier output may be replaced"
    for output in ("fix.json", "mine.py"):
        refused(run("audit", "--model", "fix.json", "--data", "rows.csv", "--html", output), "which is an input")
    with pytest.raises(api.FairexplainError, match="which is an input"):
        api.load_fix("fix.json").save("fix.json")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_fix_is_not_saved_over_its_table(desk):
    with pytest.raises(api.FairexplainError, match="which is an input"):
        api.correct("mine.py:model", "rows.json").save("rows.json")
    assert len(json.loads(Path("rows.json").read_text())) == 200


def test_a_study_is_an_input_and_a_folder_of_its_name_is_not(run, desk, home):
    api.create("kept", "rows.csv", score_column="score")
    refused(run("audit", "--study", "kept", "--markdown", home / "studies/kept/study.json"), "which is an input")
    Path("kept").mkdir()
    assert run("audit", "--study", "kept", "--markdown", "kept/summary.md").status == 0


def test_two_outputs_need_two_files(run, desk):
    refused(run(*f"why {MINE} --html both --csv ./both".split()), "--html and --csv both name")


@posix
def test_an_output_keeps_its_permissions_and_a_link_to_it(run, desk):
    Path("private.md").touch(0o600)
    Path("link.md").symlink_to("private.md")
    assert run(*f"audit {SCORES} --markdown link.md".split()).status == 0
    assert Path("link.md").is_symlink()
    assert Path("private.md").read_text().startswith("## Fairness")
    assert stat.S_IMODE(Path("private.md").stat().st_mode) == 0o600


@posix
def test_an_output_goes_into_a_pipe(run, desk):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert run(*f"audit {SCORES} --markdown pipe".split()).status == 0
    assert os.read(reader, 11) == b"## Fairness"
    os.close(reader)
    assert Path("pipe").is_fifo()


@posix
def test_an_output_follows_what_was_printed_where_standard_output_is_a_file(desk):
    with Path("log").open("w") as log:
        print("earlier", file=log, flush=True)
        subprocess.run([*COMMAND, *f"audit {SCORES} --markdown /dev/stdout".split()], stdout=log, check=True)
    printed, _ = Path("log").read_text().split("## Fairness")
    assert printed.startswith("earlier\n")
    assert "score" in printed


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_that_takes_one_value_is_refused_twice(name):
    command = COMMANDS[name]
    for option in (each for each in command.params if each.param_type_name == "option" and not each.multiple):
        once = [option.opts[0]] if option.is_flag else [option.opts[0], "1"]
        with pytest.raises(api.FairexplainError, match=f"{option.opts[0]} is given twice"):
            command.make_context(name, [*once, *(option.secondary_opts or once)])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"audit {MINE} --decision-threshold 0.3 --decision-threshold 0.7", "--decision-threshold is given twice"),
        (f"audit {MINE} --map a=toxic --map a=fine", "--map is given twice for a"),
        ("train --study demo --method ibm --set steps=1 --set steps=2", "--set is given twice for steps"),
        ("train --study demo --method ibm --seed 1 --set seed=2", "seed is given twice"),
        ("cues --study demo --evidence dorm --not-evidence dorm", "both --evidence and --not-evidence"),
        ("why --study demo --wrong-label 1 --right-label 1", "both --wrong-label and --right-label"),
        (f"audit {MINE} --max-accuracy-drop 0.1", "older version"),
        (f"audit {MINE} --baseline old.json", "baseline"),
        (f"why {MINE} --score-column score", "one model"),
        (f"audit {MINE} --budget 0", "--budget would do nothing"),
        (f"audit {MINE} --aggregation max,max,max", "--aggregation would do nothing"),
        (f"audit {SCORES} --max-calls 10", "--max-calls would do nothing"),
        ("audit --data rows.csv --prediction-column said --score-scale margin", "--score-scale would do nothing"),
        (f"audit {SAID} --decision-threshold 0.7", "--decision-threshold would do nothing"),
        (f"why {SAID} --decision-threshold 0.7", "--decision-threshold would do nothing"),
        (f"create new {SAID} --decision-threshold 0.7", "--decision-threshold would do nothing"),
        ("probe --model mine.py:bare --cues ages --decision-threshold 0.7", "--decision-threshold would do nothing"),
        ("audit --model mine.py:named --data rows.csv --score-scale 0,100", "--score-scale would do nothing"),
        ("explain a --model mine.py:named --score-scale margin", "--score-scale would do nothing"),
        (f"audit {SCORES} --decision-threshold toxic=0.7 --decision-threshold TOXIC=0.2", "twice for one target"),
        (f"audit {SCORES} --target toxic --decision-threshold spam=0.7", "has no value for toxic"),
        (f"why {MINE} --target toxic --decision-threshold spam=0.7", "has no value for toxic"),
        (f"correct {MINE} --out fix.json --target toxic --decision-threshold spam=0.7", "has no value for toxic"),
        ("probe --study demo --model vanilla --target a --decision-threshold b=0.7", "has no value for a"),
        (f"audit {SCORES} --weight-column=", "--weight-column is empty"),
        ("cues --study demo --forget dorm", "neither added nor ruled on"),
        ("cues --study demo --add dorm --forget Dorm", "also given to another option"),
        (f"audit {MINE} --evidence awfull", "No text holds “awfull”. Did you mean “awful”?"),
        (f"audit {MINE} --evidence tuli", "--evidence would do nothing"),
        ("audit --study demo --no-cache", "--cache would do nothing"),
        ("audit --study demo --text-column said", "--text-column would do nothing"),
        ("audit --study demo --threshold 0", "--threshold would do nothing"),
        ("why --study demo --positive negative", "--positive would do nothing"),
        ("why --study demo --wrong-label 1 --dry-run", "--wrong-label would do nothing"),
        (f"audit --study demo {SCORES}", "past answers would do nothing"),
        ("explain a --model mine.py:model --aggregation max,max,max", "--aggregation would do nothing"),
        ("explain a --study demo --score-scale margin", "--score-scale would do nothing"),
        ("probe --study demo --model vanilla --score-scale margin", "--score-scale would do nothing"),
        (f"correct {MINE} --out fix.json --name mine", "--name would do nothing"),
        (f"correct {MINE} --out fix.json --score-column score", "past answers would do nothing"),
        ("correct --study demo --decision-threshold 0.7", "--decision-threshold would do nothing"),
        ("correct --study demo --map a=b", "--map would do nothing"),
        (f"rebalance new.csv {SCORES}", "past answers would do nothing"),
        ("rebalance new.csv --study demo --label-column y", "--label-column would do nothing"),
        ("cues --study demo --group older", "--group would do nothing"),
        (f"create new {MINE} --no-train --backbone clf", "--backbone would do nothing"),
        (f"create new {SCORES} --set epochs=1", "--set would do nothing"),
        ("create new --data rows.csv --map a=b", "--map would do nothing"),
        ("create new --data rows.csv --score-scale margin", "--score-scale would do nothing"),
        ("train --study demo --method ad --exempt refund", "exempt_words would do nothing"),
        ("train --study demo --method ibm --set cbe_gamma=2", "cbe_gamma would do nothing"),
        ("train --study demo --method ibm --set epochs=9", "epochs would do nothing"),
        ("train --study demo --method vanilla --set steps=9", "steps would do nothing"),
        ("sweep --study demo --set ibm_lambda=2", "ibm_lambda would do nothing"),
        ("sweep --study demo --background --budget 0.1", "--budget would do nothing"),
    ],
)
def test_an_option_that_would_be_dropped_is_refused(run, desk, line, reason):
    result = run(*line.split())
    assert result.status == 2
    assert reason in " ".join(result.err.split())
    assert api.jobs() == []


def test_python_refuses_the_same():
    with pytest.raises(api.FairexplainError, match="--budget would do nothing"):
        worlds.audited(worlds.model(), budget=0.05)
    with pytest.raises(api.FairexplainError, match="--encoding would do nothing"):
        worlds.audited(worlds.model(), encoding="cp1252")


def test_a_threshold_for_named_labels_is_refused_after_one_call():
    asked = []
    with pytest.raises(api.FairexplainError, match="--decision-threshold would do nothing"):
        worlds.audited(lambda texts: asked.extend(texts) or ["toxic"] * len(texts), decision_threshold=0.7)
    assert len(asked) == 1


def test_what_a_study_of_past_labels_cannot_use_is_refused(run, desk):
    api.create("kept", "rows.csv", prediction_column="said")
    for line in ("audit --decision-threshold 0.7", "audit --budget 0.1", "why --max-calls 100"):
        refused(run(*line.split(), "--study", "kept"), f"{line.split()[1]} would do nothing")


@pytest.mark.parametrize("positive", ["zzz", "0"])
def test_a_positive_that_no_label_column_has_is_refused(positive):
    with pytest.raises(api.FairexplainError, match="--positive would do nothing"):
        api.audit(models=[worlds.heads()], data=worlds.tagged(60), label_columns=["toxic", "spam"], positive=positive)


SECRET = "Zq7 has a secret that is nobody's business"


@pytest.mark.parametrize(
    "model",
    [
        lambda texts: [{}[text] for text in texts],
        lambda texts: [float(text) for text in texts],
        lambda texts: [{"sequence": text, "labels": ["toxic"], "scores": [0.5]} for text in texts],
        lambda texts: [(text, 0.5) for text in texts],
        lambda texts: [*texts],
    ],
)
def test_a_models_failure_quotes_no_text(model):
    rows = worlds.table(60).assign(text=lambda rows: SECRET + " " + rows["text"])
    with pytest.raises(api.FairexplainError) as refusal:
        api.audit(models=[model], data=rows)
    assert "Zq7" not in str(refusal.value)


@pytest.mark.parametrize("role", ["weight", "time", "member", "language", "prediction", "score", None])
def test_nor_does_a_column_in_the_wrong_role_or_a_missing_header(run, desk, role):
    rows = pd.read_csv("rows.csv")
    rows.assign(body=SECRET + " " + rows["text"]).to_csv("rows.csv", index=False, header=bool(role))
    result = run("audit", *SCORES.split(), *([f"--{role}-column", "body"] if role else []))
    assert (result.status, "Zq7" in result.err) == (2, False)


def test_the_modules_that_a_model_imports_and_the_files_that_they_name_are_inputs(run, desk):
    Path("parts/inner").mkdir(parents=True)
    Path("parts/inner/core.py").write_text("import loading")
    Path("loading.py").write_text("TABLE = 'texts.txt'")
    Path("top.py").write_text("from parts.inner import core")
    for output in ("parts/inner/core.py", "texts.txt"):
        refused(run("audit", "--model", "top.py:core", "--data", "rows.csv", "--html", output), "which is an input")


def test_a_threshold_stands_if_one_model_has_scores():
    graded = worlds.model()
    result = worlds.audited(lambda texts: graded(texts) > 0.5, graded, data=worlds.table(200), decision_threshold=0.7)
    assert any("does not apply to lambda" in each for each in result["warnings"])


@pytest.mark.parametrize("label_map", [None, {"toxic": "toxic"}])
def test_one_low_score_does_not_settle_a_scale(label_map):
    rows, graded = worlds.table(200), worlds.model()

    def percents(texts):
        shares = np.where(np.array(texts) == rows["text"][0], 0.005, graded(texts))
        return [{"toxic": 100 * share} for share in shares]

    result = worlds.audited(percents, data=rows, decision_threshold=50, label_map=label_map)
    assert result["models"][0]["accuracy"]["value"] > 0.7


def test_evidence_that_is_in_the_table_and_no_cue_breaks_no_gate():
    """Next month's table may make a cue of it again."""
    result = worlds.audited(worlds.model(), evidence=[worlds.FILLERS[0], "tulip"])
    assert any(f"No cue of this table holds “{worlds.FILLERS[0]}”," in each for each in result["warnings"])


def test_a_dry_run_says_that_it_checks_no_limit(run, desk):
    result = run(*f"audit {MINE} --dry-run --min-accuracy 1 --html report.html".split())
    assert (result.status, Path("report.html").exists()) == (0, False)
    assert "checks no limit" in result.err


@pytest.mark.parametrize("name", ["explain", "audit", "why", "probe", "correct", "mend", "train", "create"])
def test_each_keyword_is_a_flag(name):
    keywords = inspect.signature(getattr(api, name)).parameters.keys() - {"progress", "table", "parts"}
    assert keywords <= {each.name for each in COMMANDS[name].params}


@pytest.fixture
def served(monkeypatch):
    """What Streamlit would have been started with."""
    started = []
    monkeypatch.setenv("FAIREXPLAIN_PUBLIC", "0")
    monkeypatch.setattr("socket.getfqdn", lambda: "audit.example")
    monkeypatch.setattr("streamlit.web.cli._main_run", lambda *_, flag_options: started.append(flag_options))
    return started


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("", ["localhost:8501", "127.0.0.1:8501", "[::1]:8501"]),
        ("--host 0.0.0.0 --public", ["localhost", "audit.example:8501"]),
        ("--allow-host proxy.example --trust-network", ["localhost", "proxy.example"]),
    ],
)
def test_the_server_answers_only_to_its_own_names(run, served, monkeypatch, flags, names):
    from streamlit.web.server.starlette.starlette_websocket import is_host_allowed

    assert run("serve", *flags.split()).status == 0
    monkeypatch.setattr("streamlit.config.get_option", {"server.allowedHosts": served[0]["server_allowedHosts"]}.get)
    assert all(map(is_host_allowed, names))
    assert not is_host_allowed("elsewhere.example:8501")


def test_so_does_one_that_streamlit_starts():
    server = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())["server"]
    assert server["allowedHosts"] == ["localhost", "127.0.0.1", "::1"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--host 0.0.0.0", "or --trust-network"),
        ("--host ::", "or --trust-network"),
        ("--allow-host proxy.example", "or --trust-network"),
        ("--trust-network", "would do nothing"),
        ("--host 0.0.0.0 --public --trust-network", "would do nothing"),
    ],
)
def test_sharing_the_whole_dashboard_needs_an_opt_in(run, served, flags, reason):
    refused(run("serve", *flags.split()), reason)
    assert not served


def test_rebalancing_weighs_a_row_as_that_many_copies_of_it():
    rows = worlds.table(300)
    rows["w"] = np.where((rows["group"] == "a") & (rows["label"] == "toxic"), 5, 1)
    rows.loc[0, "w"] = 0
    weighted = api.rebalance(rows, weight_column="w").query("counterfactual == 0")
    copied = api.rebalance(rows.loc[rows.index.repeat(rows["w"])]).query("counterfactual == 0")
    cells = [each.groupby(["group", "label"])["row_weight"].sum() for each in (weighted, copied)]
    pd.testing.assert_series_equal(*cells)
    assert weighted["row_weight"].iloc[0] == 0
