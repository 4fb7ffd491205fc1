"""The fixes that train no network: `mend`, `correct` and `rebalance`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import commands
from fairexplain.audit.calls import ANY_CALLS, Calls
from fairexplain.cli import options
from fairexplain.cli.options import show, show_json, warn
from fairexplain.cli.printing import show_bill, show_new_model
from fairexplain.cli.training import finished
from fairexplain.errors import FairexplainError
from fairexplain.fixes.ladders import Fix
from fairexplain.report import documents
from fairexplain.report.fixes import REHEARSAL, correction_note, correction_table, serving
from fairexplain.report.markup import safe_csv
from fairexplain.report.notes import each_worded, paragraph
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.jobs.requests import mend_request

app = typer.Typer()

# A spreadsheet would run a text that starts with = or @, so only JSON Lines keeps every text exactly.
_WRITERS = {".csv": safe_csv, ".jsonl": lambda rows: rows.to_json(orient="records", lines=True).encode()}


@app.command()
def mend(
    study: options.Study,
    start: options.Start = None,
    error: options.Error = None,
    budget: options.Budget = None,
    max_trade: options.MaxTrade = None,
    gap: Annotated[
        str | None, typer.Option(help="Narrow this gap instead: risk_difference, tpr_gap or fpr_gap.")
    ] = None,
    name: options.Name = None,
    target: options.Target = None,
    background: options.Background = False,
    as_json: options.Json = False,
) -> None:
    """Refit a model's last layer, to lower the worst-off group's error within limits on what others pay."""
    opened = open_study(study).about(target)
    request = mend_request(opened, start=start, gap=gap, error=error, budget=budget, max_trade=max_trade, name=name)
    _add(request, background, as_json)


@app.command()
@options.reads_a_table
def correct(
    model: options.Model = None,
    data: options.Data = None,
    study: options.OptionalStudy = None,
    out: Annotated[
        Path | None, typer.Option(help="Write the fix to this .json file. Without it, a study keeps it.")
    ] = None,
    error: options.Error = None,
    budget: options.Budget = None,
    max_trade: options.MaxTrade = None,
    guess_group: Annotated[
        bool, typer.Option("--guess-group", help="Also treat a text by its guessed group. That may be unlawful.")
    ] = False,
    name: options.Name = None,
    target: options.Target = None,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    max_calls: options.MaxCalls = None,
    dry_run: options.IsDryRun = False,
    cache: options.Cache = None,
    as_json: options.Json = False,
    **table: Any,
) -> None:
    """Put a small table of words around any model, to lower the worst-off group's error. It needs no weights."""
    subject, calls = commands.Subject.of(study, [model] if model else [], None), Calls(max_calls, cache, dry_run)
    limits: dict[str, Any] = {"error": error, "budget": budget, "max_trade": max_trade}
    if subject.study and not (out or data or dry_run) and calls == ANY_CALLS:
        fix: Fix = "guess" if guess_group else "correct"
        return _add(
            mend_request(subject.study.about(target), start=model, fix=fix, name=name, **limits), False, as_json
        )
    if not (dry_run or (out and out.suffix.lower() == ".json")):
        raise FairexplainError("Say where to write the fix, as in --out FIX.json.")
    options.check_outputs({"--out": out}, data, model)
    with options.working(as_json) as progress:
        fixed = commands.correct(
            subject,
            rows := commands.table(data, **table),
            target=target,
            guess_group=guess_group,
            label_map=options.pairs(label_map, "--map"),
            threshold=options.thresholds(decision_threshold),
            scale=score_scale,
            calls=calls,
            progress=progress,
            **limits,
        )
    commands.save_fix(made := fixed.correction, Path(str(out)))
    warn(rows.notes if rows else ())
    if as_json:
        warn(made.doubts)
        return show_json(documents.fix(made, fixed.bill))
    show("Estimated by cross-validation, on the rows that it is fitted to:", *each_worded(made.summary), "")
    if made.is_empty:
        show(f"Wrote {out}, which leaves every answer as it is.")
    elif fixed.bill:
        show(correction_table(made, made.target).rich(), correction_note(made), "")
        show_bill(fixed.model.name, "the fix", fixed.bill)
        show("", f"Wrote {out}. Give it to --model, or serve it:", "", serving(str(out)))
    return None


@app.command()
@options.reads_a_table
def rebalance(to: Path, study: options.OptionalStudy = None, data: options.Data = None, **table: Any) -> None:
    """Write a table to retrain on: a weight for each row, and copies with other groups' cues."""
    if to.suffix.lower() not in _WRITERS:
        raise FairexplainError(f"The name of the file must end in {' or '.join(_WRITERS)}.")
    if to.exists():
        raise FairexplainError(f"{to} already exists. Write to a new name.")
    opened, given = open_study(study) if study else None, commands.table(data, **table)
    rows = commands.rebalance(opened, given)
    options.write_file(to, _WRITERS[to.suffix.lower()](rows))
    show(f"Wrote {len(rows):,} rows, {rows['counterfactual'].sum():,} of them counterfactual copies.")
    if bill := commands.rehearse(opened, given):
        show("", REHEARSAL)
        show_bill("the stand-in", "the stand-in retrained", bill)
    show("", "For your own model's bill, audit both versions: --model OLD --model NEW.")


def _add(request: Request, background: bool, as_json: bool) -> None:
    is_shown = finished(request, background, as_json, model=request.model)
    study = open_study(request.study).about(request.target)
    if not (made := study.models.get(str(request.model))) or not (mended := made.record.mended):
        return
    if is_shown:
        show(f"On rows that the fit had not seen: {paragraph(mended.summary)}", "")
        audit = stored_audit(study, [str(request.start), made.name], mended.goal.gap)
        show_new_model(audit.aiming_at(budget=mended.goal.budget), request.start, made.name)
    else:
        warn([paragraph(mended.summary)] * (not mended.is_better or made.record.guesses_group))
