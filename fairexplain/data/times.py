"""From a column of dates, as people write them, to each row's day. docs/tables.md lists the forms."""

import warnings
from typing import Literal, get_args

import pandas as pd

from fairexplain.data.values import as_numbers
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note
from fairexplain.wording import value_in_words

DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "-", "?")
_YEARS = (1971, 2200)  # a date outside them stands in for a missing one, or was misread
_EXCEL_DAYS = (25_934, 80_000)
_SECONDS = (1e8, 7e9)
_CLOCK = r"(?i)(?:[\s,:T]+|\s+at\s+)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\.?)?\s*(?:Z|UTC|GMT|[A-Z]{1,3}T)?$"
_IN_FIGURES = r"^(\d{1,2})\s?([/.-])\s?(\d{1,2})\s?[/.-]\s?(\d{4}|\d{2})(?:\D|$)"
_HAS_A_YEAR = r"\d{4}|\d{1,2}[\s/.-]+(?:\d{1,2}|[^\W\d]{3,9})[\s/.,-]+\d\d|[^\W\d]{3,9}\.? \d{1,2},? \d\d"


def parse_date_order(spelling: str | None) -> DateOrder | None:
    key = (spelling or "").strip().lower()
    if key and key not in DATE_ORDERS:
        raise FairexplainError(f"{spelling!r} is not an order of day, month and year. Use {', '.join(DATE_ORDERS)}.")
    return next((order for order in DATE_ORDERS if order == key), None)


def read_days(cells: pd.Series, order: DateOrder | None = None) -> tuple[pd.Series, list[Note]]:
    """A time that has an offset counts on its day in UTC. NaT where a cell is empty."""
    typed = cells.astype("str").rename(cells.name)
    typed = typed[~typed.str.lower().isin(_MISSING)]
    if typed.empty:
        raise FairexplainError(f"No row has a date in {cells.name!r}.")
    is_number = typed.str.fullmatch(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?") & ~typed.str.fullmatch(r"\d\d?\.\d{4}")
    parts = [_of_numbers(typed[is_number]), _of_words(typed[~is_number], order)]
    days = pd.concat([each.dt.floor("D").astype("datetime64[s]") for each in parts]).reindex(typed.index)
    if (wrong := typed.index[~days.dt.year.between(*_YEARS)]).size:
        raise FairexplainError(
            f"{cells.name!r} in row {wrong[0]} is {value_in_words(typed[wrong[0]])}, which can't be read as a "
            "date. Write it as in 2026-03-31, or empty the cell if the date is missing."
        )
    undated = len(cells) - len(typed)
    return days.reindex(cells.index), [note("undated", rows=undated, column=str(cells.name))] if undated else []


def _of_numbers(typed: pd.Series) -> pd.Series:
    """20260331; a spreadsheet's count of days; or Unix time, in any unit from seconds to nanoseconds."""
    numbers = as_numbers(typed)
    seconds = (numbers - 25_569).mul(86_400).where(numbers.between(*_EXCEL_DAYS))
    for per_second in (1, 1e3, 1e6, 1e9):
        seconds = seconds.fillna((numbers / per_second).where((numbers / per_second).between(*_SECONDS)))
    times = pd.to_datetime(seconds // 1, unit="s").astype("datetime64[s]")
    for layout, digits in (("%Y%m", 6), ("%Y%m%d", 8), ("%Y%m%d%H%M%S", 14)):
        packed = numbers[times.isna() & numbers.between(10 ** (digits - 1), 10**digits)].astype("int64")
        times = times.fillna(pd.to_datetime(packed.astype(str), format=layout, errors="coerce").astype(times.dtype))
    return times


def _of_words(typed: pd.Series, order: DateOrder | None) -> pd.Series:
    times = _parsed(typed[typed.str.match(r"\d{4}-\d\d")], format="ISO8601").reindex(typed.index)
    # Without the time of day, few cells are distinct, and each is parsed once.
    rest = typed[times.isna()].str.replace(r"^\[|\]$", "", regex=True).str.replace(_CLOCK, "", regex=True)
    rest = rest.str.replace(r"(\d:\d\d):\d\d(?:[.,]\d+)?", r"\1", regex=True)
    distinct = rest.drop_duplicates().astype(object)
    plain = distinct.str.replace(r"(\d+)\s*[年月]\s*", r"\1-", regex=True).str.replace("日", "")
    plain = plain.str.replace(r"(?<=/\d{4}):", " ", regex=True)  # as web servers write it
    plain = plain.str.replace(r"(?:GMT|UTC)(?=[+-])|\s*\(.*\)$", "", regex=True)  # or the offset's sign is turned
    is_week = plain.str.fullmatch(r"(?i)\d{4}-?W\d\d").astype(bool)
    found = pd.concat(
        [
            _parsed(plain[is_week].str.upper().str.replace("-", "") + "1", format="%GW%V%u"),
            _parsed(_year_first(plain[~is_week & plain.str.contains(_HAS_A_YEAR).astype(bool)], order), format="mixed"),
        ]
    )
    return times.fillna(found.reindex(distinct.index).set_axis(distinct).reindex(rest).set_axis(rest.index))


def _year_first(typed: pd.Series, order: DateOrder | None) -> pd.Series:
    """pandas would read 01/02 and 13/02 each in its own order. The whole column has one."""
    parts = typed.str.extract(_IN_FIGURES).dropna()
    if parts.empty:
        return typed
    first, second, last = (parts[at].astype(int) for at in (0, 2, 3))
    order = order or _order_shown(typed[parts.index], first, second, last, dotted=bool((parts[1] == ".").all()))
    year, month, day = {"dmy": (last, second, first), "mdy": (last, first, second), "ymd": (first, second, last)}[order]
    year = year.where(year > 99, year + 2000)
    clock = typed[parts.index].str.replace(_IN_FIGURES, " ", regex=True)
    written = year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str) + clock.astype(str)
    return typed.where(~typed.index.isin(parts.index), written.where(month <= 12, ""))


def _order_shown(typed: pd.Series, first: pd.Series, second: pd.Series, last: pd.Series, *, dotted: bool) -> DateOrder:
    def example(rows: pd.Series) -> str:
        return f"{value_in_words(typed[rows.idxmax()])} in row {rows.idxmax()}"

    column, day_first, month_first = repr(typed.name), first > 12, second > 12
    if last.max() <= 31 and not month_first.any() and last.nunique() > max(first.nunique(), 2):
        raise FairexplainError(
            f"In {column}, {example(last > 0)} may have its year first or last. Say which with --date-order ymd, dmy "
            "or mdy."
        )
    if day_first.any() and month_first.any():
        raise FairexplainError(
            f"In {column}, {example(day_first)} has the day first, and {example(month_first)} the month. Write every "
            "date in one order."
        )
    if month_first.any():
        return "mdy"
    if day_first.any() or dotted or (first == second).all():
        return "dmy"
    raise FairexplainError(
        f"In {column}, {example(first != second)} may have its day or its month first, and no date there has a day "
        "past 12 to show which. Say so with --date-order dmy or --date-order mdy."
    )


def _parsed(typed: pd.Series, **options: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(typed, errors="coerce", utc=True, **options)
    return times.dt.tz_localize(None).dt.floor("s").astype("datetime64[s]")
