"""The commands that list and tidy the workspace."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairexplain import api
from fairexplain.api import managing
from fairexplain.api.options import Option
from fairexplain.cli.console import show, show_json, warn
from fairexplain.cli.flags import Json, command
from fairexplain.report.deletion import losses
from fairexplain.report.table import Cell, Table
from fairexplain.workspace.catalog import list_studies, open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.texts import fetch_texts, join_texts, require_enough

app = typer.Typer()


@command(app)
def studies(as_json: Json = False) -> None:
    """List the studies and their models."""
    found, problems = list_studies()
    warn([*problems, *(problem for study in found for problem in study.problems)])
    if as_json:
        show_json([study.to_dict() for study in found])
    else:
        rows = [[Cell(study.name, study.title), Cell(", ".join(study.models))] for study in found]
        show(Table(["Study", "Models"], rows).rich())


@command(app)
def jobs(
    cancel: Annotated[str | None, Option("Cancel the job with this id.")] = None,
    resume: Annotated[str | None, Option("Resume an unfinished job from its checkpoint.")] = None,
    forget: Annotated[str | None, Option("Remove an ended job's record and checkpoints.")] = None,
    as_json: Json = False,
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


@command(app)
def texts(
    study: managing.StudyName,
    data: Annotated[Path | None, Option("A file that you already have.")] = None,
    text_column: Annotated[str | None, Option("If not named text.")] = None,
    encoding: Annotated[str | None, Option("The file's encoding, if it is not UTF-8.")] = None,
) -> None:
    """Get a bundled study's texts from their publisher, so that it can be retrained."""
    opened = open_study(study)
    path = data or fetch_texts(opened)
    share = join_texts(opened, path, text_column, encoding)
    require_enough(opened, share, path)
    show(f"Found {share:.1%} of the texts of {opened.name}.")


@command(app, api.export)
def export(**options: Any) -> None:
    """Write a study as one file, or a model as a plain Hugging Face folder."""
    api.export(**options)
    show(f"Wrote {options['to']}.")


@command(app, api.import_study, name="import")
def import_(**options: Any) -> None:
    """Add an exported study under a name."""
    api.import_study(**options)


@command(app, managing.rename)
def rename(**options: Any) -> None:
    """Rename one of your studies or models."""
    managing.rename(**options)


@command(app, managing.delete)
def delete(study: str, model: str | None = None, yes: Annotated[bool, Option("Don't ask.")] = False) -> None:
    """Delete one of your studies or models."""
    if model:
        opened = open_study(study)
        warn(losses(opened, opened.model(model)))
    if yes or typer.confirm(f"Delete {model or study} for good?", err=True):
        managing.delete(study, model=model)
