"""`explain`, `audit` and `probe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import api
from fairexplain.api.options import GATE, Option
from fairexplain.api.outputs import write_output
from fairexplain.api.results import Limits, gate_of
from fairexplain.audit.stores import Part
from fairexplain.cli.console import call, check_details, exit_if_failed, show, show_forecast, show_json, warn, working
from fairexplain.cli.flags import Details, DryRun, Html, Json, command, take
from fairexplain.cli.logs import SampleSize, ToLabel, check_sample, write_sample
from fairexplain.cli.printing import show_audit, show_probe
from fairexplain.errors import FairexplainError
from fairexplain.process import is_first_process
from fairexplain.report import documents
from fairexplain.report.gate import failures, markdown_summary, passed
from fairexplain.report.overview import card_section, overview
from fairexplain.report.probes import probe_failures, probe_report
from fairexplain.report.terminal import errors, explanation_lines

app = typer.Typer()

WithTexts = Annotated[bool, Option("Quote the examples' texts, which are left out for privacy.", panel=GATE)]


@command(app, api.explain)
def explain(as_json: Json = False, **options: Any) -> None:
    """Score each word of a text, for the helper and each model."""
    with working():
        explanation = api.explain(**options).explanation
    if explanation.truncated:
        warn(["The text is longer than a model reads; its later words have no score."])
    if as_json:
        show_json(explanation.to_dict())
    else:
        show(*explanation_lines(explanation))


@command(app, api.audit, Limits)
def audit(
    details: Details = False,
    dry_run: DryRun = False,
    html: Html = None,
    markdown: Annotated[Path | None, Option("Write a summary for a pull request to this file.", is_output=True)] = None,
    model_card: Annotated[Path | None, Option("Write a section for a model card to this file.", is_output=True)] = None,
    to_label: ToLabel = None,
    sample_size: SampleSize = None,
    with_texts: WithTexts = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Print a study's stored results or, with --data, measure every row of a table."""
    gate = gate_of(take(options, Limits))
    if with_texts and not (gate.is_set or html or to_label):
        raise FairexplainError("--with-texts would do nothing: only a gate, --html and --to-label quote texts.")
    check_sample(to_label, sample_size, with_texts=with_texts)
    check_details(details, is_printed=not (as_json or dry_run))
    options["parts"] = Part.ALL if as_json or html else Part.VERDICTS
    if dry_run:
        show_forecast(api.audit, options, as_json, html, markdown, model_card, to_label, gate.is_set)
        return
    result = call(api.audit, options).audit.quoting(with_texts)
    if not is_first_process():
        return
    warn(result.warnings)
    if to_label:
        write_sample(result, to_label, sample_size)
    if as_json:
        show_json(documents.audit(result))
    else:
        show_audit(result, gate, details=details)
    if html:
        from fairexplain.report.html import report  # Plotly is slow to import

        write_output(html, report(result, gate).encode())
    if model_card:
        write_output(model_card, card_section(overview(result, gate)).encode())
    if markdown:
        write_output(markdown, markdown_summary(result, gate).encode())
    exit_if_failed(failures(gate, result))
    if gate.is_set:
        errors.print(passed(gate, result))


@command(app, api.probe)
def probe(
    details: Details = False,
    dry_run: DryRun = False,
    html: Html = None,
    fail_on_reliance: Annotated[bool, Option("Exit with 1 if the model is biased in any family.", panel=GATE)] = False,
    with_texts: WithTexts = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Test a model with no data: on countries, names, religions, ages, disabilities, orientations and dialect."""
    check_details(details, is_printed=not (as_json or dry_run))
    if dry_run:
        show_forecast(api.probe, options, as_json, html, fail_on_reliance)
        return
    if with_texts and not (fail_on_reliance and "texts" in options):
        raise FairexplainError("--with-texts would do nothing: only a gate on your own --texts leaves them out.")
    result = call(api.probe, options).audit.quoting(with_texts or not fail_on_reliance)
    warn(result.notes)
    if as_json:
        show_json(documents.probe(result))
    else:
        show_probe(result, details=details)
    if html:
        write_output(html, probe_report(result).encode())
    if fail_on_reliance:
        exit_if_failed(probe_failures(result))
