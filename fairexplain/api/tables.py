"""The options with which a user's table is read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Annotated, Any, TypedDict, Unpack

from pandas.api.types import is_numeric_dtype

from fairexplain.api.options import TABLE, Option, refuse_unused
from fairexplain.data.columns import header_key
from fairexplain.data.groups import parse_relation
from fairexplain.data.labelled import ANSWER, Columns, LabelledTable, label_cells, load_cells, load_table
from fairexplain.data.times import parse_date_order
from fairexplain.data.values import as_typed
from fairexplain.errors import FairexplainError, naming
from fairexplain.progress import SILENT, Progress


def _option(meaning: str, cli_type: Any = None, flag: str | None = None) -> Option:
    return Option(meaning, cli_type, flag, panel=TABLE)


Names = str | Sequence[str] | None


class TableOptions(TypedDict, total=False):
    text_column: Annotated[str | None, _option("If not named text.")]
    label_column: Annotated[
        Names, _option("If not named label. Repeat for a column of yes and no for each.", list[str])
    ]
    group_column: Annotated[Names, _option("If not named group. Repeat for more, and their intersections.", list[str])]
    member_columns: Annotated[
        Names, _option("One group's column, of 0 and 1 or of shares. Repeat for more.", list[str], "--member-column")
    ]
    mentions: Annotated[
        Names,
        _option("Groups from the texts: race, gender, religion, orientation or age. Repeat for more.", list[str]),
    ]
    group_relation: Annotated[
        str | None, _option("How the columns' groups stand to their texts: author, mentioned or inferred.")
    ]
    bins: Annotated[str | Sequence[float] | None, _option("Where to cut a group column of numbers, as in 30,50.", str)]
    score_column: Annotated[Names, _option("A model's past scores, in place of the model. Repeat for more.", list[str])]
    prediction_column: Annotated[Names, _option("A model's past labels, in place of the model.", list[str])]
    weight_column: Annotated[str | None, _option("How much each row counts in every rate.")]
    language: Annotated[str | None, _option("Of every text, as in de or German. Without it, it is identified.")]
    language_column: Annotated[str | None, _option("Each text's language, if that column is not named language.")]
    positive: Annotated[object, _option("The label that gaps are about. Of many classes, each in turn.", str)]
    threshold: Annotated[float | None, _option("If labels are scores, the lowest positive one.")]
    encoding: Annotated[str | None, _option("Of a text file that is not UTF-8, as in cp1252.")]
    # Python's plurals, for a list of columns.
    label_columns: Names
    score_columns: Names


class LogOptions(TableOptions, total=False):
    """An audit and a study take these too."""

    time_column: Annotated[str | None, _option("Each row's date, for rates over time.")]
    date_order: Annotated[str | None, _option("Of dates such as 01/02/2026, if none shows it: dmy, mdy or ymd.")]


def open_table(data: Any, **options: Unpack[TableOptions]) -> LabelledTable | None:
    """`data` is a file, a table in memory, one that was read already, or None."""
    _check_keywords(options, TableOptions)
    return _opened(data, LogOptions(**options), SILENT, may_lack_labels=False)


def open_log(data: Any, progress: Progress = SILENT, **options: Unpack[LogOptions]) -> LabelledTable | None:
    """The same, of a table that may have dates, and no labels."""
    _check_keywords(options, LogOptions)
    return _opened(data, options, progress, may_lack_labels=True)


def _check_keywords(options: Mapping[str, object], declared: Any) -> None:
    if unknown := options.keys() - declared.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def _opened(data: Any, options: LogOptions, progress: Progress, *, may_lack_labels: bool) -> LabelledTable | None:
    if data is None or isinstance(data, LabelledTable):
        given = {name.replace("_columns", "_column"): value for name, value in options.items() if value is not None}
        refuse_unused("it is for reading a table. Give one (--data)", **given)
        return data
    if not isinstance(data, str | PathLike) or str(data).lower().endswith((".parquet", ".xlsx")):
        refuse_unused("it is for a text file, and this table is none", encoding=options.get("encoding"))
    chosen = replace(columns(**options), may_lack_labels=may_lack_labels)
    if not chosen.time:
        refuse_unused("it is for the dates of a --time-column", date_order=chosen.date_order)
    if chosen.mentions and not (chosen.groups or chosen.members):
        refuse_unused("it is for columns of groups, and these groups are mentioned", group_relation=chosen.relation)
    return load_table(data, chosen, options.get("encoding"), progress)


def open_training(data: Any, **options: Unpack[TableOptions]) -> LabelledTable:
    """A model's training rows, read as its table is. They need no groups, and have no scores or weights."""
    wanted = columns(**LogOptions(**options))
    wanted = replace(wanted, scores=(), predictions=(), weight=None, language_column=None, mentions=())
    with naming("The training table"):
        is_text_file = isinstance(data, str | PathLike) and not str(data).lower().endswith((".parquet", ".xlsx"))
        cells = load_cells(data, wanted.named, options.get("encoding") if is_text_file else None)
        groups = {header_key(name) for name in (*wanted.groups, *wanted.members) or ("group",)}
        if not groups <= set(map(header_key, cells.columns)):
            cells, wanted = (
                cells.assign(ungrouped="all rows"),
                replace(wanted, groups=("ungrouped",), members=(), bins=()),
            )
        return label_cells(cells, wanted)


def has_scores(table: LabelledTable) -> bool:
    """Whether any of its past answers are numbers, and not bare labels."""
    return any(is_numeric_dtype(table.rows[ANSWER + name].dropna().infer_objects()) for name in table.logged)


def columns(**options: Unpack[LogOptions]) -> Columns:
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
        mentions=_names(options.get("mentions")),
        relation=parse_relation(options.get("group_relation")),
        time=options.get("time_column"),
        date_order=parse_date_order(options.get("date_order")),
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
