"""Dates as people write them."""

import pandas as pd
import pytest

from fairexplain import api
from fairexplain.api.tables import open_log

TIMES = pd.to_datetime(["2026-01-05 09:30:10", "2026-02-01 23:59:59", "2026-03-13 00:00:00", "2026-11-02 14:05:00"])
DAYS = ["2026-01-05", "2026-02-01", "2026-03-13", "2026-11-02"]
SECONDS = (TIMES - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


def table(cells, **options):
    rows = {"text": [f"text {at}" for at in range(len(cells))], "group": "a", "at": list(cells)}
    return open_log(pd.DataFrame(rows), time_column="at", **options)


def days(cells, **options):
    return table(cells, **options).rows["time"].dt.strftime("%Y-%m-%d").fillna("").tolist()


@pytest.mark.parametrize(
    "layout",
    [
        *(
            "%Y-%m-%d",
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y-%m-%d %H:%M:%S.%f+00:00",
            "%Y-%m-%d %H:%M:%S UTC",
            "%Y/%m/%d",
            "%Y%m%d",
        ),
        *(
            "%Y.%m.%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%m/%d/%y %I:%M %p",
            "%d.%m.%Y %H:%M",
            "%d-%m-%y",
            "%d-%b-%y",
            "%d %B %Y",
        ),
        *("%b %d, %Y at %I:%M%p", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S +0000 %Y", "%Y年%m月%d日"),
        *("[%d/%b/%Y:%H:%M:%S +0000]", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%A, %B %d, %Y"),
    ],
)
def test_each_spelling_gives_the_same_days(layout):
    assert days([each.strftime(layout) for each in TIMES]) == DAYS


@pytest.mark.parametrize(
    "cells",
    [TIMES, TIMES.date, TIMES.tz_localize("UTC"), SECONDS, SECONDS * 1000, SECONDS * 10**9, SECONDS / 86400 + 25569],
    ids=["timestamps", "dates", "zoned", "seconds", "milliseconds", "nanoseconds", "spreadsheet"],
)
def test_values_that_are_no_text(cells):
    assert days(cells) == DAYS


def test_spellings_may_be_mixed_and_cells_empty():
    cells = ["2026-01-05", "1 Feb 2026", "13/03/2026", "02/11/2026", "", "N/A", "2026-W02", "2026-03", "March 2026"]
    assert days(cells) == [*DAYS, "", "", "2026-01-05", "2026-03-01", "2026-03-01"]
    assert [each.facts["rows"] for each in table(cells).notes if each.kind == "undated"] == [2]


def test_a_time_with_an_offset_counts_on_its_day_in_utc():
    cells = ["2026-01-05T01:00:00+02:00", "Mon, 05 Jan 2026 23:00:00 -0500", "Mon Jan 05 2026 01:00:00 GMT+0200 (EET)"]
    assert days(cells) == ["2026-01-04", "2026-01-06", "2026-01-04"]


def test_day_and_month_are_never_guessed():
    cells = ["01/01/2026", "01/02/2026", "03/02/2026"]
    with pytest.raises(api.FairexplainError, match="'01/02/2026' in row 2 may have its day or its month first"):
        days(cells)
    assert days(cells, date_order="dmy") == ["2026-01-01", "2026-02-01", "2026-02-03"]
    assert days(cells, date_order="MDY") == ["2026-01-01", "2026-01-02", "2026-03-02"]


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["13/01/2026", "01/13/2026"], {}, "row 1 has the day first, and '01/13/2026' in row 2 the month"),
        (["13/01/2026"], {"date_order": "mdy"}, "row 1 is '13/01/2026'"),
        (["26/01/05", "26/01/06", "26/01/07"], {}, "year first or last"),
        (["2026-01-05", "2026-02-30"], {}, "row 2 is '2026-02-30'"),
        (["2026-01-05", "soon"], {}, "row 2 is 'soon'"),
        (["2026-01-05", "now"], {}, "row 2 is 'now'"),
        (["10:30"], {}, "row 1 is '10:30'"),
        (["5 Jan"], {}, "row 1 is '5 Jan'"),
        ([1, 2], {}, "row 1 is '1'"),
        (["1970-01-01"], {}, "row 1 is '1970-01-01'"),
        (["", ""], {}, "No row has a date"),
    ],
)
def test_what_is_no_date_is_refused_by_its_row(cells, options, cause):
    with pytest.raises(api.FairexplainError, match=cause):
        days(cells, **options)
