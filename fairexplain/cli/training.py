"""The commands that start jobs: `train`, `sweep`, `faithfulness`, `create` and `measure`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import api
from fairexplain.api import training
from fairexplain.api.options import Option, refuse_unused
from fairexplain.api.tables import LogOptions, open_log
from fairexplain.cli.console import call, show, show_json, warn
from fairexplain.cli.flags import Json, command, take
from fairexplain.cli.printing import show_audit, show_new_model
from fairexplain.data.publishers import publisher
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.report.curves import faithfulness_headline, faithfulness_table, ranked_scores, suggestion, sweep_table
from fairexplain.report.rates import balance_table, own_gap
from fairexplain.report.terminal import errors
from fairexplain.workspace import analyses
from fairexplain.workspace.analyses import SWEEP_BUDGET
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.plan import doubts

app = typer.Typer()


@command(app, api.train)
def train(as_json: Json = False, **options: Any) -> None:
    """Add a model to a study."""
    if request := finished(call(api.train, options), options, as_json):
        study = open_study(request.study).about(request.target)
        audit = stored_audit(study, [each for each in (request.start, request.model) if each])
        show_new_model(audit, request.start, str(request.model))


@command(app, training.sweep)
def sweep(
    budget: Annotated[float | None, Option(f"The accuracy that the suggested λ may cost; else {SWEEP_BUDGET}.")] = None,
    **options: Any,
) -> None:
    """Train IBM at several λ, and suggest one from the validation rows."""
    if "background" in options:
        refuse_unused("a sweep in the background suggests no λ", budget=budget)
    budget = SWEEP_BUDGET if budget is None else budget
    if not 0 <= budget <= 1:
        raise FairexplainError(f"A budget is a share of accuracy, from 0 to 1, and not {budget}.")
    if request := finished(call(training.sweep, options), options, as_json=False):
        study = open_study(request.study).about(request.target)
        start = study.model(str(request.start))
        if found := analyses.load_sweep(study, start.record.id, str(request.method), latest=True):
            show(sweep_table(found, study.manifest.gap).rich(), suggestion(found, budget))


@command(app, training.faithfulness)
def faithfulness(as_json: Json = False, **options: Any) -> None:
    """Score all 64 attention aggregations, and pick the most faithful."""
    if found := call(training.faithfulness, options):
        if as_json:
            show_json({"best": found.best, "tied": found.rivals, **found.model_dump(exclude={"format"})})
        else:
            table = faithfulness_table(ranked_scores(found, 5))
            show(faithfulness_headline(options.get("model", HELPER), found), table.rich())


@command(app, api.create)
def create(
    data: Path,
    like: Annotated[str | None, Option("The data is the publisher's file for this bundled study.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Make a study from a table: train its helper, and Vanilla unless you bring a model, then audit."""
    table = open_log(publisher(like).table(data) if like else data, **take(options, LogOptions))
    if table:
        warn([*table.warnings, *doubts(table.rows, options.get("sample"))])
        errors.print(balance_table(table).rich(), own_gap(table))
    if request := finished(call(api.create, options | {"data": table}), options, as_json):
        audit = stored_audit(open_study(request.study))
        warn(audit.warnings)
        show_audit(audit)


@command(app, training.measure)
def measure(as_json: Json = False, **options: Any) -> None:
    """Measure whatever a study's results lack: a cue that you added, or all that an earlier version did not test."""
    if request := finished(call(training.measure, options), options, as_json):
        audit = stored_audit(open_study(request.study))
        warn(audit.warnings)
        show_audit(audit)


def finished(made: dict[str, Any], options: dict[str, Any], as_json: bool) -> Request | None:
    """What a job was asked to do, if it is done and the caller has yet to show its result."""
    if as_json:
        show_json(made)
    elif made["job"]:  # of several processes, only the first has one
        request = queue.read_job(made["job"]).request
        if "background" not in options:
            return request
        show(f"Queued job {made['job']}: {request.title}. Follow it with `fairexplain jobs`.")
    return None
