"""The fixes that train no network: `mend`, `correct` and `rebalance`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import api
from fairexplain.api.fixed_models import check_export, check_fix_name
from fairexplain.api.fixing import keep_correction
from fairexplain.api.options import Name, Option, refuse_unused
from fairexplain.api.outputs import input_paths, is_stream, write_output
from fairexplain.api.rebalancing import rehearse
from fairexplain.api.tables import TableOptions, open_table
from fairexplain.cli.console import call, show, show_forecast, show_json, warn
from fairexplain.cli.flags import DryRun, Json, command, take
from fairexplain.cli.printing import show_bill, show_new_model
from fairexplain.cli.training import finished
from fairexplain.errors import FairexplainError
from fairexplain.report.fixes import REHEARSAL, correction_note, correction_table, serving
from fairexplain.report.markup import safe_csv
from fairexplain.report.notes import each_worded, paragraph
from fairexplain.wording import listed
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study

app = typer.Typer()

_TEXTS_CHECKED = 2000


# A spreadsheet would run a text that starts with = or @, so only JSON Lines keeps every text exactly.
_WRITERS = {".csv": safe_csv, ".jsonl": lambda rows: rows.to_json(orient="records", lines=True).encode()}


@command(app, api.mend)
def mend(as_json: Json = False, **options: Any) -> None:
    """Refit a model's last layer, to lower the worst-off group's error within limits on what others pay."""
    _show_fix(call(api.mend, options), options, as_json)


@command(app, api.correct)
def correct(
    out: Annotated[
        Path | None, Option("Write the fix to this .json file. Without it, a study keeps it.", is_output=True)
    ] = None,
    export: Annotated[Path | None, Option("Write the fix as one .py file, to serve with no fairexplain.")] = None,
    name: Name = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Put a small table of words around any model, to lower the worst-off group's error. It needs no weights."""
    if out or export or "study" not in options:
        refuse_unused("it names a fix that a study keeps, and a file has the name that --out gives", name=name)
    if dry_run:
        show_forecast(api.correct, options, as_json, out, export)
    elif "study" in options and not (out or export):
        _show_fix(call(keep_correction, options | {"name": name}), options, as_json)
    elif out or export:
        _write_fix(out, export, options, as_json)
    else:
        raise FairexplainError("Say where to write the fix, as in --out FIX.json.")


@command(app, api.rebalance)
def rebalance(
    to: Annotated[Path, Option("A new .csv or .jsonl file.", flag="TO", positional=True, is_output=True)],
    study: str | None = None,
    data: Path | None = None,
    **table: Any,
) -> None:
    """Write a table to retrain on: a weight for each row, and copies with other groups' cues."""
    if to.suffix.lower() not in _WRITERS:
        raise FairexplainError(f"The name of the file must end in {' or '.join(_WRITERS)}.")
    if to.exists() and not is_stream(to):
        raise FairexplainError(f"{to} already exists. Write to a new name.")
    given = open_table(data, **table)
    rows = api.rebalance(given, study=study)
    write_output(to, _WRITERS[to.suffix.lower()](rows))
    show(f"Wrote {len(rows):,} rows, {rows['counterfactual'].sum():,} of them counterfactual copies.")
    if bill := rehearse(open_study(study) if study else None, given):
        show("", REHEARSAL)
        show_bill("the stand-in", "the stand-in retrained", bill)
    show("", "For your own model's bill, audit both versions: --model OLD --model NEW.")


def _write_fix(out: Path | None, export: Path | None, options: dict[str, Any], as_json: bool) -> None:
    if out:
        check_fix_name(out)
    if export:
        check_export(export, input_paths(options.get(name) for name in ("study", "data", "model")))
    rows = open_table(options.get("data"), **take(options, TableOptions))
    fixed = call(api.correct, options | {"data": rows})
    if out:
        fixed.save(out)
    if export:
        fixed.export(export, rows.rows["text"].head(_TEXTS_CHECKED) if rows else ())
    made, written = fixed.correction, listed([str(each) for each in (out, export) if each])
    warn([*(rows.notes if rows else ()), *fixed.notes])
    if as_json:
        warn(made.doubts)
        show_json(fixed.to_dict())
        return
    show("Estimated by cross-validation, on the rows that it is fitted to:", *each_worded(made.summary), "")
    if made.is_empty:
        show(f"Wrote {written}. The fix changes no answer.")
    elif fixed.bill:
        show(correction_table(made, made.target).rich(), correction_note(made), "")
        show_bill(fixed.model.name, "the fix", fixed.bill)
        show("", f"Wrote {written}.")
        if out:
            show(f"Give {out} to --model, or serve it:", "", serving(str(out)))


def _show_fix(job: dict[str, Any], options: dict[str, Any], as_json: bool) -> None:
    request = finished(job, options, as_json)
    study = open_study(options["study"]).about(options.get("target"))
    if not (made := study.models.get(job["model"])) or not (mended := made.record.mended):
        return
    if request:
        show(f"On rows that the fit had not seen: {paragraph(mended.summary)}", "")
        audit = stored_audit(study, [str(request.start), made.name], mended.goal.gap)
        show_new_model(
            audit.within(mended.goal.budget, mended.goal.max_trade, mended.goal.max_group_harm),
            request.start,
            made.name,
            study.manifest.gap,
        )
    elif not mended.is_better or made.record.guesses_group:
        warn([paragraph(mended.summary)])
