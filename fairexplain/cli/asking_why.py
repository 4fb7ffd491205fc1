"""`why`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import commands
from fairexplain.audit.calls import Calls
from fairexplain.audit.why import Why
from fairexplain.cli import options
from fairexplain.cli.options import show, show_json, warn
from fairexplain.errors import FairexplainError
from fairexplain.report import documents
from fairexplain.report.markup import safe_csv
from fairexplain.report.why import WHY_LIMITS, common_table, errors_frame, kinds_table, why_summary, words_table

app = typer.Typer()

_WORDS_SHOWN = 10


@app.command()
@options.reads_a_table
def why(
    study: options.OptionalStudy = None,
    model: options.Model = None,
    data: options.Data = None,
    target: options.Target = None,
    group: Annotated[str | None, typer.Option(help="Whose gap; else the worst-off group's.")] = None,
    error: options.Error = None,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    wrong_label: Annotated[
        list[int] | None, typer.Option(help="Mark the label of this row of a study as wrong.")
    ] = None,
    right_label: Annotated[list[int] | None, typer.Option(help="Take such a mark back.")] = None,
    max_calls: options.MaxCalls = None,
    dry_run: options.IsDryRun = False,
    cache: options.Cache = None,
    html: options.Html = None,
    csv: Annotated[Path | None, typer.Option(help="Write the wrong texts to this file.")] = None,
    as_json: options.Json = False,
    **table: Any,
) -> None:
    """Say which words are behind the gap in a group's false alarms or misses, and list the wrong texts."""
    options.check_outputs({"--html": html, "--csv": csv}, data)
    subject = commands.Subject.of(study, [model] if model else [], None)
    if marks := dict.fromkeys(wrong_label or (), True) | dict.fromkeys(right_label or (), False):
        if not subject.study or data:
            raise FairexplainError("Marks are kept with a study's own rows. Make one with `fairexplain create`.")
        commands.mark_labels(subject.study.about(target), marks)
    with options.working(as_json) as progress:
        result = commands.why(
            subject,
            commands.table(data, **table),
            target=target,
            error=error,
            group=group,
            label_map=options.pairs(label_map, "--map"),
            threshold=options.thresholds(decision_threshold),
            scale=score_scale,
            calls=Calls(max_calls, cache, dry_run),
            progress=progress,
        )
    warn(result.audit.warnings)
    if as_json:
        show_json(documents.why(result))
    else:
        _show(result)
    if html:
        from fairexplain.report.html import why_report  # Plotly is slow to import

        options.write_file(html, why_report(result).encode())
    if csv:
        options.write_file(csv, safe_csv(errors_frame(result.errors)))


def _show(result: Why) -> None:
    warn(["The words below are from the data, and may be abusive."] * result.audit.may_offend)
    show(*[f"About “{result.model.target.name}”."] * (result.model.target.among > 1), *why_summary(result))
    if account := result.account:
        show(words_table(account, _WORDS_SHOWN).rich(), kinds_table(account).rich())
    elif result.common_words:
        show(common_table(result).rich())
    doubtful = int(result.errors["suspect"].eq(True).sum())
    labels = f", and the labels of {doubtful:,} look doubtful" * bool(doubtful)
    show(f"{len(result.errors):,} texts are wrong{labels}. List them with --csv FILE or --html FILE.")
    show(*WHY_LIMITS * bool(account), *filter(None, [result.audit.caveat]))
