"""A model that a file of the user's own names: `FILE.py:NAME`, an endpoint or a fix. Nothing else runs their code."""

import operator
import os
import re
import sys
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import util
from pathlib import Path
from typing import Any

from fairexplain.errors import FairexplainError
from fairexplain.models.endpoints import Endpoint
from fairexplain.process import is_public

_PICKLES = (".pkl", ".pickle", ".joblib", ".sav")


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
            return Endpoint.read(self.path)
        module, _ = _run(self.path, self.path.stat().st_mtime_ns)
        try:
            return operator.attrgetter(self.name)(module)
        except AttributeError as error:
            raise FairexplainError(f"{self.path.name} has no {self.name!r}.") from error

    @property
    def fingerprint(self) -> str:
        """Of the file, of the modules beside it, and of the files that Python opened while it ran."""
        _, opened = _run(self.path, self.path.stat().st_mtime_ns)
        sources = (Path(str(getattr(each, "__file__", ""))) for each in list(sys.modules.values()))
        beside = {each for each in sources if each.is_relative_to(self.path.parent)}
        stamps = [
            (str(path), path.stat().st_size, path.stat().st_mtime_ns)
            for path in sorted(opened | beside)
            if _is_the_users(path)
        ]
        return repr((self.name, self.path.read_bytes(), stamps))


def _is_the_users(path: Path) -> bool:
    installed = (sys.prefix, sys.base_prefix, Path(__file__).parent.parent, "/proc", "/sys", "/dev")
    return path.is_file() and path.suffix != ".pyc" and not any(path.is_relative_to(str(each)) for each in installed)


_opened: ContextVar[set[Path] | None] = ContextVar("opened", default=None)


@cache
def _watch_opening() -> None:
    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (paths := _opened.get()) is not None and isinstance(arguments[0], str | Path):
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            paths.update(() if is_written else [Path(arguments[0]).absolute()])

    sys.addaudithook(watch)


@lru_cache(maxsize=8)
def _run(path: Path, stamp: int) -> tuple[Any, set[Path]]:
    spec: Any = util.spec_from_file_location(f"_fairexplain_{path.stem}", path)
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # so that it can import its neighbours, as when Python runs it
        sys.path.append(str(path.parent))
    _watch_opening()
    token = _opened.set(opened := set[Path]())
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise FairexplainError(f"Running {path.name} raised {type(error).__name__}: {error}") from error
    finally:
        _opened.reset(token)
    return module, opened
