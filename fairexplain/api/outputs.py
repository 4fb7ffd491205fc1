"""Writing the files that a user asks for, and never over one that was read."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from fairexplain import files
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Correction
from fairexplain.models.code import Code
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.texts import local_file

_MODEL_FILES = ("config.json", "adapter_config.json")
_DEEPEST_FIX = 20  # fixes may name each other in a ring
_LARGEST_FIX = 10_000_000  # bytes; a larger .json is a table
_UNREADABLE = (FairexplainError, OSError, RuntimeError, SyntaxError, ValueError)  # whoever opens it says what is wrong


def check_outputs(outputs: Mapping[str, Path], inputs: Sequence[Path]) -> None:
    """Each must be a file of its own, which is no input and lies in none. `outputs` are by the flag that names each."""
    earlier: dict[str, Path] = {}
    for flag, given in outputs.items():
        path = given.expanduser()
        if path.is_dir():
            raise FairexplainError(f"{flag} needs the name of a file to write, and {given} is a folder.")
        if other := next((name for name, each in earlier.items() if _is_same(path, each)), None):
            raise FairexplainError(f"{other} and {flag} both name {given}. Give each a file of its own.")
        for each in inputs:
            if _is_same(path, each):
                raise FairexplainError(f"{flag} would replace {each}, which is an input. Write to another name.")
            if each.is_dir() and _lies_in(path, each):
                raise FairexplainError(f"{flag} would change the folder {each}, which is an input. Write elsewhere.")
        if path.is_file() and not os.access(path, os.W_OK):
            raise FairexplainError(f"{flag} names {given}, which is read-only.")
        earlier[flag] = path


def input_paths(inputs: Iterable[object]) -> tuple[Path, ...]:
    """The files and folders behind each table, list, model or study that is given by name."""
    return tuple(dict.fromkeys(path for given in inputs for path in _behind(given)))


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or this process's own output, which are written into and never replaced."""
    return path.exists() and not path.is_dir() and (not path.is_file() or _own_stream(path) is not None)


def write_output(path: Path, content: bytes) -> None:
    path = path.expanduser()
    try:
        if stream := _own_stream(path):  # opening it again would write over what was printed
            stream.flush()
            with open(stream.fileno(), "wb", closefd=False) as file:
                file.write(content)
        elif is_stream(path):
            path.write_bytes(content)
        else:
            with files.staged(path.resolve()) as draft:
                draft.write_bytes(content)
    except OSError as error:
        raise FairexplainError(f"Could not write {path}: {files.cause(error)}.") from error


def _own_stream(path: Path) -> TextIO | None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            if os.path.samestat(path.stat(), os.fstat(stream.fileno())):
                return stream
    return None


def _is_same(first: Path, second: Path) -> bool:
    """Also through links, and where letter case makes no difference."""
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()


def _lies_in(path: Path, folder: Path) -> bool:
    """A folder's files may themselves be links, as those of the hub's cache are."""
    if any(_is_same(parent, folder) for parent in path.resolve().parents):
        return True
    return path.exists() and any(_is_same(path, each) for each in folder.rglob("*"))


def _behind(given: object, depth: int = 0) -> Iterator[Path]:
    if not isinstance(given, str | os.PathLike) or depth > _DEEPEST_FIX:
        return
    name = os.fspath(given)
    yield from _on_disk(name)
    with suppress(*_UNREADABLE):
        study = open_study(name)
        yield from filter(None, [study.folder, study.output, local_file(study.data_name)])
        for model in study.models.values():
            yield from _behind(model.code and str(model.code), depth + 1)
    with suppress(*_UNREADABLE):
        if not (code := Code.parse(name)):
            return
        yield code.path
        if code.name:
            yield from _used_by(code.path)
        elif code.is_correction and code.path.stat().st_size < _LARGEST_FIX:
            fix = read_record(code.path, Correction)
            yield from _behind(fix.study or (fix.model and code.path.parent / fix.model), depth + 1)


def _used_by(script: Path) -> Iterator[Path]:
    """The modules beside a Python file, its own that it imports, and whatever those name, such as weights."""
    yield from script.parent.glob("*.py")
    sources = [script]
    for source in sources:
        yield source
        with suppress(*_UNREADABLE):
            for node in ast.walk(ast.parse(source.read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value:
                    for name in (node.value, script.parent / node.value, source.parent / node.value):
                        yield from _on_disk(name)
                sources += [each for each in _imported(node, script.parent) if each not in sources]


def _imported(node: ast.AST, folder: Path) -> Iterator[Path]:
    """A package counts whole."""
    names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
    for name in [node.module or ""] if isinstance(node, ast.ImportFrom) else names:
        if package := name.partition(".")[0]:
            yield from (*folder.glob(f"{package}.py"), *folder.glob(f"{package}/**/*.py"))


def _on_disk(name: str | Path) -> Iterator[Path]:
    """The file or the model's folder of that name, if there is one."""
    with suppress(*_UNREADABLE):
        path = Path(name).expanduser()
        if path.is_file() or any((path / config).is_file() for config in _MODEL_FILES):
            yield path.resolve()
