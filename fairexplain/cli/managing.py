"""The commands that list and tidy the workspace."""

from pathlib import Path
from typing import Annotated

import typer

from fairexplain import commands
from fairexplain.cli import options
from fairexplain.cli.options import show, show_json, warn
from fairexplain.report.deletion import losses
from fairexplain.report.table import Cell, Table
from fairexplain.workspace import archive
from fairexplain.workspace.catalog import list_studies, open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.texts import fetch_texts, join_texts, require_enough

app = typer.Typer()

OneModel = Annotated[str | None, typer.Option(help="Act on this model of the study, not on the study.")]


@app.command()
def studies(as_json: options.Json = False) -> None:
    """List the studies and their models."""
    found, problems = list_studies()
    warn([*problems, *(problem for study in found for problem in study.problems)])
    if as_json:
        show_json([study.to_dict() for study in found])
    else:
        rows = [[Cell(study.name, study.title), Cell(", ".join(study.models))] for study in found]
        show(Table(["Study", "Models"], rows).rich())


@app.command()
def jobs(
    cancel: Annotated[str | None, typer.Option(help="Cancel the job with this id.")] = None,
    resume: Annotated[str | None, typer.Option(help="Resume an unfinished job from its checkpoint.")] = None,
    forget: Annotated[str | None, typer.Option(help="Remove an ended job's record and checkpoints.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the jobs, oldest first."""
    if cancel:
        queue.cancel(cancel)
    if resume:
        queue.resume(resume)
    if forget:
        queue.forget(forget)
    if as_json:
        show_json([job.to_dict() for job in queue.list_jobs()])
    else:
        rows = [
            [
                Cell(job.id),
                Cell(job.request.title, job.request.study),
                Cell(job.state, job.error or ""),
                Cell(f"{job.progress:.0%}"),
            ]
            for job in queue.list_jobs()
        ]
        show(Table(["Job", "Task", "State", "Progress"], rows).rich() if rows else "No jobs yet.")


@app.command()
def texts(
    study: str,
    data: Annotated[Path | None, typer.Option(help="A file that you already have.")] = None,
    text_column: Annotated[str | None, typer.Option(help="If not named text.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The file's encoding, if it is not UTF-8.")] = None,
) -> None:
    """Get a bundled study's texts from their publisher, so that it can be retrained."""
    opened = open_study(study)
    path = data or fetch_texts(opened)
    share = join_texts(opened, path, text_column, encoding)
    require_enough(opened, share, path)
    show(f"Found {share:.1%} of the texts of {opened.name}.")


@app.command()
def export(study: str, to: Path, model: OneModel = None) -> None:
    """Write a study as one file, or a model as a plain Hugging Face folder."""
    commands.export(open_study(study), model, to)
    show(f"Wrote {to}.")


@app.command("import")
def import_(file: Path, name: str) -> None:
    """Add an exported study under a name."""
    archive.import_study(file, name)


@app.command()
def rename(study: str, new_name: str, model: OneModel = None) -> None:
    """Rename one of your studies or models."""
    commands.rename(study, model, new_name)


@app.command()
def delete(
    study: str, model: OneModel = None, yes: Annotated[bool, typer.Option("--yes", help="Don't ask.")] = False
) -> None:
    """Delete one of your studies or models."""
    if model:
        opened = open_study(study)
        warn(losses(opened, opened.model(model)))
    if yes or typer.confirm(f"Delete {model or study} for good?", err=True):
        commands.delete(study, model)
