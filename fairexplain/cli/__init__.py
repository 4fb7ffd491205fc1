"""The `fairexplain` command. Exit status: 0 done, 1 the gate failed, 2 anything else went wrong, 130 cancelled."""

import io
import os
import sys
import traceback
from contextlib import suppress

import typer

from fairexplain.cli import asking_why, inspecting, judging, logs, managing, mending, serving, training
from fairexplain.errors import CancelledError, FairexplainError
from fairexplain.process import is_first_process, set_up_process
from fairexplain.report.terminal import errors

app = typer.Typer(
    help="Find who a text classifier wrongs and which words are behind it, and help the wronged group.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)
for commands in (serving, inspecting, logs, asking_why, judging, training, mending, managing):
    app.add_typer(commands.app)


def main() -> None:
    set_up_process()
    if not is_first_process():  # under `accelerate launch`, one process speaks for all
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may not be able to show every character of a text
    try:
        app(windows_expand_args=False)  # or a text such as "why?" is read as a pattern of file names
    except FairexplainError as error:
        _fail(f"Error: {error}")
    except OSError as error:
        _fail(f"Error: {error}.")
    except (CancelledError, KeyboardInterrupt):
        _fail("Cancelled.", 130)
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            _fail(f"Error: {stop.code}")
        sys.exit(_status(stop))
    except BaseException:
        _fail(traceback.format_exc())


def _fail(message: str, status: int = 2) -> None:
    with suppress(OSError, SystemExit):  # there may be nowhere to say it
        errors.print(message)
    sys.exit(status)


def _status(stop: SystemExit) -> int:
    """Only a command's own `typer.Exit(1)` keeps that status. Libraries use it for a closed pipe or a busy port."""
    if isinstance(stop.__context__, typer.Abort):
        return 130
    return 2 if stop.code == 1 and not isinstance(stop.__context__, typer.Exit) else int(stop.code or 0)
