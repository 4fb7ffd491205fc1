"""What the command line says to a terminal, and to a script."""

import errno
import socket
import sys

import pytest
import typer

from fairexplain.errors import FairexplainError
from fairexplain.report.table import Cell, Table
from fairexplain.report.terminal import PlainConsole
from fairexplain.wording import shares_in_ten
from tests.support import run_process

COMMANDS = "\x1b[2J\x1b]0;title\x07\x9b2Jolder"


def failing_with(monkeypatch, error):
    def fail():
        raise error

    monkeypatch.setattr("fairexplain.cli.managing.list_studies", fail)
    # Typer wraps both streams when a pipe closes.
    for stream in ("stdout", "stderr"):
        monkeypatch.setattr(f"sys.{stream}", getattr(sys, stream))


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (typer.Exit(1), 1, ""),
        (KeyError("ours"), 2, "KeyError: 'ours'"),
        (MemoryError(), 2, "MemoryError"),
        (OSError(errno.ENOSPC, "No space left"), 2, "Error: [Errno 28] No space left"),
        (BrokenPipeError(errno.EPIPE, "Broken pipe"), 2, ""),
        (SystemExit(1), 2, ""),
        (SystemExit("from a user's code"), 2, "from a user's code"),
        (EOFError(), 130, ""),
        (KeyboardInterrupt(), 130, ""),
    ],
    ids=repr,
)
def test_status_1_is_only_the_gates(run, monkeypatch, error, status, said):
    failing_with(monkeypatch, error)
    result = run("studies")
    assert result.status == status
    assert said in result.err


def test_a_busy_port_is_not_a_failed_gate(monkeypatch):
    monkeypatch.setenv("STREAMLIT_SERVER_HEADLESS", "true")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run_process("serve", "--host", "127.0.0.1", "--port", taken.getsockname()[1], timeout=120)
    assert done.returncode == 2
    assert "not available" in done.stderr


def test_control_characters_in_a_message_stay_out_of_the_terminal(run, monkeypatch):
    failing_with(monkeypatch, FairexplainError(COMMANDS))
    assert run("studies").err == "Error:  [2J ]0;title 2Jolder\n"


def test_and_so_do_those_in_a_table():
    console = PlainConsole()
    with console.capture() as printed:
        console.print(Table([COMMANDS], [[Cell(COMMANDS, COMMANDS)]]).rich())
    assert printed.get().count("older") == 3
    assert printed.get().replace("\n", "").isprintable()


@pytest.mark.parametrize("study", ["dialect", "hate-race"])
def test_an_audit_prints_a_short_summary_and_the_rest_on_request(run, study):
    brief, whole = run("audit", "--study", study), run("audit", "--study", study, "--details")
    assert max(map(len, (brief.out + whole.out).splitlines())) <= 100
    assert len(brief.out.splitlines()) <= 36
    assert ("AUSC" in brief.out, "AUSC" in whole.out, "--details" in brief.out) == (False, True, True)


def test_the_summary_counts_in_tens_and_names_groups_in_words(run):
    assert (
        "For African-American English, the original model wrongly calls 9 in 100 harmless tweets “abusive”, against "
        "3 in 100 for white-aligned English."
    ) in run("audit", "--study", "dialect").said


@pytest.mark.parametrize(
    ("shares", "said"),
    [
        ((0.3, 0.1), ["3 in 10", "1 in 10"]),
        ((0.3, 0.16), ["30 in 100", "16 in 100"]),
        ((0.31, 0.29), ["31 in 100", "29 in 100"]),
        ((0.012, 0.002), ["12 in 1,000", "2 in 1,000"]),
        ((0.2, 0.0), ["20 in 100", "0 in 100"]),
    ],
)
def test_two_rates_are_counted_out_of_the_same_number(shares, said):
    assert shares_in_ten(shares) == said


def test_why_and_probe_keep_their_tables_of_reasons_for_the_details(run, tmp_path):
    (tmp_path / "mine.py").write_text("from tests import worlds\nmodel = worlds.model({'iraq': 4}, bias=-1)")
    probe = ["probe", "--model", f"{tmp_path / 'mine.py'}:model", "--cues", "countries"]
    for command, heading in ((["why", "--study", "dialect"], "allowing for chance"), (probe, "Because")):
        brief, whole = run(*command), run(*command, "--details")
        assert (heading in brief.said, heading in whole.said, "--details" in brief.said) == (False, True, True)
        assert max(map(len, (brief.out + whole.out).splitlines())) <= 100


@pytest.mark.parametrize("command", ["audit", "why", "probe"])
def test_details_are_refused_where_no_summary_is_printed(run, command):
    refused = run(command, "--study", "demo", "--model", "vanilla", "--details", "--json")
    assert (refused.status, "--details would do nothing" in refused.err) == (2, True)
