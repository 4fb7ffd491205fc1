"""Staged writes, among files that are not ours."""

import subprocess
import sys

from fairexplain import files

KILLED_WRITER = """
import os, pathlib, sys
from fairexplain import files
with files.staged(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os._exit(0)
"""


def write(path, text):
    with files.staged(path) as draft:
        draft.write_text(text)


def test_tidying_up_removes_what_a_killed_writer_left_and_nothing_else(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "report"], check=True)
    (left,) = tmp_path.iterdir()
    theirs = [".staging-site", ".staging-", ".staging-20261225", f".staging-{10**30}-a", f"{left.name[:-8]}abcd1234"]
    for name in theirs:
        (tmp_path / name).mkdir()
    (tmp_path / ".staging-99999999-file").touch()
    write(tmp_path / "report", "whole")
    assert {path.name for path in tmp_path.iterdir()} == {*theirs, ".staging-99999999-file", "report"}


def test_a_write_in_progress_is_not_tidied_away(tmp_path):
    with files.staged(tmp_path / "first") as draft:
        draft.write_text("first")
        write(tmp_path / "second", "second")
    assert (tmp_path / "first").read_text() == "first"
