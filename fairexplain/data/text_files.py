"""Reading a file of plain text, or of TOML."""

import tomllib
from pathlib import Path
from typing import Any

from fairexplain.errors import FairexplainError


def read_text(path: Path) -> str:
    try:
        return path.expanduser().read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FairexplainError(f"{path.name} is not UTF-8 text. Save it as that.") from error
    except OSError as error:
        raise FairexplainError(f"Could not read {path}: {error.strerror}.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise FairexplainError(f"{path.name} is not valid TOML: {error}.") from error
