"""What commands print, and what they show while they work."""

import json
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any, TypeVar

import typer

from fairexplain import api
from fairexplain.errors import FairexplainWarning
from fairexplain.progress import Progress
from fairexplain.records import Note, note
from fairexplain.report.notes import worded
from fairexplain.report.terminal import PlainConsole, errors, progress_bar

Result = TypeVar("Result")


@contextmanager
def working() -> Iterator[Progress]:
    """Shows progress, and keeps whatever a user's own code prints out of the results."""
    with progress_bar() as progress, redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.simplefilter("ignore", FairexplainWarning)  # a command says these in its own place
        yield progress


def call(function: Callable[..., Result], options: Mapping[str, Any]) -> Result:
    with working() as progress:
        return function(**options, progress=progress)


def show_forecast(function: Callable[..., object], options: Mapping[str, Any], as_json: bool, *skipped: object) -> None:
    """A dry run. `skipped` are the outputs and the limits that were given, which only the real run acts on."""
    with working():
        facts = api.count_calls(function, **options)
    if any(skipped):
        warn(["A dry run writes no file and checks no limit."])
    if as_json:
        show_json(facts)
    else:
        show(worded(note("forecast", **facts)))


def exit_if_failed(failures: list[str]) -> None:
    if failures:
        errors.print("\n".join(f"Failed: {failure}" for failure in failures))
        raise typer.Exit(1)


def show(*things: Any) -> None:
    console = PlainConsole()
    if not console.is_terminal:
        console.width = 160
    for thing in things:
        console.print(thing, soft_wrap=isinstance(thing, str))


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False, indent=2))


def warn(messages: Iterable[str | Note | None]) -> None:
    for message in filter(None, messages):
        errors.print(f"Warning: {worded(message) if isinstance(message, Note) else message}")
