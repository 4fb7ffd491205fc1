"""Listing, exporting, importing, renaming and deleting."""

from pathlib import Path
from typing import Annotated, Any

from fairexplain import files
from fairexplain.api.fixed_models import FixedModel, save_fix
from fairexplain.api.options import Location, Option
from fairexplain.errors import FairexplainError
from fairexplain.install import require
from fairexplain.workspace import archive
from fairexplain.workspace.catalog import (
    delete_model,
    delete_study,
    list_studies,
    open_study,
    rename_model,
    rename_study,
)
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.relinking import keep_code

StudyName = Annotated[str, Option("The study's name.", positional=True)]
OneModel = Annotated[str | None, Option("Act on this model of the study, not on the study.")]


def studies() -> list[dict[str, Any]]:
    """Each study's name and models.

    >>> [study["name"] for study in studies()][:4]
    ['toxicity-gender', 'hate-race', 'reviews-gender', 'demo']
    """
    return [study.to_dict() for study in list_studies()[0]]


def jobs() -> list[dict[str, Any]]:
    """Every job, oldest first."""
    return [job.to_dict() for job in queue.list_jobs()]


def export(
    study: StudyName,
    to: Annotated[Location, Option("A name that is not taken.", Path, positional=True)],
    *,
    model: OneModel = None,
) -> None:
    """Write a study as one file or, with `model`, that model as a Hugging Face folder, a FIX.json or a FILE.py."""
    opened, target = open_study(study), Path(to)
    if target.exists() and (not model or not target.is_dir() or any(target.iterdir())):
        raise FairexplainError(f"{target} already exists. Export to a new name.")
    if model and (around := opened.model(model).around):
        fix = opened.model(model).correction.changed(model=around.name, study=opened.name)
        is_code = target.suffix.lower() == ".py"
        return FixedModel(fix).export(target) if is_code else save_fix(fix, target)
    try:
        with files.staged(target.resolve()) as draft:
            if model:
                require("Exporting a model")
                from fairexplain.api.exporting import export_model

                export_model(opened, opened.model(model), draft)
            else:
                archive.export_study(opened, draft)
    except OSError as error:
        raise FairexplainError(f"Could not write {target}: {files.cause(error)}.") from error


def import_study(
    file: Annotated[Location, Option("What `export` wrote.", Path, positional=True)], name: StudyName
) -> None:
    """Add an exported study to the workspace."""
    archive.import_study(Path(file), name)


def rename(
    study: StudyName, new_name: Annotated[str, Option("Its new name.", positional=True)], *, model: OneModel = None
) -> None:
    queue.check_idle(study)
    if model:
        rename_model(open_study(study), model, new_name)
    else:
        rename_study(study, new_name)
        queue.follow_rename(study, new_name)


def delete(study: StudyName, *, model: OneModel = None) -> None:
    queue.check_idle(study)
    if model:
        delete_model(open_study(study), model)
    else:
        delete_study(study)
        queue.forget_study(study)


def name_file(study: str, model: str, file: str) -> None:
    """Say where a function of a study is defined, as FILE.py:NAME, after an import or a move."""
    opened = open_study(study)
    keep_code(opened, opened.model(model), file)
