"""A full disk and a read-only one. Each is a real file system, mounted where only the test's processes see it."""

import errno
import os
import shutil
import subprocess

import pytest

from tests.support import COMMAND, strict_json, wait_for

UNSHARE = ["unshare", "--map-root-user", "--mount"]


class Disk:
    def __init__(self, holder):
        self._enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]

    def shell(self, line):
        return subprocess.run([*self._enter, "sh", "-c", line], capture_output=True, text=True, check=False)

    def run(self, *arguments):
        return subprocess.run([*self._enter, *COMMAND, *arguments], capture_output=True, text=True, check=False)

    def fill(self):
        self.shell('cat /dev/zero >> "$FAIREXPLAIN_HOME/filler"')

    def models(self):
        audit = strict_json(self.run("audit", "--study", "small", "--json").stdout)
        return [model["name"] for model in audit["models"]]


@pytest.fixture
def disk(small, built_workspace, home):
    """The workspace, on 8 MB of its own."""
    if not shutil.which("unshare"):
        pytest.skip("needs Linux's unshare")
    line = 'mount -t tmpfs -o size=8m none "$1" && cp -r "$2" "$1" && echo ready && read _'
    command = [*UNSHARE, "sh", "-c", line, "sh", home, built_workspace / "studies"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            pytest.skip("needs permission to mount in a namespace of its own")
        yield Disk(holder)


def test_a_disk_that_fills_fails_the_job_with_the_cause_and_loses_nothing(disk):
    train = ("train", "--study", "small", "--method", "ibm", "--background")
    assert disk.run(*train, "--set", "steps=2000").returncode == 0
    disk.fill()

    def ended_job():
        (job,) = strict_json(disk.run("jobs", "--json").stdout)
        return job["state"] not in ("queued", "running") and job

    job = wait_for(ended_job)
    assert job["state"] == "failed"
    assert "Could not write to the workspace" in job["error"]
    assert os.strerror(errno.ENOSPC) in job["error"]
    assert disk.models() == ["vanilla"]
    disk.fill()
    refused = disk.run(*train)
    assert refused.returncode == 2
    assert os.strerror(errno.ENOSPC) in refused.stderr


def test_a_read_only_workspace_shows_its_studies_and_refuses_changes(disk):
    assert disk.shell('mount -o remount,bind,ro "$FAIREXPLAIN_HOME"').returncode == 0
    for change in (("train", "--study", "small", "--method", "ibm"), ("delete", "small", "--yes")):
        refused = disk.run(*change)
        assert refused.returncode == 2
        assert os.strerror(errno.EROFS) in refused.stderr
    assert disk.models() == ["vanilla"]
