"""`releases`, and what `audit` prints and writes of a log."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import api
from fairexplain.api.options import Option, refuse_unused
from fairexplain.api.outputs import is_stream, write_output
from fairexplain.audit.audits import Audit
from fairexplain.audit.labelling_sample import DEFAULT_ROWS
from fairexplain.cli.console import show, show_json
from fairexplain.cli.flags import Html, Json, command
from fairexplain.errors import FairexplainError
from fairexplain.report.drift import RATE_NAMES, drift_headline, further_drift, timeline_table, timelines
from fairexplain.report.markup import safe_csv
from fairexplain.report.overview import basis
from fairexplain.report.terminal import errors
from fairexplain.report.unlabelled import (
    CANNOT_SHOW,
    SAMPLE_NOTE,
    SAMPLE_OFFER,
    flags_headline,
    flags_table,
    next_command,
    rows_to_label,
)
from fairexplain.wording import capitalised

app = typer.Typer()

ToLabel = Annotated[
    Path | None, Option("Of a log with no labels: write a sample to label to this new .csv file.", is_output=True)
]
SampleSize = Annotated[int | None, Option(f"The rows of that sample, if not {DEFAULT_ROWS:,}.")]

_MOST_GROUPS = 8


@command(app, api.releases)
def releases(html: Html = None, as_json: Json = False, **options: Any) -> None:
    """Show each group's errors across releases, from their saved audits."""
    result = api.releases(**options)
    timeline = result.timeline
    if as_json:
        show_json(result.to_dict())
    else:
        show(drift_headline(timeline), *further_drift(timeline), "")
        for rate in timeline.rates[:2]:
            show(capitalised(RATE_NAMES[rate]), timeline_table(timeline, rate).rich())
    if html:
        write_output(html, result.to_html().encode())


def show_timelines(audit: Audit, *, details: bool) -> None:
    for heading, timeline in timelines(audit):
        show("", f"{heading}. {drift_headline(timeline, audit.titles)}", *further_drift(timeline, audit.titles))
        for rate in timeline.rates if details else ():
            show("", capitalised(RATE_NAMES[rate]), timeline_table(timeline, rate, audit.titles).rich())


def show_unlabelled(audit: Audit, *, details: bool) -> None:
    show(audit.title)
    for each in audit.by_target:
        for model in each.models:
            show(flags_headline(model), flags_table(model, None if details else _MOST_GROUPS).rich())
            if not details and (left_out := len(model.target.sides) - _MOST_GROUPS) > 0:
                show(f"{left_out:,} more groups are left out here; --details shows them.")
        show_timelines(each, details=details)
    show("", CANNOT_SHOW, SAMPLE_OFFER, "", basis(audit))


def check_sample(path: Path | None, size: int | None, *, with_texts: bool) -> None:
    if not path:
        refuse_unused("it is the size of the sample that --to-label writes", sample_size=size)
    elif not with_texts:
        raise FairexplainError("A sample to label holds its rows' texts. Add --with-texts to write them.")
    elif is_stream(path):
        return
    elif path.suffix.lower() != ".csv":
        raise FairexplainError("The name of the sample's file must end in .csv.")
    elif path.expanduser().exists():
        raise FairexplainError(f"{path} already exists, and may hold labels. Write to a new name.")


def write_sample(audit: Audit, path: Path, size: int | None) -> None:
    rows = rows_to_label(audit, DEFAULT_ROWS if size is None else size)
    write_output(path, safe_csv(rows))
    errors.print(f"Wrote {len(rows):,} rows to {path}. {SAMPLE_NOTE}\n  {next_command(audit, str(path))}")
