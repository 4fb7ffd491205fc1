"""`mend`, and `rebalance` for a model that can't be mended here."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import commands
from fairexplain.cli import options
from fairexplain.cli.options import show, warn
from fairexplain.cli.printing import show_new_model
from fairexplain.cli.training import finished
from fairexplain.errors import FairexplainError
from fairexplain.jobs.requests import mend_request
from fairexplain.studies.stored_audit import stored_audit
from fairexplain.studies.workspace import open_study
from fairexplain.views.markup import safe_csv
from fairexplain.views.notes import paragraph

app = typer.Typer()

# A spreadsheet would run a text that starts with = or @, so only JSON Lines keeps every text exactly.
_WRITERS = {".csv": safe_csv, ".jsonl": lambda rows: rows.to_json(orient="records", lines=True).encode()}


@app.command()
def mend(
    study: options.Study,
    start: options.Start = None,
    gap: options.Gap = None,
    budget: options.Budget = None,
    name: Annotated[str | None, typer.Option(help="The new model's name.")] = None,
    target: options.Target = None,
    background: options.Background = False,
    as_json: options.Json = False,
) -> None:
    """Refit a model's last layer, to narrow a gap and the push of cues within a budget of accuracy."""
    request = mend_request(open_study(study).about(target), start=start, gap=gap, budget=budget, name=name)
    is_shown = finished(request, background, as_json, model=request.model)
    made = open_study(study).models.get(str(request.model))
    if made and (mended := made.record.mended):
        if is_shown:
            show(f"On rows that the fit had not seen: {paragraph(mended.summary)}", "")
            audit = stored_audit(open_study(study).about(target), [str(request.start), made.name], mended.goal.gap)
            show_new_model(audit.aiming_at(budget=budget), request.start, made.name)
        else:
            warn([paragraph(mended.summary)] * (not mended.is_better))


@app.command()
@options.reads_a_table
def rebalance(to: Path, study: options.OptionalStudy = None, data: options.Data = None, **table: Any) -> None:
    """Write a table to retrain on: a weight for each row, and copies with other groups' cues."""
    if to.suffix.lower() not in _WRITERS:
        raise FairexplainError(f"The name of the file must end in {' or '.join(_WRITERS)}.")
    if to.exists():
        raise FairexplainError(f"{to} already exists. Write to a new name.")
    rows = commands.rebalance(open_study(study) if study else None, commands.table(data, **table))
    options.write_file(to, _WRITERS[to.suffix.lower()](rows))
    show(f"Wrote {len(rows):,} rows, {rows['counterfactual'].sum():,} of them counterfactual copies.")
