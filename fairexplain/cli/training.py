"""The commands that start jobs: `train`, `sweep`, `faithfulness`, `create` and `measure`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import commands
from fairexplain.cli import options
from fairexplain.cli.options import show, show_json, warn
from fairexplain.cli.printing import show_audit, show_new_model
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.publishers import publisher
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.fixes.mitigations.settings import preset_settings
from fairexplain.report.curves import faithfulness_headline, faithfulness_table, ranked_scores, suggestion, sweep_table
from fairexplain.report.rates import balance_table, own_gap
from fairexplain.report.terminal import errors
from fairexplain.workspace import analyses
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import requests
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.plan import doubts

app = typer.Typer()


@app.command()
def train(
    study: options.Study,
    method: Annotated[
        str, typer.Option(help="vanilla, control, or resampling, dropout, ad, cbe, ibm, pairing joined by +.")
    ],
    start: options.Start = None,
    ibm_lambda: Annotated[float | None, typer.Option("--lambda", help="The weight of IBM's penalty.")] = None,
    name: Annotated[str | None, typer.Option(help="The new model's name.")] = None,
    seed: options.Seed = None,
    target: options.Target = None,
    exempt: Annotated[list[str] | None, typer.Option(help="Words that IBM and pairing leave alone.")] = None,
    preset: options.Preset = None,
    settings: options.Settings = None,
    background: options.Background = False,
    as_json: options.Json = False,
) -> None:
    """Add a model to a study."""
    changes = _changes(preset, settings, ibm_lambda=ibm_lambda, seed=seed, exempt_words=exempt or None)
    request = requests.retrain_request(open_study(study).about(target), method, changes, start=start, name=name)
    if finished(request, background, as_json, model=request.model):
        audit = stored_audit(open_study(study).about(target), [each for each in (request.start, request.model) if each])
        show_new_model(audit, request.start, str(request.model))


@app.command()
def sweep(
    study: options.Study,
    method: Annotated[str, typer.Option(help="ibm, alone or joined with others.")] = "ibm",
    start: options.Start = None,
    lambdas: Annotated[list[float] | None, typer.Option("--lambda", help="A value to try. Repeat for more.")] = None,
    budget: Annotated[float, typer.Option(min=0, help="The accuracy that the suggested λ may cost.")] = 0.03,
    seed: options.Seed = None,
    target: options.Target = None,
    settings: options.Settings = None,
    background: options.Background = False,
) -> None:
    """Train IBM at several λ, and suggest one from the validation rows."""
    opened = open_study(study).about(target)
    request = requests.sweep_request(
        opened, method, _changes(None, settings, seed=seed), start=start, lambdas=lambdas or ()
    )
    if finished(request, background, as_json=False) and (
        found := analyses.load_sweep(
            opened, opened.model(str(request.start)).record.id, str(request.method), latest=True
        )
    ):
        show(sweep_table(found, opened.manifest.gap).rich(), suggestion(found, budget))


@app.command()
def faithfulness(
    study: options.Study,
    model: Annotated[str, typer.Option(help="The helper, or any of the study's models.")] = HELPER,
    rows: Annotated[int | None, typer.Option(help="Search anew, on this many validation rows.")] = None,
    as_json: options.Json = False,
) -> None:
    """Score all 64 attention aggregations, and pick the most faithful."""
    opened = open_study(study)
    model_id = opened.model(model).record.id
    stored = analyses.load_faithfulness(opened, model_id)
    if anew := rows is not None or not stored or not stored.is_search:
        request = requests.faithfulness_request(opened, model, requests.FAITHFULNESS_ROWS if rows is None else rows)
        with options.working() as progress:
            commands.run(request, background=False, progress=progress)
    if found := analyses.load_faithfulness(opened, model_id, latest=anew):
        if as_json:
            show_json({"best": found.best, "tied": found.rivals, **found.model_dump(exclude={"format"})})
        else:
            table = faithfulness_table(ranked_scores(found, 5))
            show(faithfulness_headline(model, found), table.rich())


@app.command()
@options.reads_a_table
def create(
    name: str,
    data: Annotated[Path, typer.Option(help="A CSV, TSV, JSON Lines, Parquet or xlsx file.")],
    model: Annotated[str | None, typer.Option(help="Your classifier: a hub name, a folder or FILE.py:NAME.")] = None,
    backbone: Annotated[
        str | None, typer.Option(help="The pretrained model that the helper and Vanilla start from.")
    ] = None,
    label_map: options.LabelMap = None,
    like: Annotated[str | None, typer.Option(help="The data is the publisher's file for this bundled study.")] = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    train: Annotated[bool, typer.Option(help="Without training, every row is audited and the result is kept.")] = True,
    gap: options.Gap = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Use this many rows, for a quick run.")] = None,
    preset: options.Preset = None,
    settings: options.Settings = None,
    background: options.Background = False,
    as_json: options.Json = False,
    **table: Any,
) -> None:
    """Make a study from a table: train its helper, and Vanilla unless you bring a model, then audit."""
    source = publisher(like).table(data) if like else data
    rows = commands.table(source, **table)
    plan = commands.plan(
        gap,
        model=model,
        label_map=options.pairs(label_map, "--map"),
        backbone=backbone,
        sample=sample,
        train=train,
        decision_threshold=options.thresholds(decision_threshold),
        scale=score_scale,
        settings=_changes(preset, settings),
    )
    _describe(rows, sample)
    with options.working():
        request = commands.create(name, rows, plan)
    if finished(request, background, as_json, study=name):
        audit = stored_audit(open_study(name))
        warn(audit.warnings)
        show_audit(audit)


@app.command()
def measure(study: options.Study, background: options.Background = False, as_json: options.Json = False) -> None:
    """Measure whatever a study's results lack: a cue that you added, or all that an earlier version did not test."""
    opened = open_study(study)
    if finished(requests.measure_request(opened), background, as_json, study=opened.name):
        show_audit(stored_audit(open_study(study)))


def _describe(table: LabelledTable | None, sample: int | None) -> None:
    if table:
        warn([*table.warnings, *doubts(table.rows, sample)])
        errors.print(balance_table(table).rich(), own_gap(table))


def _changes(preset: str | None, settings: list[str] | None, **given: Any) -> dict[str, Any]:
    return (
        preset_settings(preset)
        | options.pairs(settings, "--set")
        | {key: value for key, value in given.items() if value is not None}
    )


def finished(request: Request, background: bool, as_json: bool, **made: str | None) -> bool:
    """Run or queue the job. True if it is done and the caller has yet to show its result."""
    with options.working() as progress:
        job = commands.run(request, background=background, progress=progress)
    if as_json:
        show_json({"job": job, **made})
    elif background:
        show(f"Queued job {job}: {request.title}. Follow it with `fairexplain jobs`.")
    return bool(job) and not as_json and not background
