"""Exporting, renaming and deleting."""

from pathlib import Path

from fairexplain import files
from fairexplain.commands.correcting import save_fix
from fairexplain.errors import FairexplainError
from fairexplain.workspace import archive
from fairexplain.workspace.catalog import delete_model, delete_study, open_study, rename_model, rename_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.study import StoredStudy


def export(study: StoredStudy, model: str | None, target: Path) -> None:
    if target.exists() and (not model or not target.is_dir() or any(target.iterdir())):
        raise FairexplainError(f"{target} already exists. Export to a new name.")
    if model and (around := study.model(model).around):
        fix = study.model(model).correction.changed(model=around.name, study=study.name)
        return save_fix(fix, target)
    try:
        with files.staged(target.resolve()) as draft:
            if model:
                from fairexplain.commands.exporting import export_model

                export_model(study, study.model(model), draft)
            else:
                archive.export_study(study, draft)
    except OSError as error:
        raise FairexplainError(f"Could not write {target}: {files.cause(error)}.") from error


def rename(study: str, model: str | None, new_name: str) -> None:
    queue.check_idle(study)
    if model:
        rename_model(open_study(study), model, new_name)
    else:
        rename_study(study, new_name)
        queue.follow_rename(study, new_name)


def delete(study: str, model: str | None) -> None:
    queue.check_idle(study)
    if model:
        delete_model(open_study(study), model)
    else:
        delete_study(study)
