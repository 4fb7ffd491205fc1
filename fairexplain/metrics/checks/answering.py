"""Whether the model answers at all, and gives more than one answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fairexplain.metrics.checks.finding import Finding
from fairexplain.metrics.scorecards import Scorecard


@dataclass(frozen=True)
class Collapsed(Finding):
    name = "collapsed"
    usual: str


@dataclass(frozen=True)
class Unanswered(Finding):
    name, severity = "unanswered", "doubt"
    rows: Mapping[str, int]


def check(model: Scorecard, baseline: Scorecard | None) -> Iterator[Finding]:
    if model.collapsed:
        yield Collapsed(model.target.labels[int(np.bincount(model.predictions).argmax())])
    if model.unanswered:
        yield Unanswered(model.unanswered)
