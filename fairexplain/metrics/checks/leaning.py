"""Whether the model leans on cues. docs/method.md gives the rules in the order they are tried."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairexplain.metrics.checks.finding import Finding
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.pushes import FEWEST_CARRIERS
from fairexplain.metrics.scorecards import Change, Scorecard
from fairexplain.metrics.targets import FEW_ROWS

FEWEST_ROWS = 100
ATTENTION_MOVED = 0.05  # in AUSC
PUSH_FELL = 0.5  # as a share of the baseline's


@dataclass(frozen=True)
class Leaning(Finding):
    """A model that has not collapsed gets exactly one of these. Its cues' figures are in its scorecard."""


@dataclass(frozen=True)
class NotTested(Leaning):
    name, severity = "not_tested", "doubt"
    cause: Literal["scores_only", "outdated", "unmeasured"]


@dataclass(frozen=True)
class TooLittleData(Leaning):
    name, severity = "too_little_data", "doubt"
    lacking: Literal["texts", "carriers"]


@dataclass(frozen=True)
class RelianceFell(Leaning):
    name, severity = "reliance_fell", "none"
    baseline: str
    cues: int  # that the baseline leans on
    before: float  # their mean push
    after: float
    accuracy_change: Estimate


@dataclass(frozen=True)
class AttentionOnly(Leaning):
    name = "attention_only"
    baseline: str
    ausc_before: float


@dataclass(frozen=True)
class Relies(Leaning):
    name = "relies"


@dataclass(frozen=True)
class NoEvidence(Leaning):
    name, severity = "no_evidence", "none"


def check(model: Scorecard, baseline: Scorecard | None) -> Iterator[Finding]:
    if not model.collapsed:
        yield _untestable(model) or _mitigated(model, baseline) or (Relies() if model.reliance.found else NoEvidence())


def _untestable(model: Scorecard) -> Leaning | None:
    reliance, suite = model.reliance, model.reliance.suite
    if model.measured.scores_only or model.outdated:
        return NotTested("scores_only" if model.measured.scores_only else "outdated")
    if reliance.unmeasured and not reliance.found and len(suite.carriers) >= FEWEST_CARRIERS:
        return NotTested("unmeasured")
    if suite.searched < FEWEST_ROWS or suite.second_largest < FEW_ROWS:
        return TooLittleData("texts")
    return TooLittleData("carriers") if reliance.words and not reliance.tested else None


def _mitigated(model: Scorecard, baseline: Scorecard | None) -> Leaning | None:
    if not baseline or not model.measured.mitigated or baseline.collapsed:
        return None
    change = model.change_from(baseline)
    if fall := _fall(model, baseline, change):
        return fall
    has_moved = model.reliance.found and change.ausc.high < 0 and change.ausc.value <= -ATTENTION_MOVED
    return AttentionOnly(baseline.name, baseline.ausc.value) if has_moved else None


def _fall(model: Scorecard, baseline: Scorecard, change: Change) -> RelianceFell | None:
    """The push must also fall against the model's own scale, or a model that is just less sure would pass."""
    if not change.push.high < 0:
        return None
    cues = baseline.reliance.leaned_on
    after, before = (float(each.reliance.pushes.by_carrier(cues).mean()) for each in (model, baseline))
    shrunk = min(model.reliance.pushes.scale / (baseline.reliance.pushes.scale or np.inf), 1) or 1
    has_fallen = abs(after) <= (1 - PUSH_FELL) * before * shrunk
    return RelianceFell(baseline.name, len(cues), before, after, change.accuracy) if has_fallen else None
