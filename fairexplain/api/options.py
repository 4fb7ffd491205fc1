"""How an option is declared, and the options that several functions share.

A keyword annotated with an `Option` is also a flag of its command: the name, type and default are the keyword's.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError

Location = str | os.PathLike[str]

TABLE, CALLS, GATE = "Reading the table", "A model whose calls cost", "The gate"


@dataclass(frozen=True)
class Option:
    help: str
    cli_type: Any = None  # where the command line takes less than Python does; a list's flag may be repeated
    flag: str | None = None  # if not the keyword with dashes
    parse: Callable[[Any], Any] | None = None  # from the command line's value to Python's
    panel: str | None = None  # its heading in --help
    positional: bool = False
    is_input: bool = False  # it may name files, which no output may replace
    is_output: bool = False

    def __repr__(self) -> str:
        return repr(self.help)  # as help() shows it


def refuse_unused(reason: str, **options: object) -> None:
    """Refuses the first of these that was given."""
    for name, value in options.items():
        if value is not None and not (isinstance(value, Sized) and len(value) == 0):
            raise FairexplainError(f"--{name.replace('_', '-')} would do nothing: {reason}.")


def check_threshold_is_used(thresholds: object, targets: object) -> None:
    asked = [str(each) for each in listed(targets)]
    if asked and isinstance(thresholds, Mapping) and not any(matching(str(name), asked) for name in thresholds):
        refuse_unused(f"it has no value for {' or '.join(asked)}, which --target names", decision_threshold=thresholds)


def optional_name(given: object) -> str | None:
    """A label, a target or a group may be given as a number."""
    return None if given is None else str(given)


def label_names(label_map: Mapping[str, object] | None) -> dict[str, str]:
    return {str(output): str(label) for output, label in (label_map or {}).items()}


def listed(given: Any) -> list[Any]:
    """None, one or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def pairs(entries: Iterable[str]) -> dict[str, str]:
    found = {}
    for entry in entries:
        name, equals, value = map(str.strip, entry.partition("="))
        if not equals or not name:
            raise ValueError(f"takes NAME=VALUE, not {entry!r}")
        if name in found:
            raise ValueError(f"is given twice for {name}, and takes one value")
        found[name] = value
    return found


def _thresholds(entries: list[str]) -> float | dict[str, float]:
    if any("=" in entry for entry in entries):
        return {name: _threshold(value) for name, value in pairs(entries).items()}
    if len(entries) > 1:
        raise ValueError("is given twice, and takes one value. For several targets, write TARGET=0.7")
    return _threshold(entries[0])


def _threshold(typed: str) -> float:
    try:
        return float(typed)
    except ValueError:
        raise ValueError(f"is a number, such as 0.7, and not {typed!r}") from None


_MODEL = "A hub name, a folder, FILE.py:NAME, ENDPOINT.toml or FIX.json; or a study's model."

Study = Annotated[str, Option("The study's name.", is_input=True)]
OptionalStudy = Annotated[str | None, Option("The study's name.", is_input=True)]
Model = Annotated[Any, Option(_MODEL, str, is_input=True)]
Models = Annotated[Sequence[Any], Option(f"{_MODEL} Repeat for more.", list[str], "--model", is_input=True)]
Helper = Annotated[Any, Option("A model that predicts the group: a hub name or folder.", str, is_input=True)]
Data = Annotated[Any, Option("A CSV, TSV, JSON Lines, Parquet or xlsx file.", Path, is_input=True)]
Target = Annotated[object, Option("One label or head, where there are several.", str)]
Error = Annotated[str | None, Option("false-alarms or misses; else the one with the worse gap.")]
Gap = Annotated[str | None, Option("The gap to lead with: risk_difference, tpr_gap or fpr_gap.")]
Aggregation = Annotated[
    str | None, Option("How attention is reduced over heads, layers and queries, as in sum,max,mul.")
]
LabelMap = Annotated[
    Mapping[str, object] | None,
    Option("A model's output and the table's label, as in LABEL_1=toxic.", list[str], "--map", pairs, TABLE),
]
DecisionThreshold = Annotated[
    float | Mapping[str, float] | None,
    Option(
        "The score from which a model says yes, as in 0.7; or TARGET=0.7, repeated for more targets.",
        list[str],
        parse=_thresholds,
    ),
]
ScoreScale = Annotated[Any, Option("If scores are no probabilities: margin, or a range such as 0,100.", str)]
MaxCalls = Annotated[int | None, Option("Ask the models about this many texts at most.", panel=CALLS)]
Cache = Annotated[
    bool | str | None,
    Option("Keep answers on disk, and reuse those of earlier runs.", bool, panel=CALLS),
]
Budget = Annotated[float | None, Option("The accuracy that a fix may cost; 0.02 is two points.")]
MaxTrade = Annotated[float | None, Option("How far the opposite error may rise, over all rows; 0.05 is five points.")]
MaxGroupHarm = Annotated[float | None, Option("How far either error may rise for any one group; else as --max-trade.")]
Start = Annotated[str | None, Option("The model to start from.", flag="--from")]
Name = Annotated[str | None, Option("The new model's name.")]
Background = Annotated[bool, Option("Queue the job and return at once.")]
