"""The options with which a user's table is read."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

from fairexplain.data.labelled import Columns, LabelledTable, load_table
from fairexplain.data.values import as_typed
from fairexplain.errors import FairexplainError

_PARTS_OF_A_TABLE = (
    "member_columns",
    "bins",
    "score_column",
    "score_columns",
    "prediction_column",
    "weight_column",
    "language",
    "language_column",
)


class TableOptions(TypedDict, total=False):
    text_column: str | None
    label_column: str | Sequence[str] | None
    label_columns: Sequence[str] | None  # one for each target, each saying yes or no
    group_column: str | Sequence[str] | None  # several are also crossed
    member_columns: Sequence[str] | None  # one for each group, of 0 and 1 or of shares
    bins: str | Sequence[float] | None  # where to cut a group column of numbers
    score_column: str | Sequence[str] | None  # a model's past scores, in place of the model
    score_columns: Sequence[str] | None
    prediction_column: str | Sequence[str] | None  # its past labels
    weight_column: str | None  # how much each row counts in every rate
    language: str | None  # of every text, as in de; else it is identified
    language_column: str | None
    positive: object
    threshold: float | None  # if the labels are scores, the lowest positive one
    encoding: str | None


def table(data: Any, **options: Unpack[TableOptions]) -> LabelledTable | None:
    if unknown := options.keys() - TableOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if data is None:
        if any(map(options.get, _PARTS_OF_A_TABLE)):
            raise FairexplainError(
                "Members, bins, weights, languages and columns of scores are parts of a table. Give one (--data)."
            )
        return None
    return load_table(data, columns(**options), options.get("encoding"))


def columns(**options: Unpack[TableOptions]) -> Columns:
    positive, threshold = options.get("positive"), options.get("threshold")
    return Columns(
        text=options.get("text_column"),
        labels=_names(options.get("label_column")) + _names(options.get("label_columns")),
        groups=_names(options.get("group_column")),
        members=_names(options.get("member_columns")),
        bins=_cuts(options.get("bins")),
        scores=_names(options.get("score_column")) + _names(options.get("score_columns")),
        predictions=_names(options.get("prediction_column")),
        weight=options.get("weight_column"),
        language=options.get("language"),
        language_column=options.get("language_column"),
        positive=None if positive is None else str(positive),
        threshold=None if threshold is None else as_typed(float(threshold)),
    )


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, [given] if isinstance(given, str) else () if given is None else given))


def _cuts(given: str | Sequence[float] | None) -> tuple[float, ...]:
    try:
        return tuple(
            map(float, given.replace(",", " ").split() if isinstance(given, str) else () if given is None else given)
        )
    except (TypeError, ValueError) as error:
        raise FairexplainError(f"Bins are numbers, as in 30,50, and not {given!r}.") from error
