"""Where benchmarks keep their figures, and the machine that they came from."""

import json
import platform
from pathlib import Path
from typing import Any

import psutil

FOLDER = Path(__file__).parent / "results"


def load(name: str) -> dict[str, Any]:
    path = FOLDER / f"{name}.json"
    return dict(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else {}


def add(name: str, key: str, figures: Any) -> None:
    """One part at a time, so that a run that is stopped loses only the part that it was on."""
    FOLDER.mkdir(exist_ok=True)
    content = json.dumps(load(name) | {key: figures}, indent=1, ensure_ascii=False)
    (FOLDER / f"{name}.json").write_text(content + "\n", encoding="utf-8")


def machine() -> str:
    return f"{psutil.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GiB"
