"""A model that a file of the user's own names: `FILE.py:NAME`, an endpoint or a fix. Nothing else runs their code."""

import operator
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from importlib import util
from pathlib import Path
from types import ModuleType
from typing import Any

from fairexplain.errors import FairexplainError
from fairexplain.models.endpoints import read_endpoint
from fairexplain.process import is_public

_PICKLES = (".pkl", ".pickle", ".joblib", ".sav")

_neighbours: set[str] = set()  # the user's modules that their files have imported


@dataclass(frozen=True)
class Code:
    path: Path
    name: str

    @classmethod
    def parse(cls, given: Any) -> "Code | None":
        """None if it is not meant as one."""
        if not isinstance(given, str | Path):
            return None
        if str(given).lower().endswith(_PICKLES):
            raise FairexplainError(
                f"{given} is a pickle, which is never loaded. Load it in a file of your own, and give FILE.py:NAME."
            )
        if str(given).lower().endswith((".toml", ".json")) and not Path(given).is_dir():
            return cls(Path(given).expanduser().resolve(), "")
        if not (found := re.fullmatch(r"(.+\.py)(?::(.*))?", str(given), re.IGNORECASE)) or Path(given).is_dir():
            return None
        if not found[2]:
            raise FairexplainError(f"Say which function or estimator of the file to use, as in {found[1]}:NAME.")
        return cls(Path(found[1]).expanduser().resolve(), found[2].strip())

    def __str__(self) -> str:
        return f"{self.path}:{self.name}" if self.name else str(self.path)

    @property
    def is_correction(self) -> bool:
        return self.path.suffix.lower() == ".json"

    def load(self) -> Any:
        if is_public():
            raise FairexplainError("This server is in public mode, so it runs nobody's code and calls no endpoint.")
        if not self.path.is_file():
            raise FairexplainError(f"There is no file {self.path}.")
        if not self.name:
            return read_endpoint(self.path)
        module = _run(self.path, self._content())
        try:
            return operator.attrgetter(self.name)(module)
        except AttributeError as error:
            raise FairexplainError(f"{self.path.name} has no {self.name!r}.") from error

    @property
    def key(self) -> str:
        """What its cache is filed under. A change in anything that the file loads shows only in its answers."""
        return repr((str(self), self._content()))

    def _content(self) -> bytes:
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise FairexplainError(f"{self.path} can't be read: {error.strerror}.") from error


def forget_files_run() -> None:
    """Each command starts with this, since the weights that a file loads may have changed since the last."""
    _run.cache_clear()
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)


@lru_cache(maxsize=8)
def _run(path: Path, content: bytes) -> ModuleType:
    spec: Any = util.spec_from_file_location(f"_fairexplain_{path.stem}", path)
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # so that it can import its neighbours, as when Python runs it
        sys.path.append(str(path.parent))
    known = set(sys.modules)
    try:
        # Not by the loader, whose bytecode misses an edit that is made within a second.
        exec(compile(content, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise FairexplainError(f"Running {path.name} raised {type(error).__name__}: {error}") from error
    finally:
        _neighbours.update(name for name in set(sys.modules) - known if _is_beside(name, path, known))
    return module


def _is_beside(name: str, path: Path, known: set[str]) -> bool:
    """Whether a module was found in the file's own folder, and is no part of a package that was in use before."""
    package, file = name.partition(".")[0], Path(getattr(sys.modules.get(name), "__file__", None) or "")
    is_there = file == path.with_name(f"{package}.py") or file.is_relative_to(path.parent / package)
    return is_there and file.suffix == ".py" and package not in known
