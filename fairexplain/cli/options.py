"""Options that several commands share, and how commands print."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain.errors import FairexplainError
from fairexplain.views.terminal import PlainConsole, errors

_TABLE = "Reading the table"

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Study = Annotated[str, typer.Option(help="The study's name.")]
OptionalStudy = Annotated[str | None, typer.Option(help="The study's name.")]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help="A hub name or folder; with --study, one of its models. Repeat for more."),
]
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
TextColumn = Annotated[str | None, typer.Option(help="If not named text.", rich_help_panel=_TABLE)]
LabelColumn = Annotated[str | None, typer.Option(help="If not named label.", rich_help_panel=_TABLE)]
GroupColumn = Annotated[str | None, typer.Option(help="If not named group.", rich_help_panel=_TABLE)]
Positive = Annotated[str | None, typer.Option(help="The label that gaps are about.", rich_help_panel=_TABLE)]
Threshold = Annotated[
    float | None, typer.Option(help="If labels are scores, the lowest positive one.", rich_help_panel=_TABLE)
]
LabelMap = Annotated[
    list[str] | None,
    typer.Option("--map", help="A model's output and the table's label, as in LABEL_1=toxic.", rich_help_panel=_TABLE),
]


def pairs(entries: Iterable[str] | None, option: str) -> dict[str, str]:
    found = {}
    for entry in entries or ():
        key, equals, value = entry.partition("=")
        if not equals or not key.strip():
            raise FairexplainError(f"{option} takes NAME=VALUE, not {entry!r}.")
        found[key.strip()] = value.strip()
    return found


def show(*things: Any) -> None:
    console = PlainConsole()
    if not console.is_terminal:
        console.width = 160
    for thing in things:
        console.print(thing, soft_wrap=isinstance(thing, str))


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False, indent=2))


def warn(messages: Iterable[str | None]) -> None:
    for message in filter(None, messages):
        errors.print(f"Warning: {message}")
