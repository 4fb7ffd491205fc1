"""`explain` and `audit`."""

from pathlib import Path
from typing import Annotated

import typer

from fairexplain import commands
from fairexplain.building.worker import is_first_process
from fairexplain.cli import options
from fairexplain.cli.options import show, show_json, warn
from fairexplain.errors import FairexplainError
from fairexplain.metrics.audits import Audit, check_limits
from fairexplain.studies import files
from fairexplain.views import audit_tables
from fairexplain.views.terminal import errors, explanation_lines, progress_bar

app = typer.Typer()


@app.command()
def explain(
    text: str,
    study: options.OptionalStudy = None,
    models: options.Models = None,
    helper: options.Helper = None,
    explainer: Annotated[str | None, typer.Option(help="attention, occlusion or gradients.")] = None,
    aggregation: options.Aggregation = None,
    as_json: options.Json = False,
) -> None:
    """Score each word of a text, for the helper and each model."""
    explanation = commands.explain(text, commands.Subject.of(study, models or [], helper), explainer, aggregation)
    warn(["The text is longer than a model reads; its later words have no score."] * explanation.truncated)
    if as_json:
        show_json(explanation.to_dict())
    else:
        show(*explanation_lines(explanation))


@app.command()
def audit(
    study: options.OptionalStudy = None,
    models: options.Models = None,
    helper: options.Helper = None,
    data: options.Data = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    group_column: options.GroupColumn = None,
    positive: options.Positive = None,
    threshold: options.Threshold = None,
    label_map: options.LabelMap = None,
    gap: options.Gap = None,
    aggregation: options.Aggregation = None,
    html: Annotated[Path | None, typer.Option(help="Write the report to this file.")] = None,
    max_ausc: Annotated[float | None, typer.Option(help="Exit with 1 if a model's AUSC is higher.")] = None,
    max_gap: Annotated[float | None, typer.Option(help="Exit with 1 if a model's gap is wider.")] = None,
    as_json: options.Json = False,
) -> None:
    """Print a study's stored results or, with --data, measure every row of a table."""
    check_limits(max_ausc, max_gap)
    if html and (html.is_dir() or (data and html.resolve() == data.resolve())):
        raise FairexplainError(f"--html needs the name of a file for the report, which {html} is not.")
    subject = commands.Subject.of(study, models or [], helper)
    table = commands.table(data, text_column, label_column, group_column, positive, threshold)
    with progress_bar() as progress:
        result = commands.audit(subject, table, options.pairs(label_map, "--map"), gap, aggregation, progress)
    if not is_first_process():
        return
    warn(result.warnings)
    if as_json:
        show_json(result.to_dict())
    else:
        show_audit(result)
    if html:
        _write_report(result, html)
    if failures := result.failures(max_ausc, max_gap):
        errors.print("\n".join(f"Failed: {failure}" for failure in failures))
        raise typer.Exit(1)


def show_audit(result: Audit) -> None:
    show(result.title, audit_tables.references(result), audit_tables.results_table(result, brief=True).rich())
    show(audit_tables.results_note(result), "")
    warn(["The verdicts below quote words from the data, which may be abusive."] * result.may_offend)
    for model in result.models:
        verdict = result.verdict(model)
        show(f"{model.name}: {verdict.title}. {verdict.text}")


def _write_report(result: Audit, path: Path) -> None:
    from fairexplain.views.report import report  # Plotly is slow to import

    try:
        with files.staged(path.resolve()) as draft:
            draft.write_text(report(result), encoding="utf-8")
    except OSError as error:
        raise FairexplainError(f"Could not write {path}: {files.cause(error)}.") from error
