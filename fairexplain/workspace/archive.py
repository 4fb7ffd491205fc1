"""A study as one file."""

import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

import regex

from fairexplain import files, limits
from fairexplain.errors import FairexplainError
from fairexplain.workspace.catalog import new_study_folder, writing
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.manifest import Manifest
from fairexplain.workspace.study import JUDGEMENTS_FILE, MANIFEST_FILE, ROWS_FILE, TEXTS_FILE, StoredStudy

# Data only, at the depths that a study has: nothing that can run, and no path that leads elsewhere.
_PART = r"[\p{L}\p{N}][\p{L}\p{N} _.+=-]*"
_MEMBER = regex.compile(rf"((models|results|bases)/({_PART}/)?)?{_PART}\.(json|parquet|safetensors|txt|model)")


def export_study(study: StoredStudy, target: Path | BinaryIO) -> None:
    """With the models added to it. A user's own texts are included, and a publisher's never."""
    members = {name: study.folder / name for name in (MANIFEST_FILE, ROWS_FILE, TEXTS_FILE)}
    for folder in (study.folder, study.output):
        members |= {path.relative_to(folder).as_posix(): path for path in sorted(folder.glob("*/**/*"))}
    members |= {path.name: path for path in study.find(JUDGEMENTS_FILE)}
    with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
        for name, path in members.items():
            if _MEMBER.fullmatch(name) and path.is_file():
                archive.write(path, name)


def import_study(source: Path | BinaryIO, name: str) -> None:
    target = new_study_folder(name)
    try:
        with zipfile.ZipFile(source) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if strange := [member.filename for member in members if not _MEMBER.fullmatch(member.filename)]:
                raise FairexplainError(f"The file holds {strange[0]!r}, which is no part of a study.")
            limits.check(sum(member.file_size for member in members) // 2**20, limits.ARCHIVE_MEGABYTES, "megabytes")
            with writing(), files.staged(target) as draft:
                archive.extractall(draft, members)
                manifest = read_record(draft / MANIFEST_FILE, Manifest)
                study = StoredStudy(name, manifest, draft, draft)
                if study.rows.empty or study.problems:
                    raise FairexplainError(" ".join(study.problems) or "The study has no rows.")
                files.write_record(draft / MANIFEST_FILE, manifest.changed(title=name))
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError) as error:
        raise FairexplainError(f"That is not an exported study: {files.cause(error)}.") from error
