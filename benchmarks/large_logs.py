"""What a large log of scores costs, in CPU time, each size in a process of its own.

Usage: python -m benchmarks.large_logs DATA_FOLDER. It prints a Markdown table.
"""

import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.fresh_process import alone
from benchmarks.simulated_logs import simulated_log
from benchmarks.timing import Line, faster, target, within
from fairexplain import api
from fairexplain.api.tables import open_log
from fairexplain.audit.rates import GroupRates
from fairexplain.audit.targets import targets_of
from fairexplain.progress import Progress

_WEEKS, _PASSAGE_ROWS = 10, 60_000
_RESAMPLES, _RESAMPLES_TIMED = 100, 2


def large_log(folder: Path, rows: int) -> pd.DataFrame:
    """Each text is two real tweets' words, shuffled, so that no passage is repeated."""
    log = simulated_log(0, lambda week: week / 100, weeks=_WEEKS, rows=rows // _WEEKS)  # a gap, to be accounted for
    draw = np.random.default_rng(0)
    tweets = pd.read_csv(folder / "dialect.csv", keep_default_na=False)["text"].str.split().tolist()
    shuffle = random.Random(0).random
    words = (tweets[first] + tweets[second] for first, second in draw.integers(len(tweets), size=(rows, 2)).tolist())
    return log.assign(text=[" ".join(sorted(own, key=lambda _: shuffle())) for own in words])


def passage_log(folder: Path) -> pd.DataFrame:
    """Each text is two real tweets of one group."""
    tweets = pd.read_csv(folder / "dialect.csv", keep_default_na=False)
    first = tweets.sample(_PASSAGE_ROWS, replace=True, random_state=0).reset_index(drop=True)
    second = first.groupby("group")["text"].transform(lambda own: own.sample(frac=1, random_state=0).to_numpy())
    return first.assign(text=first["text"] + " " + second, score=np.random.default_rng(0).random(len(first)))


def _write(folder: Path, rows: int | None, path: Path) -> None:
    (large_log(folder, rows) if rows else passage_log(folder)).to_csv(path, index=False)


def _audit(path: Path, time_column: str | None) -> tuple[float, float, int]:
    """Its seconds, the longest of them in which progress stood still, and its cues."""
    times = [time.process_time()]
    progress = Progress(lambda *_: times.append(time.process_time()))
    found = api.audit(data=path, score_column="score", time_column=time_column, progress=progress).to_dict()
    times.append(time.process_time())
    return times[-1] - times[0], float(np.diff(times).max()), found["models"][0]["cues"]["found"]


def _rates(path: Path) -> tuple[float, float]:
    """Ours and Fairlearn's, from the same rows. Its resamples cost alike, so a few are timed and scaled."""
    from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
    from sklearn.metrics import accuracy_score, precision_score

    table = open_log(pd.read_csv(path, keep_default_na=False), score_column="score")
    assert table
    scores = table.rows["answer:score"].to_numpy(float)
    flagged, started = (scores >= 0.5).astype(int), time.process_time()
    GroupRates(targets_of(table.rows, table.labelling, table.attributes)[0], flagged).table(scores, calibrated=True)
    ours, started = time.process_time() - started, time.process_time()
    metrics = (accuracy_score, precision_score, false_positive_rate, true_positive_rate, selection_rate)
    MetricFrame(
        metrics={each.__name__: each for each in metrics},
        y_true=table.rows["label"].astype(int),
        y_pred=flagged,
        sensitive_features=table.rows["group"],
        n_boot=_RESAMPLES_TIMED,
        ci_quantiles=[0.025, 0.975],
    )
    return ours, (time.process_time() - started) * (1 + _RESAMPLES) / (1 + _RESAMPLES_TIMED)


def lines(folder: Path) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as scratch:
        path, runs = Path(scratch) / "log.csv", []
        alone(_write, folder, None, path)
        (seconds, _, cues), _ = alone(_audit, path, None)
        yield Line(f"An audit of {_PASSAGE_ROWS:,} rows of repeated passages", f"{seconds:.1f} s, {cues:,} cues")
        for rows in (100_000, 1_000_000):
            alone(_write, folder, rows, path)
            runs.append(alone(_audit, path, "at"))
        ((small, _, _), _), ((large, stall, _), memory) = runs
        yield within("An audit of a million dated rows from CSV, against 100,000", large, small, 11, "s")
        yield Line("Memory for the same", f"{memory:,.0f} MB", target=target("< 4 GB", memory < 4096))
        yield Line("The longest that its progress stands still", f"{stall:.1f} s")
        (ours, theirs), _ = alone(_rates, path)
        yield faster(f"Their rates, against `MetricFrame` with {_RESAMPLES} resamples", ours, theirs, 5)
        yield faster("Their whole audit, against the same", large, theirs, 5)


if __name__ == "__main__":
    for line in lines(Path(sys.argv[1])):
        print(f"| {' | '.join(line)} |", flush=True)
