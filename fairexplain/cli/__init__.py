"""The `fairexplain` command. Exit status: 0 done, 1 a --max-* limit was passed, 2 bad input."""

import io
import os
import sys

import typer

from fairexplain.cli import inspecting, judging, managing, serving, training
from fairexplain.errors import CancelledError, FairexplainError
from fairexplain.process import collect_garbage_seldom, is_first_process
from fairexplain.views.terminal import errors

app = typer.Typer(
    help="Find the words that give a protected group away to a text classifier, and retrain it to stop.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (serving, inspecting, judging, training, managing):
    app.add_typer(commands.app)


def main() -> None:
    collect_garbage_seldom()
    if not is_first_process():  # under `accelerate launch`, one process speaks for all
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may not be able to show every character of a text
    try:
        app()
    except FairexplainError as error:
        errors.print(f"Error: {error}")
        sys.exit(2)
    except CancelledError:
        errors.print("Cancelled.")
        sys.exit(130)
