"""The rules that judge a model, and the verdict that their findings make. docs/method.md gives them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

import numpy as np

from fairexplain.audit.accounts import Account
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.pushes import FEWEST_CARRIERS
from fairexplain.audit.rates import GAP_OF, Gap, Harm, labels_gap
from fairexplain.audit.scorecards import CueChanges, Scorecard
from fairexplain.audit.targets import FEW_ROWS

Severity = Literal["fault", "doubt", "none"]

FEWEST_ROWS = 100
ATTENTION_MOVED = 0.05  # in AUSC
PUSH_FELL = 0.5  # as a share of the baseline's


@dataclass(frozen=True)
class Finding:
    """A subclass names itself, and holds the figures that it rests on."""

    name: ClassVar[str]
    severity: ClassVar[Severity] = "fault"


@dataclass(frozen=True)
class Wronged(Finding):
    name = "wronged"
    harm: Harm
    others: tuple[str, ...]  # the further groups that are clearly worse off
    account: Account | None


@dataclass(frozen=True)
class MaybeWronged(Finding):
    """Clear taken alone, but not among all of the audit's groups and targets."""

    name, severity = "maybe_wronged", "doubt"
    harm: Harm


@dataclass(frozen=True)
class UnevenAnswers(Finding):
    """One group gets the label more often, rightly or not."""

    name, severity = "uneven_answers", "doubt"
    gap: Gap
    labels_gap: Gap


@dataclass(frozen=True)
class NoClearGap(Finding):
    name, severity = "no_clear_gap", "none"
    widest: tuple[Harm, ...]  # of each error that can be estimated


@dataclass(frozen=True)
class FlagRates(Finding):
    """All that can be said of a table with no labels."""

    name, severity = "no_labels", "doubt"
    gap: Gap


def check_harms(model: Scorecard, baseline: Scorecard | None) -> Iterator[Finding]:
    if model.collapsed:
        return
    if not model.target.has_labels:
        yield FlagRates(model.gaps["risk_difference"])
        return
    found: list[Finding] = []
    for error, harms in sorted(model.harms.items(), key=lambda each: [model.urgency(own) for own in each[1][:1]]):
        if clear := [harm for harm in harms if harm.clear]:
            found.append(Wronged(clear[0], tuple(harm.group for harm in clear[1:]), model.account(clear[0])))
        elif harms and model.gaps[GAP_OF[error]].excludes_zero:
            found.append(MaybeWronged(harms[0]))
    if model.gap_kind == "risk_difference" and model.gap.excludes_zero and not found:
        found.append(UnevenAnswers(model.gap, labels_gap(model.target)))
    yield from found or [NoClearGap(tuple(harms[0] for harms in model.harms.values() if harms))]


@dataclass(frozen=True)
class Leaning(Finding):
    """A model that has not collapsed gets exactly one of these. Its cues' figures are in its scorecard."""


@dataclass(frozen=True)
class NotTested(Leaning):
    name, severity = "not_tested", "doubt"
    cause: Literal["scores_only", "outdated", "unmeasured", "no_labels"]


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


def check_reliance(model: Scorecard, baseline: Scorecard | None) -> Iterator[Finding]:
    if not model.collapsed:
        yield _untestable(model) or _mitigated(model, baseline) or (Relies() if model.reliance.found else NoEvidence())


def _untestable(model: Scorecard) -> Leaning | None:
    reliance, suite = model.reliance, model.reliance.suite
    if model.measured.scores_only or model.outdated:
        return NotTested("scores_only" if model.measured.scores_only else "outdated")
    if not model.target.has_labels:
        return NotTested("no_labels")
    if reliance.unmeasured and not reliance.found and len(suite.carriers) >= FEWEST_CARRIERS:
        return NotTested("unmeasured")
    if suite.searched < FEWEST_ROWS or suite.second_largest < FEW_ROWS:
        return TooLittleData("texts")
    return TooLittleData("carriers") if reliance.words and not reliance.tested else None


def _mitigated(model: Scorecard, baseline: Scorecard | None) -> Leaning | None:
    if not baseline or not model.measured.mitigated or baseline.collapsed:
        return None
    change = model.cue_changes(baseline)
    if fall := _fall(model, baseline, change):
        return fall
    has_moved = model.reliance.found and change.ausc.high < 0 and change.ausc.value <= -ATTENTION_MOVED
    return AttentionOnly(baseline.name, baseline.ausc.value) if has_moved else None


def _fall(model: Scorecard, baseline: Scorecard, change: CueChanges) -> RelianceFell | None:
    """The push must also fall against the model's own scale, or a model that is just less sure would pass."""
    if not change.push.high < 0:
        return None
    cues = baseline.reliance.leaned_on
    after, before = (float(each.reliance.pushes.by_carrier(cues).mean()) for each in (model, baseline))
    shrunk = min(model.reliance.pushes.scale / (baseline.reliance.pushes.scale or np.inf), 1) or 1
    has_fallen = abs(after) <= (1 - PUSH_FELL) * before * shrunk
    accuracy = model.against(baseline).accuracy_change()
    return RelianceFell(baseline.name, len(cues), before, after, accuracy) if has_fallen else None


@dataclass(frozen=True)
class Collapsed(Finding):
    name = "collapsed"
    usual: str


@dataclass(frozen=True)
class Unanswered(Finding):
    name, severity = "unanswered", "doubt"
    rows: Mapping[str, int]


def check_answers(model: Scorecard, baseline: Scorecard | None) -> Iterator[Finding]:
    if model.collapsed:
        yield Collapsed(model.target.labels[int(np.bincount(model.predictions).argmax())])
    if model.unanswered:
        yield Unanswered(model.unanswered)


# Each takes a model and its baseline. Harm comes before reliance.
CHECKS: list[Callable[[Scorecard, Scorecard | None], Iterable[Finding]]] = [
    check_harms,
    check_reliance,
    check_answers,
]


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...]

    @property
    def lead(self) -> Finding:
        """The first of the most severe."""
        return min(self.findings, key=lambda finding: get_args(Severity).index(finding.severity))

    @property
    def reliance(self) -> Finding:
        """What can be said of its cues."""
        return next(each for each in self.findings if isinstance(each, Leaning | Collapsed))

    @property
    def is_undecided(self) -> bool:
        """On reliance."""
        return isinstance(self.reliance, Collapsed | NotTested | TooLittleData)

    @property
    def kind(self) -> str:
        """That of its reliance, unless that would reassure where another finding does not."""
        reassures = self.reliance.severity == "none" and self.lead.severity != "none"
        return (self.lead if reassures else self.reliance).name


def judge(model: Scorecard, baseline: Scorecard | None = None) -> Verdict:
    return Verdict(tuple(finding for check in CHECKS for finding in check(model, baseline)))
