"""Every check, and the verdict that their findings make."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import get_args

from fairexplain.metrics.checks import answering, harming, leaning
from fairexplain.metrics.checks.finding import Finding, Severity
from fairexplain.metrics.scorecards import Scorecard

# Each takes a model and its baseline. Harm comes before reliance.
CHECKS: list[Callable[[Scorecard, Scorecard | None], Iterable[Finding]]] = [
    harming.check,
    leaning.check,
    answering.check,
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
        return next(each for each in self.findings if isinstance(each, leaning.Leaning | answering.Collapsed))

    @property
    def is_undecided(self) -> bool:
        """On reliance."""
        return isinstance(self.reliance, answering.Collapsed | leaning.NotTested | leaning.TooLittleData)

    @property
    def kind(self) -> str:
        """That of its reliance, unless that would reassure where another finding does not."""
        reassures = self.reliance.severity == "none" and self.lead.severity != "none"
        return (self.lead if reassures else self.reliance).name


def judge(model: Scorecard, baseline: Scorecard | None = None) -> Verdict:
    return Verdict(tuple(finding for check in CHECKS for finding in check(model, baseline)))
