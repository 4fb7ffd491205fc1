"""Each speed and memory figure beside its baseline, in one run. It prints a Markdown table.

Usage: python -m benchmarks.speed TABLE LARGE_TABLE. TABLE holds the texts of hate-race.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from benchmarks import records
from benchmarks.command_speed import CommandSpeed
from benchmarks.fresh_process import alone, hold_models, hold_separate_models, scan_seconds
from benchmarks.large_study import repeat_study
from benchmarks.page_speed import page_lines, watched_retrain
from benchmarks.timing import Line, within
from fairexplain.data.labelled import Columns, load_table
from fairexplain.paths import workspace_root
from fairexplain.process import keep_freed_memory
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.texts import join_texts

STUDY = "hate-race"
AUDITED_ROWS = 200
STORED_ROWS = 100_000


def memory(text: str) -> Iterator[Line]:
    (_, one), (_, nine) = (alone(hold_models, STUDY, count, text) for count in (1, 9))
    _, separate = alone(hold_separate_models, STUDY, 9, text)
    yield within("Memory with nine models, against one", nine, one, 1.25, "MB")
    yield within("The same, against nine whole models", nine, separate, 1, "MB")


def growth(rows: pd.DataFrame) -> Iterator[Line]:
    sizes = (AUDITED_ROWS, 10 * AUDITED_ROWS)
    samples = (rows.sample(size, random_state=0, replace=size > len(rows)).reset_index() for size in sizes)
    (short, little), (long, much) = (alone(scan_seconds, STUDY, sample) for sample in samples)
    yield within(f"Time to scan {sizes[1]:,} rows, against {sizes[0]}", long, short, 11, "s")
    yield within("Memory for the same", much, little, 1.25, "MB")


def pages(texts: pd.Series) -> Iterator[Line]:
    study = open_study(STUDY)
    usual = (study.rows["split"] == "test").sum()
    for name, rows in (("usual", usual), ("large", STORED_ROWS)):
        repeat_study(study, name, texts, rows)
    yield from page_lines("usual", "large", f"{STORED_ROWS:,} stored rows against {usual}")
    yield watched_retrain()


def main(table: str, large_table: str) -> None:
    from benchmarks.model_speed import ModelSpeed  # the processes that measure memory import this module too
    from fairexplain.models.networks.device import device_name

    keep_freed_memory()  # as the command and the server do; the baselines in this process gain from it too
    rows, large = (load_table(path, Columns()).rows for path in (table, large_table))
    text = rows["text"][(rows["text"].str.split().str.len() - 20).abs().idxmin()]
    models = ModelSpeed(open_study(STUDY), rows.sample(min(AUDITED_ROWS, len(rows)), random_state=0), text)
    print("| Work | fairexplain | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    join_texts(open_study(STUDY), Path(table))
    whole = CommandSpeed(workspace_root(), STUDY, rows, large_table)
    for line in chain(whole.lines(), models.lines(), memory(text), growth(large), pages(rows["text"])):
        print(f"| {' | '.join(line)} |", flush=True)
    print("", *(f"- {profile}" for profile in whole.profiles()), sep="\n")
    print(f"\nOn {records.machine()}; the models ran on: {device_name()}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["FAIREXPLAIN_HOME"] = workspace
        main(*sys.argv[1:])
