"""Helpers that several test files use."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fairexplain import files
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue, worker
from fairexplain.workspace.jobs.running import Running
from fairexplain.workspace.study import write_rows

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "fairexplain.cli"]


def need(present, reason):
    """Skips the test, except in CI, where what it needs must be there."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_shared():
    need(SHARED.is_dir(), "needs the real data in ../shared/data")


def bundle_without_texts(rows, folder, monkeypatch, name="hate-race"):
    """Makes a bundled study one of these rows, so that no real text is needed, and returns their texts."""
    write_rows(folder / "app" / "assets" / "studies" / name, rows, open_study("hate-race").manifest)
    monkeypatch.setattr("fairexplain.workspace.catalog.app_root", lambda: folder / "app")
    return rows["text"]


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def run_process(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def set_state(job, state, **changes):
    files.write_record(queue.job_folder(job.id) / queue.JOB_FILE, job.changed(state=state, **changes))
    return job.id


def work_on(job_id, **options):
    return Running(job_id, **options).run(worker._work)


def ended(job_id):
    wait_for(lambda: not queue.read_job(job_id).is_open)
    return queue.read_job(job_id)
