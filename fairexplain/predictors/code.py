"""`FILE.py:NAME`: an object from a file of the user's own. Nothing else here ever runs a user's code."""

import operator
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from importlib import util
from pathlib import Path
from typing import Any

from fairexplain.errors import FairexplainError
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
        if not (found := re.fullmatch(r"(.+\.py)(?::(.*))?", str(given), re.IGNORECASE)) or Path(given).is_dir():
            return None
        if not found[2]:
            raise FairexplainError(f"Say which function or estimator of the file to use, as in {found[1]}:NAME.")
        return cls(Path(found[1]).expanduser().resolve(), found[2].strip())

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    def load(self) -> Any:
        if is_public():
            raise FairexplainError("This server is in public mode, so it runs nobody's code.")
        if not self.path.is_file():
            raise FairexplainError(f"There is no file {self.path}.")
        module = _run(self.path, self.path.stat().st_mtime_ns)
        try:
            return operator.attrgetter(self.name)(module)
        except AttributeError as error:
            raise FairexplainError(f"{self.path.name} has no {self.name!r}.") from error


@lru_cache(maxsize=8)
def _run(path: Path, stamp: int) -> Any:
    spec: Any = util.spec_from_file_location(f"_fairexplain_{path.stem}", path)
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # so that it can import its neighbours, as when Python runs it
        sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise FairexplainError(f"Running {path.name} raised {type(error).__name__}: {error}") from error
    return module
