"""Stand-ins for what Windows does differently. Nothing here has run on Windows."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch

from fairexplain import files
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.fixes.training import read, write
from fairexplain.workspace.jobs.queue import spawn_worker
from fairexplain.workspace.loader import read_record

THIS_PROCESS = psutil.Process()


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
    assert read_record(tmp_path / "a.json", Settings).seed == 7
    files.discard(tmp_path / "a.json")
    assert not list(tmp_path.iterdir())


def test_a_file_that_stays_open_is_left_as_it_was(monkeypatch, tmp_path):
    files.write_record(tmp_path / "a.json", Settings(seed=7))
    hold_open(monkeypatch, "replace", 100)
    with pytest.raises(PermissionError):
        files.write_record(tmp_path / "a.json", Settings(seed=8))
    assert read_record(tmp_path / "a.json", Settings).seed == 7


def test_a_worker_gets_a_process_group_and_a_hidden_console_of_its_own(monkeypatch, tmp_path):
    given = {}

    def start(command, **options):
        given.update(options, command=command)
        return SimpleNamespace(pid=7, wait=int)

    monkeypatch.setattr(subprocess, "Popen", start)
    assert spawn_worker(tmp_path) == 7
    assert (given["creationflags"], given.get("start_new_session")) == (0x08000200, None)
    assert given["command"][-2:] == ["fairexplain.workspace.jobs.worker", tmp_path.name]
    assert (given["stdin"], given["stdout"].name) == (subprocess.DEVNULL, str(tmp_path / "log.txt"))


def test_a_checkpoint_that_was_read_does_not_hold_its_file(tmp_path):
    write(path := tmp_path / "run.safetensors", {"weights": torch.ones(10_000)})
    state = read(path)
    assert str(path) not in {each.path for each in THIS_PROCESS.memory_maps()}
    assert state["weights"].sum() == 10_000


def test_the_server_runs_in_the_process_that_was_started(run, monkeypatch):
    served = []
    monkeypatch.setattr("os.execv", lambda *_: sys.exit("Windows would return to the prompt"))
    monkeypatch.setattr("streamlit.web.cli._main_run", lambda *_, flag_options: served.append(flag_options))
    assert run("serve", "--port", 8000).status == 0
    assert [(each["server_port"], each["server_address"]) for each in served] == [(8000, "localhost")]
