"""`why`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import api
from fairexplain.api.options import Option, refuse_unused
from fairexplain.api.outputs import write_output
from fairexplain.audit.why import Why
from fairexplain.cli.console import call, check_details, show, show_forecast, show_json, warn
from fairexplain.cli.flags import Details, DryRun, Html, Json, command
from fairexplain.cli.judging import rulings
from fairexplain.errors import FairexplainError
from fairexplain.report import documents
from fairexplain.report.markup import safe_csv
from fairexplain.report.why import (
    WHY_LIMITS,
    advice,
    asides,
    errors_frame,
    evidence,
    has_answer,
    why_headline,
    why_summary,
    why_tables,
)
from fairexplain.wording import counted, sentences

app = typer.Typer()


@command(app, api.why)
def why(
    wrong_label: Annotated[list[int] | None, Option("Mark the label of this row of a study as wrong.")] = None,
    right_label: Annotated[list[int] | None, Option("Take such a mark back.")] = None,
    details: Details = False,
    dry_run: DryRun = False,
    html: Html = None,
    csv: Annotated[Path | None, Option("Write the wrong texts to this file.", is_output=True)] = None,
    review: Annotated[
        Path | None, Option("Write the training rows that are worth a second look to this file.", is_output=True)
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Say which words or styles are behind the gap in a group's false alarms or misses, and list the wrong texts."""
    check_details(details, is_printed=not (as_json or dry_run))
    if not options.keys() & {"training", "study"}:
        refuse_unused("it lists training rows. Give them (--training)", review=review)
    if dry_run:
        refuse_unused("a dry run changes nothing", wrong_label=wrong_label, right_label=right_label)
        show_forecast(api.why, options, as_json, html, csv, review)
        return
    if marks := rulings(wrong_label, right_label, "--wrong-label and --right-label"):
        if "study" not in options or "data" in options:
            raise FairexplainError("Marks are kept with a study's own rows. Make one with `fairexplain create`.")
        api.judge(options["study"], wrong_labels=marks, target=options.get("target"))
    found = call(api.why, options)
    result, reviewed = found.why, found.review() if review else None
    warn(result.audit.warnings)
    if as_json:
        show_json(documents.why(result))
    else:
        _show(result, details=details)
    if html:
        from fairexplain.report.html import why_report  # Plotly is slow to import

        write_output(html, why_report(result).encode())
    if csv:
        write_output(csv, safe_csv(errors_frame(result.errors)))
    if review and reviewed is not None:
        write_output(review, safe_csv(reviewed))


def _show(result: Why, *, details: bool) -> None:
    if result.audit.may_offend:
        warn(["The words below are from the data, and may be abusive."])
    if result.model.target.among > 1:
        show(f"About “{result.model.target.name}”.")
    if details:
        show(*why_summary(result), *(table.rich() for table in why_tables(result)))
    else:
        paragraphs = ([why_headline(result)], evidence(result), advice(result), asides(result))
        show(*(f"{sentences(*each)}\n" for each in paragraphs if any(each)))
    doubtful = int(result.errors["suspect"].eq(True).sum())
    labels = f", and the labels of {doubtful:,} look doubtful" if doubtful else ""
    show(f"{len(result.errors):,} texts are wrong{labels}. List them with --csv FILE or --html FILE.")
    if result.review is not None and (count := len(result.review)):
        show(f"Worth a second look: {counted(count, 'training row')}. List them with --review FILE.")
    if has_answer(result):
        show(*(WHY_LIMITS if details else WHY_LIMITS[:1]))
    if result.audit.caveat:
        show(result.audit.caveat)
    if not details:
        show("", "For the counts and each cause's share, add --details.")
