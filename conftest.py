"""Fixtures for tests/ and for the examples in docstrings."""

import contextlib
import gc
import os
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
from filelock import FileLock
from hypothesis import settings

from fairexplain import api, cli, files
from fairexplain.data import demo
from fairexplain.models.explainers import EXPLAINERS
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.texts import rows_with_texts, texts_file
from tests import tiny

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")
# At full size these samples take longer than training a tiny model.
EXPLAINERS.update({name: replace(EXPLAINERS[name], sample=size) for name, size in (("occlusion", 8), ("gradients", 3))})


QUICK_FILES = "accounts cues dates gate groups identity languages mentions outcomes outputs tables verdicts words"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_light = {"small", "backbone"}.isdisjoint(getattr(item, "fixturenames", ()))
        if is_light and item.path.stem.removeprefix("test_") in QUICK_FILES.split():
            item.add_marker("quick")


def pytest_collection_finish():
    gc.freeze()  # dropping a backbone collects garbage, and would go through all of torch each time


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty workspace, and no job left running afterwards."""
    monkeypatch.setenv("FAIREXPLAIN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FAIREXPLAIN_DEVICE", "cpu")
    for name in ("FAIREXPLAIN_DATA", "FAIREXPLAIN_PUBLIC"):
        monkeypatch.delenv(name, raising=False)
    yield tmp_path / "home"
    for job in queue.list_jobs():
        if job.is_open and job.pid != psutil.Process().pid:
            with contextlib.suppress(psutil.Error):
                psutil.Process(job.pid).kill()


@pytest.fixture(scope="session")
def reviews():
    return demo.generate(900, seed=1)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("models") / "tiny-bert", initializer_range=0.1)


@pytest.fixture(scope="session")
def built_workspace(tmp_path_factory, reviews):
    """Built once, by whichever of xdist's workers needs it first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "built"
    with FileLock(folder.with_suffix(".lock")), pytest.MonkeyPatch.context() as patch:
        if folder.exists():
            return folder
        patch.setenv("FAIREXPLAIN_HOME", str(folder))
        patch.setenv("FAIREXPLAIN_DEVICE", "cpu")
        recipe = {"epochs": 3, "learning_rate": 5e-3, "retrain_learning_rate": 5e-3, "steps": 10}
        api.create("small", reviews, backbone=tiny.save_pretrained(base / "tiny-bert"), settings=recipe)
    return folder


@pytest.fixture
def small(built_workspace, home):
    """A study of a tiny model, with its helper and Vanilla, in this test's workspace."""
    shutil.copytree(built_workspace / "studies", home / "studies")
    return open_study("small")


@pytest.fixture
def no_workers(monkeypatch):
    """Jobs are queued, and wait for the test to run or end them."""
    monkeypatch.setattr(queue, "spawn_worker", lambda _: psutil.Process().pid)


@pytest.fixture
def part_of_demo():
    """Only a few of the demo's texts are at hand, so that retraining it is quick."""
    study, sizes = open_study("demo"), {"train": 64, "validation": 4, "test": 6}
    rows = pd.concat(rows_with_texts(study, split).head(size) for split, size in sizes.items())
    files.write_frame(texts_file(study), rows[["text"]].sort_index())


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command line in this process."""

    def invoke(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["fairexplain", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        captured = capsys.readouterr()
        said = " ".join(captured.out.split())  # without the breaks that keep it within 100 columns
        return SimpleNamespace(status=stop.value.code, out=captured.out, err=captured.err, said=said)

    return invoke
