"""What commands print, and what they show while they work."""

import json
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any, TypeVar

import typer

from fairexplain import api
from fairexplain.errors import FairexplainError, FairexplainWarning
from fairexplain.progress import Progress
from fairexplain.records import Note, note
from fairexplain.report.notes import worded
from fairexplain.report.terminal import PlainConsole, errors, progress_bar

Result = TypeVar("Result")

COLUMNS, _WIDEST = 100, 160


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


def check_details(details: bool, *, is_printed: bool) -> None:
    if details and not is_printed:
        raise FairexplainError("--details would do nothing: it lengthens the summary, and none is printed.")


def exit_if_failed(failures: list[str]) -> None:
    if failures:
        errors.print("\n".join(f"Failed: {failure}" for failure in failures))
        raise typer.Exit(1)


def show(*things: Any) -> None:
    """Within 100 columns, or a narrower terminal's. Only a table whose words need more room takes it."""
    console = PlainConsole()
    room = console.width if console.is_terminal else _WIDEST
    for thing in things:
        if isinstance(thing, str):
            console.print(_wrapped(thing, min(room, COLUMNS)), soft_wrap=True)
        else:
            needed = console.measure(thing, options=console.options.update_width(_WIDEST)).minimum
            console.width = min(room, COLUMNS if needed <= COLUMNS else _WIDEST)
            console.print(thing)


def _wrapped(text: str, width: int) -> str:
    """A path or a flag is never split, so that it can be copied."""
    lines = (textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in text.split("\n"))
    return "\n".join(lines)


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False, indent=2))


def warn(messages: Iterable[str | Note | None]) -> None:
    for message in filter(None, messages):
        errors.print(f"Warning: {worded(message) if isinstance(message, Note) else message}")
