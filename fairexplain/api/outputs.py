"""Writing the files that a user asks for, and never over one that was read."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from fairexplain import files
from fairexplain.errors import FairexplainError


def check_outputs(outputs: Mapping[str, Path], inputs: Iterable[object]) -> None:
    """Each is to be a file of its own, and none of the inputs. `outputs` are by the flag that names them."""
    taken = set(input_paths(inputs)) if outputs else set()
    for flag, path in outputs.items():
        if path.is_dir() or path.resolve() in taken:
            raise FairexplainError(f"{flag} needs the name of a file to write, which {path} is not.")
        taken.add(path.resolve())


def input_paths(inputs: Iterable[object]) -> Iterator[Path]:
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            yield Path(given).resolve()


def write_output(path: Path, content: bytes) -> None:
    try:
        with files.staged(path.resolve()) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise FairexplainError(f"Could not write {path}: {files.cause(error)}.") from error
