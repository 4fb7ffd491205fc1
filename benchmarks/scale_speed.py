"""What more targets, an account and a correction cost beside a plain audit, each in a process of its own.

Usage: python -m benchmarks.scale_speed DATA_FOLDER. It prints a Markdown table.
"""

import logging
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.accounts import DETOXIFY
from benchmarks.fresh_process import alone
from benchmarks.own_models import MEMBERS, tf_idf
from benchmarks.timing import Line, seconds, target, within
from fairexplain import api

_TRAINING_ROWS, _AUDITED_ROWS = 4000, 1000


def _overlap(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "toxicity-overlap.csv", keep_default_na=False)


def _timed(command: str, *models: Any, **options: Any) -> float:
    logging.getLogger("fairexplain").setLevel(logging.ERROR)
    started = time.perf_counter()
    getattr(api, command)(**({"models": models} if command == "audit" else {"model": models[0]}), **options).to_dict()
    return time.perf_counter() - started


def _of_tf_idf(command: str, folder: Path) -> float:
    rows = _overlap(folder)
    return _timed(command, tf_idf(rows.sample(_TRAINING_ROWS, random_state=0)), data=rows, member_columns=MEMBERS)


def _of_heads(folder: Path, label_map: dict[str, str]) -> float:
    rows = pd.read_csv(folder / "dialect.csv", keep_default_na=False).sample(_AUDITED_ROWS, random_state=0)
    return _timed("audit", DETOXIFY, data=rows, label_map=label_map)


def _correction_overhead(folder: Path) -> list[float]:
    """The table is timed alone, since it is less than the noise between two passes of the model."""
    from fairexplain.workspace.catalog import open_study
    from fairexplain.workspace.opening import open_stored

    study = open_study("dialect")
    texts = pd.read_csv(folder / "dialect.csv", keep_default_na=False)["text"].head(_AUDITED_ROWS).tolist()
    model, fix = open_stored(study, study.model("vanilla")), study.model("corrected").correction
    return seconds(lambda: fix.shifts(texts), lambda: model.in_bulk(texts), repeats=3)


def lines(folder: Path) -> Iterator[Line]:
    (audit, _), (why, memory), (correct, _) = (alone(_of_tf_idf, each, folder) for each in ("audit", "why", "correct"))
    yield within("`why` of TF-IDF on 23,309 rows, against its audit", why, audit, 2, "s")
    yield Line("Memory for the same", f"{memory:,.0f} MB", target=target("≤ 1 GB", memory <= 1024))
    yield within("`correct` of the same, with the model's own calls", correct, audit, 1, "s")
    (table, model), _ = alone(_correction_overhead, folder)
    yield within("A correction's own work on 1,000 texts, against MiniLM's", table, model, 0.05, "s")
    (six, much), (one, little) = (alone(_of_heads, folder, each) for each in ({}, {"toxic": "abusive"}))
    yield within("An audit of Detoxify's six heads on 1,000 rows, against one of them", six, one, 2, "s")
    yield within("Memory for the same", much, little, 1.5, "MB")


if __name__ == "__main__":
    for line in lines(Path(sys.argv[1])):
        print(f"| {' | '.join(line)} |", flush=True)
