"""Stand-ins for what Windows does differently. Nothing here has run on Windows."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from fairexplain.jobs.spawning import spawn_worker
from fairexplain.mitigations.settings import Settings
from fairexplain.studies import files


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    monkeypatch.setattr(psutil, "WINDOWS", True)
    monkeypatch.setattr(files, "_WAITS", (0, 0, 0))


def hold_open(monkeypatch, method, times):
    real, refusals = getattr(Path, method), iter(range(times))

    def shared(*arguments):
        if next(refusals, None) is not None:
            raise PermissionError(13, "The file is being used by another process")
        return real(*arguments)

    monkeypatch.setattr(Path, method, shared)


def test_a_write_a_read_and_a_removal_wait_for_another_process(monkeypatch, tmp_path):
    for method in ("replace", "read_bytes", "rename"):
        hold_open(monkeypatch, method, 2)
    files.write_record(tmp_path / "a.json", Settings(seed=7))
    assert files.read_record(tmp_path / "a.json", Settings).seed == 7
    files.discard(tmp_path / "a.json")
    assert not list(tmp_path.iterdir())


def test_a_file_that_stays_open_is_left_as_it_was(monkeypatch, tmp_path):
    files.write_record(tmp_path / "a.json", Settings(seed=7))
    hold_open(monkeypatch, "replace", 100)
    with pytest.raises(PermissionError):
        files.write_record(tmp_path / "a.json", Settings(seed=8))
    assert files.read_record(tmp_path / "a.json", Settings).seed == 7


def test_a_worker_gets_a_process_group_and_a_hidden_console_of_its_own(monkeypatch, tmp_path):
    given = {}
    monkeypatch.setattr(
        subprocess, "Popen", lambda _, **options: given.update(options) or SimpleNamespace(pid=1, wait=int)
    )
    spawn_worker(tmp_path)
    assert (given["creationflags"], given.get("start_new_session")) == (0x08000200, None)


def test_the_server_runs_in_the_process_that_was_started(run, monkeypatch):
    served = []
    monkeypatch.setattr("os.execv", lambda *_: sys.exit("Windows would return to the prompt"))
    monkeypatch.setattr("streamlit.web.cli._main_run", lambda *_, flag_options: served.append(flag_options))
    assert run("serve", "--port", 8000).status == 0
    assert served[0]["server_port"] == 8000
