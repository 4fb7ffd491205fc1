"""The light install of docs/gate.md, stood in for by a folder of links to just the packages that it brings."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fairexplain import install
from tests import worlds
from tests.support import ROOT

LIGHT = [line for line in (ROOT / "requirements-light.txt").read_text().splitlines() if not line.startswith("#")]
LEFT_OUT = {*install.DASHBOARD, "nomquamgender", "protobuf", "sentencepiece"}

ESTIMATOR = """
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

rows = pd.read_csv("rows.csv")
model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(rows["text"], rows["score"] > 0.5)
"""
RUN_EACH = """
import sys
from fairexplain import cli
from fairexplain.models.prompted import chat

for command in sys.argv[1:]:
    sys.argv = ["fairexplain", *command.split()]
    try:
        cli.main()
    except SystemExit as stop:
        print(f"<status {stop.code}>", file=sys.stderr)
"""
MINE, SCORES = "--model mine.py:model --map True=toxic --data rows.csv", "--score-column score --data rows.csv"
WORKS = [
    f"audit {MINE} --html audit.html --markdown audit.md",
    f"why {MINE} --html why.html",
    f"correct {MINE} --out fix.json",
    f"audit {SCORES} --html scores.html",
    f"why {SCORES}",
    "audit --study demo --model pairing --min-accuracy 0.5",
]
REFUSED = [
    "serve",
    "audit --model a-folder --data rows.csv",
    "explain hello --study demo",
    "create new --data rows.csv",
    "train --study demo --method ibm",
    "export demo exported --model vanilla",
]


def brought_by(requirements):
    found, waiting = {}, list(map(Requirement, requirements))
    while waiting:
        if (name := canonicalize_name((wanted := waiting.pop()).name)) not in found:
            found[name] = metadata.distribution(name)
            extras = [{"extra": extra} for extra in ("", *wanted.extras)]
            own = map(Requirement, found[name].requires or ())
            waiting += [each for each in own if not each.marker or any(map(each.marker.evaluate, extras))]
    return found


def test_its_list_is_the_projects_own_less_what_is_refused():
    whole = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [each for each in whole if Requirement(each).name not in LEFT_OUT] == LIGHT
    assert LEFT_OUT.isdisjoint(brought_by(LIGHT))


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
def test_it_audits_explains_and_corrects_and_names_the_command_that_adds_the_rest(tmp_path):
    (site := tmp_path / "site").mkdir()
    for each in (*brought_by(LIGHT).values(), metadata.distribution("fairexplain")):
        tops = {line.partition(",")[0].partition("/")[0] for line in each.read_text("RECORD").splitlines()}
        for top in tops - {"..", "fairexplain", *os.listdir(site)}:  # noqa: PTH208
            (site / top).symlink_to(each.locate_file(top))
    rows = worlds.table(300)
    rows.assign(score=worlds.model({"tulip": 3}, bias=-0.5)(rows["text"])).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "mine.py").write_text(ESTIMATOR)
    done = subprocess.run(
        [sys.executable, "-S", "-c", RUN_EACH, *WORKS, *REFUSED],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(site)])},
        capture_output=True,
        text=True,
        check=True,
    )
    results = re.findall(r"(.*?)<status (\d+)>", done.stderr, re.DOTALL)
    assert [int(status) for _, status in results] == [0] * len(WORKS) + [2] * len(REFUSED), done.stderr
    for said, _ in results[len(WORKS) :]:
        command = re.search(r"which the light install lacks.*\npip install (.*)", said)
        assert command, said
        assert {Requirement(each.strip('"')).name for each in command[1].split()} == LEFT_OUT
