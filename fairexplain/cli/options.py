"""Options that several commands share, and how commands print."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import files
from fairexplain.audit.calls import DryRun
from fairexplain.errors import FairexplainError
from fairexplain.progress import Progress
from fairexplain.records import Note, note
from fairexplain.report.notes import worded
from fairexplain.report.terminal import PlainConsole, errors, progress_bar

_TABLE, _CALLS = "Reading the table", "A model whose calls cost"

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Study = Annotated[str, typer.Option(help="The study's name.")]
OptionalStudy = Annotated[str | None, typer.Option(help="The study's name.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        help="A hub name, a folder, FILE.py:NAME, ENDPOINT.toml or FIX.json; or a study's model. Repeat for more.",
    ),
]
Model = Annotated[
    str | None,
    typer.Option(help="A hub name, a folder, FILE.py:NAME, ENDPOINT.toml or FIX.json; or a study's model."),
]
Error = Annotated[str | None, typer.Option(help="false-alarms or misses; else the one with the worse gap.")]
Helper = Annotated[str | None, typer.Option(help="A model that predicts the group: a hub name or folder.")]
Aggregation = Annotated[
    str | None, typer.Option(help="How attention is reduced over heads, layers and queries, as in sum,max,mul.")
]
Background = Annotated[bool, typer.Option("--background", help="Queue the job and return at once.")]
Start = Annotated[str | None, typer.Option("--from", help="The model to start from.")]
Seed = Annotated[int | None, typer.Option(help="The random seed.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", help="A training setting, as in steps=200. Repeat for more.")
]
Preset = Annotated[str | None, typer.Option(help="paper, or paper-reviews: the paper's training recipe.")]
Gap = Annotated[str | None, typer.Option(help="The gap to lead with: risk_difference, tpr_gap or fpr_gap.")]
Data = Annotated[Path | None, typer.Option(help="A CSV, TSV, JSON Lines, Parquet or xlsx file.")]
DecisionThreshold = Annotated[
    list[str] | None,
    typer.Option(help="The score from which a model says yes, as in 0.7; or TARGET=0.7, repeated for more targets."),
]
ScoreScale = Annotated[
    str | None, typer.Option(help="If scores are no probabilities: margin, or a range such as 0,100.")
]
Target = Annotated[str | None, typer.Option(help="One label or head, where there are several.")]
MaxCalls = Annotated[
    int | None, typer.Option(min=1, help="Ask the models about this many texts at most.", rich_help_panel=_CALLS)
]
IsDryRun = Annotated[bool, typer.Option("--dry-run", help="Count the calls, and make none.", rich_help_panel=_CALLS)]
Cache = Annotated[
    bool | None,
    typer.Option(help="Keep answers on disk. It is on for an endpoint, and with --max-calls.", rich_help_panel=_CALLS),
]
Budget = Annotated[float | None, typer.Option(help="The accuracy that a fix may cost; 0.02 is two points.")]
MaxTrade = Annotated[
    float | None, typer.Option(help="How far the opposite error may rise, over all rows; 0.05 is five points.")
]
Name = Annotated[str | None, typer.Option(help="The new model's name.")]
Html = Annotated[Path | None, typer.Option(help="Write the report to this file.")]
LabelMap = Annotated[
    list[str] | None,
    typer.Option("--map", help="A model's output and the table's label, as in LABEL_1=toxic.", rich_help_panel=_TABLE),
]


_TABLE_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "text_column": (str, "--text-column", "If not named text."),
    "label_columns": (list[str], "--label-column", "If not named label. Repeat for a column of yes and no for each."),
    "group_column": (list[str], "--group-column", "If not named group. Repeat for more, and their intersections."),
    "member_columns": (list[str], "--member-column", "One group's column, of 0 and 1 or of shares. Repeat for more."),
    "bins": (str, "--bins", "Where to cut a group column of numbers, as in 30,50."),
    "score_columns": (list[str], "--score-column", "A model's past scores, in place of the model. Repeat for more."),
    "prediction_column": (list[str], "--prediction-column", "A model's past labels, in place of the model."),
    "weight_column": (str, "--weight-column", "How much each row counts in every rate."),
    "language": (str, "--language", "Of every text, as in de or German. Without it, it is identified."),
    "language_column": (str, "--language-column", "Each text's language, if that column is not named language."),
    "positive": (str, "--positive", "The label that gaps are about. Of many classes, each in turn."),
    "threshold": (float, "--threshold", "If labels are scores, the lowest positive one."),
    "encoding": (str, "--encoding", "Of a text file that is not UTF-8, as in cp1252."),
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command every option for reading a table, which it takes as `**table`."""
    own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
    for name, (kind, flag, meaning) in _TABLE_OPTIONS.items():
        option = Annotated[kind | None, typer.Option(flag, help=meaning, rich_help_panel=_TABLE)]  # type: ignore[valid-type]
        own.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option))
    command.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in own}
    return command


@contextmanager
def working(as_json: bool = False) -> Iterator[Progress]:
    """Shows progress, and keeps whatever a user's own code prints out of the results. A dry run ends here."""
    try:
        with progress_bar() as progress, redirect_stdout(sys.stderr):
            yield progress
    except DryRun as stop:
        facts = stop.forecast._asdict()
        show_json(facts) if as_json else show(worded(note("forecast", **facts)))
        raise typer.Exit from None


def check_outputs(outputs: Mapping[str, Path | None], *inputs: object) -> None:
    """Each is to be a file of its own, and none of those that are read."""
    taken = {Path(str(each)).resolve() for each in inputs if each}
    for flag, path in outputs.items():
        if path and (path.is_dir() or path.resolve() in taken):
            raise FairexplainError(f"{flag} needs the name of a file to write, which {path} is not.")
        taken |= {path.resolve()} if path else set()


def write_file(path: Path, content: bytes) -> None:
    try:
        with files.staged(path.resolve()) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise FairexplainError(f"Could not write {path}: {files.cause(error)}.") from error


def exit_if_failed(failures: list[str]) -> None:
    if failures:
        errors.print("\n".join(f"Failed: {failure}" for failure in failures))
        raise typer.Exit(1)


def pairs(entries: Iterable[str] | None, option: str) -> dict[str, str]:
    found = {}
    for entry in entries or ():
        key, equals, value = entry.partition("=")
        if not equals or not key.strip():
            raise FairexplainError(f"{option} takes NAME=VALUE, not {entry!r}.")
        found[key.strip()] = value.strip()
    return found


def thresholds(entries: list[str] | None) -> float | dict[str, float] | None:
    try:
        if entries and not any("=" in each for each in entries):
            return float(entries[-1])
        return {name: float(each) for name, each in pairs(entries, "--decision-threshold").items()} or None
    except ValueError as error:
        raise FairexplainError(f"A decision threshold is a number, such as 0.7, and not {entries}.") from error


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
