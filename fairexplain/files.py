"""Writes that appear whole or not at all, and reads that name a damaged file."""

import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import pandas as pd
import psutil
import pyarrow.parquet
import regex
from pydantic import BaseModel

from fairexplain.errors import FairexplainError

Result = TypeVar("Result")

_INDEX = "__index_level_0__"
_WAITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)
_OURS = ".made-by-fairexplain"  # scratch folders also appear among a user's own, where a name proves nothing


def check_name(name: str, what: str) -> str:
    """Names become folders, so they can hold nothing that leads elsewhere."""
    if not regex.fullmatch(r"[\p{L}\p{N}]([\p{L}\p{N} _.+=-]{0,62}[\p{L}\p{N}])?", name):
        raise FairexplainError(
            f"{name!r} can't name a {what}. Use up to 64 letters, digits, spaces and _ . + = -, "
            "starting and ending with a letter or digit."
        )
    return name


def plain_name(wanted: str) -> str:
    """One that passes `check_name`, and has no spaces, made from a file's name."""
    kept = "".join(each if each.isalpha() or each.isdecimal() or each in "._-" else " " for each in wanted)
    return "-".join(kept.split())[:56].strip("._-") or "yours"


def digest(*parts: str | bytes) -> str:
    joined = b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.blake2b(joined, digest_size=8).hexdigest()


def weights_digest(folder: Path) -> str:
    parts = []
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, "blake2b").digest())
    return digest(*parts)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A hidden folder that is removed afterwards, or by the next writer if this process is killed."""
    parent.mkdir(parents=True, exist_ok=True)
    for mark in list(parent.glob(f".staging-*/{_OURS}")):
        maker = regex.fullmatch(r"\.staging-([0-9]{1,9})-\w+", mark.parent.name)
        if maker and not psutil.pid_exists(int(maker[1])):
            shutil.rmtree(mark.parent, ignore_errors=True)
    with tempfile.TemporaryDirectory(
        prefix=f".staging-{os.getpid()}-", dir=parent, ignore_cleanup_errors=True
    ) as folder:
        (Path(folder) / _OURS).touch()
        yield Path(folder)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or folder to; it becomes `target` in one rename if the block succeeds."""
    with scratch(target.parent) as folder:
        yield folder / target.name
        publish(folder / target.name, target)


def publish(draft: Path, target: Path) -> None:
    for path in [draft, *draft.rglob("*")]:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    _keep_permissions(target, draft)
    patiently(lambda: draft.replace(target))


def _keep_permissions(old: Path, new: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # there may be no old file, and some disks keep no permissions
        if sys.platform != "win32":
            with suppress(PermissionError):  # only root may give a file away, but its owner may set the group
                os.chown(new, -1, old.stat().st_gid)
                os.chown(new, old.stat().st_uid, -1)
        shutil.copystat(old, new)  # the mode, and any access control list
        os.utime(new)


def discard(path: Path) -> None:
    """Remove a folder or file so that no reader sees it half gone."""
    with scratch(path.parent) as folder:
        patiently(lambda: path.rename(folder / path.name))


def write_record(path: Path, record: BaseModel, indent: int | None = 1) -> None:
    with staged(path) as draft:
        draft.write_text(record.model_dump_json(indent=indent) + "\n", encoding="utf-8")


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    with staged(path) as draft:
        floats = list(frame.select_dtypes("float"))
        others = [column for column in frame if column not in floats]
        # pandas' description of the columns would be a third of a small file.
        table = pyarrow.Table.from_pandas(
            frame.rename_axis(None), preserve_index=not frame.index.equals(pd.RangeIndex(len(frame)))
        )
        options = {"use_byte_stream_split": floats, "use_dictionary": others, "write_statistics": False}
        pyarrow.parquet.write_table(table, draft, compression="zstd", store_schema=False, **options)


def read_frame(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path)
        return frame.set_index(_INDEX).rename_axis(None) if _INDEX in frame else frame
    except (OSError, ValueError) as error:
        raise FairexplainError(f"{short_name(path)} is damaged or missing: {cause(error)}.") from error


def cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).strip().partition("\n")[0].rstrip(".")


def patiently(act: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file that someone is reading, or to read one that is being replaced."""
    for seconds in _WAITS if psutil.WINDOWS else ():
        try:
            return act()
        except PermissionError:
            time.sleep(seconds)
    return act()


def short_name(path: Path) -> str:
    return "/".join(path.parts[-2:])
