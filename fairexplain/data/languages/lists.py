"""Reading a language's folder: the one that ships, and then the user's own, which adds to it."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fairexplain.data.files import read_toml
from fairexplain.errors import FairexplainError
from fairexplain.paths import workspace_root
from fairexplain.records import first_problem

SHIPPED = Path(__file__).parent


def paths_of(code: str, name: str) -> list[Path]:
    return [path for root in _roots() if (path := root / code / f"{name}.toml").is_file()]


def listed_languages(name: str) -> list[str]:
    """Those that have a file of this name, English first."""
    found = {path.parent.name for root in _roots() for path in root.glob(f"*/{name}.toml")}
    return sorted(found, key=lambda code: (code != "en", code))


def read_lists(code: str, name: str, shape: Any) -> list[Any]:
    """Each file of this name, as a `shape`."""
    return [_read(path, path.stat().st_mtime_ns, shape) for path in paths_of(code, name)]


def _roots() -> tuple[Path, Path]:
    return SHIPPED, workspace_root() / "languages"


@lru_cache(maxsize=128)
def _read(path: Path, stamp: int, shape: Any) -> Any:
    try:
        return TypeAdapter(shape).validate_python(read_toml(path))
    except ValidationError as error:
        raise FairexplainError(f"{path.parent.name}/{path.name} can't be read: {first_problem(error)}.") from error
