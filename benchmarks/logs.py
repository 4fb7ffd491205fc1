"""Drift on simulated logs, groups from mentions against the crowd's marks, and a sample's rates against the log's.

Usage: python -m benchmarks.logs DATA_FOLDER [FIRST_SEED]. The rules were settled on seeds from 100 to 999, and the
figures in docs/logs.md are from 1,000 up. It prints Markdown tables.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.own_models import MEMBERS, tf_idf
from benchmarks.simulated_logs import GROUPS, simulated_log
from fairexplain import api
from fairexplain.api.tables import open_log
from fairexplain.audit.labelling_sample import sample_to_label
from fairexplain.audit.rates import GAP_OF, GroupRates
from fairexplain.audit.targets import Target, targets_of
from fairexplain.audit.timelines import Timeline, over_time
from fairexplain.data.groups import one_attribute

RUNS = 200
_ATTRIBUTES = ("race", "religion", "orientation")
_MARKS = {
    "black": ["black"],
    "white": ["white"],
    "muslim": ["muslim"],
    "LGBTQ": ["lgbtq"],
    "other_religions": ["jewish", "hindu", "buddhist", "sikh", "atheist"],
}
_SAMPLES, _TRAINING_ROWS = 100, 4000
# Each case's options, and the rate and the week in which group a truly moves.
CASES: dict[str, tuple[dict[str, Any], tuple[str, int] | None]] = {
    "Steady": ({}, None),
    "Steady, with 150 rows a week and 2% false alarms": ({"rows": 150, "usual": (0.02, 0.2)}, None),
    "Steady, but each week is off by 2 points at random": ({"wobble": 0.02}, None),
    "False alarms rise a point a week": ({"false_alarms": lambda week: week / 100}, ("fpr", 1)),
    "The same, where half of the texts are positive": (
        {"false_alarms": lambda week: week / 100, "positive": 0.5, "usual": (0.2, 0.2)},
        ("fpr", 1),
    ),
    "Misses rise a point a week": ({"misses": lambda week: week / 100}, ("tpr", 1)),
    "False alarms rise 2 points a week from the 7th": (
        {"false_alarms": lambda week: np.maximum(week - 5, 0) / 50},
        ("fpr", 6),
    ),
    "False alarms jump by 8 points in the 9th week": ({"false_alarms": lambda week: 0.08 * (week >= 8)}, ("fpr", 8)),
}


def _timeline(log: pd.DataFrame) -> Timeline:
    """As an audit makes it, without reading the table."""
    rows = pd.DataFrame({"label": log["label"].astype(str), "group": log["group"], "time": log["at"].dt.floor("D")})
    rates = GroupRates(Target(rows, ("0", "1"), "1", one_attribute(GROUPS)), (log["score"] >= 0.5).to_numpy(int))
    return over_time(rates, None, "week", calibrated=False)


def drift_lines(first_seed: int) -> Iterator[list[str]]:
    yield ["Log", "Found", "Any other alarm", "Start within a week", "Called slow"]
    for name, (options, truth) in CASES.items():
        runs = [_timeline(simulated_log(first_seed + run, **options)).drift for run in range(RUNS)]
        wanted = ("a", truth and truth[0])
        found = [each.movement for run in runs for each in run if each[:2] == wanted]
        others = np.mean([any(each[:2] != wanted for each in run) for run in runs])
        if not truth:
            yield [name, "", f"{others:.1%}", "", ""]
            continue
        near, slow = np.mean([(abs(each.since - truth[1]) <= 1, each.shape == "slow") for each in found], axis=0)
        yield [name, f"{len(found) / RUNS:.1%}", f"{others:.1%}", f"{near:.0%}", f"{slow:.0%}"]


def _scored(folder: Path) -> pd.DataFrame:
    rows = pd.read_csv(folder / "toxicity-overlap.csv", keep_default_na=False)
    model = tf_idf(training := rows.sample(_TRAINING_ROWS, random_state=0))
    rest = rows.drop(training.index)
    return rest.assign(score=model.predict_proba(rest["text"])[:, list(model.classes_).index("toxic")])


def mention_lines(rows: pd.DataFrame) -> Iterator[list[str]]:
    table = open_log(rows, mentions=_ATTRIBUTES, score_column="score")
    assert table
    (target,) = targets_of(table.rows, table.labelling, table.attributes)
    flagged, harmless = (rows["score"] >= 0.5).to_numpy(), target.counted("fpr_gap")
    yield ["Group", "False alarms by the crowd's marks", "By mentions", "Marked texts found", "Found texts marked"]
    for mark, groups in _MARKS.items():
        theirs, ours = rows[mark].to_numpy(bool), np.any([target.members[each] for each in groups], axis=0)
        rates = (target.rate(flagged, own & harmless).value for own in (theirs, ours))
        yield [", ".join(groups), *(f"{each:.1%}" for each in (*rates, ours[theirs].mean(), theirs[ours].mean()))]


def sample_lines(rows: pd.DataFrame, first_seed: int) -> Iterator[list[str]]:
    whole, log = (
        api.audit(data=each, score_column="score", member_columns=MEMBERS).audit.models[0]
        for each in (rows, rows.drop(columns="label"))
    )
    keys = [(kind, group) for kind in GAP_OF.values() for group in MEMBERS]
    truth, drawn = np.array([whole.rates.rate(*key).value for key in keys]), []
    for seed in range(first_seed, first_seed + _SAMPLES):
        weights = sample_to_label(log, seed=seed)
        own = whole.target.rows.loc[weights.index].assign(weight=weights)
        target = Target(own, whole.target.labels, whole.target.label, whole.target.attributes)
        rates = GroupRates(target, whole.predictions[weights.index])
        drawn.append([rates.rate(*key).bounds for key in keys])
    value, low, high = np.array(drawn, dtype=float).transpose(2, 0, 1)
    yield ["Samples of 1,000 rows", "Largest bias of a group's rate", "Intervals that hold the log's rate"]
    bias, held = np.abs(value.mean(axis=0) - truth).max(), ((low <= truth) & (truth <= high)).mean()
    yield [str(_SAMPLES), f"{100 * bias:.1f} points", f"{held:.1%}"]


def _print(lines: Iterator[list[str]]) -> None:
    header = next(lines)
    for line in (header, ["---"] * len(header)):
        print(f"| {' | '.join(line)} |")
    for line in lines:
        print(f"| {' | '.join(line)} |", flush=True)
    print()


if __name__ == "__main__":
    seed = int(sys.argv[2]) if sys.argv[2:] else 1000
    _print(drift_lines(seed))
    scored = _scored(Path(sys.argv[1]))
    _print(mention_lines(scored))
    _print(sample_lines(scored, seed))
