"""Whether the model wrongs one group more often than another."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairexplain.metrics.accounts import Account
from fairexplain.metrics.checks.finding import Finding
from fairexplain.metrics.harms import GAP_OF, Harm
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import Gap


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


def check(model: Scorecard, baseline: Scorecard | None) -> Iterator[Finding]:
    if model.collapsed:
        return
    found: list[Finding] = []
    for error, harms in sorted(model.harms.items(), key=lambda each: [model.urgency(own) for own in each[1][:1]]):
        if clear := [harm for harm in harms if harm.clear]:
            found.append(Wronged(clear[0], tuple(harm.group for harm in clear[1:]), model.account(clear[0])))
        elif harms and model.gaps[GAP_OF[error]].excludes_zero:
            found.append(MaybeWronged(harms[0]))
    if model.gap_kind == "risk_difference" and model.gap.excludes_zero and not found:
        found.append(UnevenAnswers(model.gap, model.target.labels_gap))
    yield from found or [NoClearGap(tuple(harms[0] for harms in model.harms.values() if harms))]
