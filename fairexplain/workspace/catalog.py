"""Finding studies, and the ones that users make, rename and delete."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairexplain import files
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.paths import app_root, workspace_root
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.manifest import Manifest
from fairexplain.workspace.study import MANIFEST_FILE, StoredModel, StoredStudy

_BUNDLED_ORDER = ("toxicity-gender", "hate-race", "reviews-gender", "demo", "detoxify", "dialect")
_NEWLY_BUNDLED = ("detoxify", "dialect")  # an older program may give a study one of these names
OPENING_STUDY = "demo"  # its texts are at hand, and none needs hiding


def study_folders() -> dict[str, Path]:
    """Bundled studies first. Where a user has taken a bundled name, the user's study keeps it, and both show."""
    bundled = {name: app_root() / "assets" / "studies" / name for name in _BUNDLED_ORDER}
    own = {path.name: path for path in sorted(workspace_root().glob("studies/[!.]*")) if path.is_dir()}
    taken = {name.casefold() for name in own}
    return {f"{name}-bundled" if name in taken else name: folder for name, folder in bundled.items()} | own


def open_study(name: str) -> StoredStudy:
    folders = study_folders()
    matches = [known for known in folders if known.casefold() == name.strip().casefold()]
    if not matches:
        raise FairexplainError(f"There is no study {name!r}. The studies are: {', '.join(folders)}.")
    name, folder = matches[-1], folders[matches[-1]]
    output = folder if _is_own(folder) else workspace_root() / "bundled" / folder.name
    return StoredStudy(name, read_record(folder / MANIFEST_FILE, Manifest), folder, output)


def list_studies() -> tuple[list[StoredStudy], list[str]]:
    """The studies that open, and why each of the others doesn't."""
    studies, problems = [], []
    for name in study_folders():
        try:
            studies.append(open_study(name))
        except FairexplainError as error:
            problems.append(str(error))
    return studies, problems


def new_study_folder(name: str) -> Path:
    files.check_name(name, "study")
    taken = (known for known, folder in study_folders().items() if known not in _NEWLY_BUNDLED or _is_own(folder))
    if name.casefold() in map(str.casefold, taken):
        raise FairexplainError(f"There is already a study named {name!r}. Choose another name.")
    return workspace_root() / "studies" / name


@contextmanager
def writing() -> Iterator[None]:
    """Turns a full disk or a read-only workspace into a message."""
    try:
        yield
    except OSError as error:
        raise FairexplainError(
            f"Could not write to the workspace, {workspace_root()}: {files.cause(error)}. "
            "Free some space, or set FAIREXPLAIN_HOME to a folder that you can write to."
        ) from error


def rename_study(name: str, new_name: str) -> None:
    study = open_study(name)
    target = study.folder.with_name(new_name) if _only_case(study.name, new_name) else new_study_folder(new_name)
    with writing():
        _own_study(name).rename(target)
        files.write_record(target / MANIFEST_FILE, study.manifest.changed(title=new_name))


def delete_study(name: str) -> None:
    with writing():
        files.discard(_own_study(name))


def rename_model(study: StoredStudy, name: str, new_name: str) -> None:
    folder = _own_model(study, name).folder
    with writing():
        folder.rename(
            folder.with_name(new_name) if _only_case(folder.name, new_name) else study.new_model_folder(new_name)
        )


def delete_model(study: StoredStudy, name: str) -> None:
    model = _own_model(study, name)
    if around := [each.name for each in study.models.values() if each.around == model]:
        raise FairexplainError(f"{around[0]} is a correction of {model.name}, and needs it. Delete that first.")
    with writing():
        files.discard(model.folder)
        for results in study.output.glob(f"results/{model.record.id}-*"):
            files.discard(results)


def is_own_model(study: StoredStudy, model: StoredModel) -> bool:
    return model.name != HELPER and model.folder.is_relative_to(study.output)


def _only_case(name: str, new_name: str) -> bool:
    return name != new_name and name.casefold() == new_name.casefold()


def _is_own(folder: Path) -> bool:
    return folder.parent == workspace_root() / "studies"


def _own_study(name: str) -> Path:
    """Found without its manifest, so that a damaged study can be deleted."""
    folder = study_folders().get(name) or open_study(name).folder
    if not _is_own(folder):
        raise FairexplainError(f"{name} is bundled, so it can't be renamed or deleted.")
    return folder


def _own_model(study: StoredStudy, name: str) -> StoredModel:
    model = study.model(name)
    if not is_own_model(study, model):
        raise FairexplainError(f"{name} is part of the study itself, so it can't be renamed or deleted.")
    return model
