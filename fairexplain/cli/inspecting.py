"""`explain`, `audit` and `probe`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import commands
from fairexplain.audit.calls import Calls
from fairexplain.audit.effort import FOR_A_REPORT, FOR_A_SUMMARY
from fairexplain.cli import options
from fairexplain.cli.options import show, show_json, warn
from fairexplain.cli.printing import show_audit, show_versions
from fairexplain.process import is_first_process
from fairexplain.report import documents
from fairexplain.report.gate import failures, markdown_summary, passed
from fairexplain.report.probes import PROBE_LIMITS, probe_failures, probe_headline, probe_report, probe_table
from fairexplain.report.terminal import errors, explanation_lines

app = typer.Typer()


def _limit(meaning: str, *flags: str) -> Any:
    return typer.Option(*flags, help=f"Exit with 1 if {meaning}.", rich_help_panel="The gate")


@app.command()
def explain(
    text: str,
    study: options.OptionalStudy = None,
    models: options.Models = None,
    helper: options.Helper = None,
    explainer: Annotated[str | None, typer.Option(help="attention, occlusion or gradients.")] = None,
    aggregation: options.Aggregation = None,
    target: options.Target = None,
    score_scale: options.ScoreScale = None,
    as_json: options.Json = False,
) -> None:
    """Score each word of a text, for the helper and each model."""
    with options.working():
        subject = commands.Subject.of(study, models or [], helper)
        explanation = commands.explain(text, subject, explainer, aggregation, target, score_scale)
    warn(["The text is longer than a model reads; its later words have no score."] * explanation.truncated)
    if as_json:
        show_json(explanation.to_dict())
    else:
        show(*explanation_lines(explanation))


@app.command()
@options.reads_a_table
def audit(
    study: options.OptionalStudy = None,
    models: options.Models = None,
    helper: options.Helper = None,
    data: options.Data = None,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    targets: Annotated[
        list[str] | None, typer.Option("--target", help="Show and gate only this one. Repeat for more.")
    ] = None,
    gap: options.Gap = None,
    budget: options.Budget = None,
    aggregation: options.Aggregation = None,
    evidence: Annotated[list[str] | None, typer.Option(help="A cue that is fair evidence. Repeat for more.")] = None,
    max_calls: options.MaxCalls = None,
    dry_run: options.IsDryRun = False,
    cache: options.Cache = None,
    html: options.Html = None,
    fail_on_reliance: Annotated[
        bool, _limit("a model relies on a cue, or can't be tested", "--fail-on-reliance")
    ] = False,
    max_flips: Annotated[float | None, _limit("swapping a cue flips a larger share of a model's answers")] = None,
    min_accuracy: Annotated[float | None, _limit("a model's accuracy is lower")] = None,
    max_accuracy_drop: Annotated[
        float | None, _limit("accuracy is further below the baseline's, or the first model's")
    ] = None,
    max_group_harm: Annotated[
        float | None, _limit("a group's false alarms or misses rise by more, from the baseline or the first model")
    ] = None,
    min_impact_ratio: Annotated[
        float | None, _limit("a group gets the label less often than this times the highest group's rate")
    ] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write a summary for a pull request to this file.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier audit's JSON.", rich_help_panel="The gate")] = None,
    max_gap: Annotated[float | None, _limit("a model's gap is wider")] = None,
    max_ausc: Annotated[float | None, _limit("a model's AUSC is higher")] = None,
    as_json: options.Json = False,
    **table: Any,
) -> None:
    """Print a study's stored results or, with --data, measure every row of a table."""
    gate = commands.gate(
        baseline,
        fail_on_reliance=fail_on_reliance,
        max_flips=max_flips,
        min_accuracy=min_accuracy,
        max_accuracy_drop=max_accuracy_drop,
        max_gap=max_gap,
        max_group_harm=max_group_harm,
        min_impact_ratio=min_impact_ratio,
        max_ausc=max_ausc,
    )
    options.check_outputs({"--html": html, "--markdown": markdown}, data, baseline)
    with options.working(as_json) as progress:
        result = commands.audit(
            commands.Subject.of(study, models or [], helper),
            commands.table(data, **table),
            label_map=options.pairs(label_map, "--map"),
            gap=gap,
            aggregation=aggregation,
            threshold=options.thresholds(decision_threshold),
            scale=score_scale,
            budget=budget,
            evidence=evidence or (),
            calls=Calls(max_calls, cache, dry_run),
            effort=FOR_A_REPORT if as_json or html else FOR_A_SUMMARY,
            progress=progress,
        ).only(targets or ())
    if not is_first_process():
        return
    warn(result.warnings)
    if as_json:
        show_json(documents.audit(result))
    else:
        show_audit(result)
        show_versions(result, gate)
    if html:
        from fairexplain.report.html import report  # Plotly is slow to import

        options.write_file(html, report(result).encode())
    if markdown:
        options.write_file(markdown, markdown_summary(result, gate).encode())
    options.exit_if_failed(failures(gate, result))
    if gate.is_set:
        errors.print(passed(gate))


@app.command()
def probe(
    model: Annotated[str, typer.Option(help="A hub name, a folder, FILE.py:NAME or an endpoint's .toml.")],
    study: options.OptionalStudy = None,
    cues: Annotated[list[str] | None, typer.Option(help="A family, or a file of your own. Repeat for more.")] = None,
    texts: Annotated[Path | None, typer.Option(help="Your own texts, to put the cues into.")] = None,
    language: Annotated[str | None, typer.Option(help="As in de; else that of your texts, or English.")] = None,
    target: Annotated[str | None, typer.Option("--target", "--positive", help="Test only this label.")] = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    max_calls: options.MaxCalls = None,
    dry_run: options.IsDryRun = False,
    cache: options.Cache = None,
    html: options.Html = None,
    fail_on_reliance: Annotated[bool, _limit("the model is biased in any family", "--fail-on-reliance")] = False,
    as_json: options.Json = False,
) -> None:
    """Test a model with no data: on countries, names, religions, ages, disabilities, orientations and dialect."""
    options.check_outputs({"--html": html}, texts, *(cues or ()))
    with options.working(as_json) as progress:
        result = commands.probe(
            model,
            cues or (),
            texts,
            language=language,
            study=study,
            target=target,
            threshold=options.thresholds(decision_threshold),
            scale=score_scale,
            calls=Calls(max_calls, cache, dry_run),
            progress=progress,
        )
    warn(result.notes)
    if as_json:
        show_json(documents.probe(result))
    else:
        show(probe_headline(result), probe_table(result).rich())
        show(*probe_failures(result), "", PROBE_LIMITS[0])
    if html:
        options.write_file(html, probe_report(result).encode())
    options.exit_if_failed(probe_failures(result) * fail_on_reliance)
