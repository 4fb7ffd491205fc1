"""One model's figures on a set of rows, and how they differ from another's on the same rows."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairexplain.audit import intervals
from fairexplain.audit.accounts import Account, Blames
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.overlaps import Overlaps
from fairexplain.audit.probes import FamilyResult, family_results
from fairexplain.audit.rates import ERRORS, GAP_OF, Error, GroupRates, Harm, group_rates, harms
from fairexplain.audit.reliance import ProxyWord, Reliance
from fairexplain.audit.responses import Answers, Responses
from fairexplain.audit.targets import FEW_ROWS, GAP_KINDS, Gap, GapKind, Target
from fairexplain.models import similarity

_REVERSED = 0.2


@dataclass(frozen=True)
class Measured:
    """A model as it enters an audit, whether it was just run or was read from disk."""

    name: str
    responses: Responses
    overlaps: Overlaps | None = None
    mitigated: bool = False
    refitted: bool = False  # and not trained further
    start: str | None = None  # the model that it was made from
    baseline: str | None = None  # the model that it is judged against
    exempt: Collection[str] = ()  # the words that it was trained to take as evidence
    scores_only: bool = False  # there is no model to run
    corrected: bool = False  # it is another model with a table around it
    fitted: bool = False  # to part of these very rows
    guesses_group: bool = False
    listed: tuple[ProxyWord, ...] | None = None  # all that was kept of its cues, if it was measured with no placebos
    blames: tuple[Blames, ...] = ()


@dataclass(frozen=True)
class Change:
    """After minus before, paired."""

    baseline: str
    accuracy: Estimate
    gap: Gap
    ausc: Estimate
    swap_flips: Estimate
    push: Estimate  # of the cues that the baseline leans on


@dataclass(frozen=True)
class Scorecard:
    measured: Measured
    overlaps: Overlaps
    reliance: Reliance
    gap_kind: GapKind
    silent: Target  # on the rows that it gave no answer for, which count in none of its figures

    @property
    def name(self) -> str:
        return self.measured.name

    @property
    def target(self) -> Target:
        return self.reliance.target

    @property
    def answers(self) -> Answers:
        return self.reliance.answers

    @cached_property
    def unanswered(self) -> dict[str, int]:
        """Rows by group, and in all under ""."""
        counts = {"": len(self.silent.rows)} | {group: int(own.sum()) for group, own in self.silent.members.items()}
        return {group: count for group, count in counts.items() if count}

    @property
    def impact_ratio(self) -> Estimate:
        """The lowest of any group with rows enough."""
        ratios = [each.rates["impact_ratio"] for each in self.by_group if each.rates["impact_ratio"].known]
        return min(ratios, key=lambda each: (each.rows < FEW_ROWS, each.value), default=Estimate())

    @property
    def outdated(self) -> bool:
        return self.measured.listed is not None

    @cached_property
    def predictions(self) -> np.ndarray:
        return np.asarray(self.answers.rows["label"])

    @cached_property
    def accuracy(self) -> Estimate:
        return self.target.accuracy(self.predictions)

    @cached_property
    def collapsed(self) -> bool:
        return self.target.collapsed(self.predictions)

    @cached_property
    def by_group(self) -> list[GroupRates]:
        scores = self.answers.rows["yes"].to_numpy() if self.answers.outputs.rules.graded else None
        return group_rates(self.target, self.predictions, scores, calibrated=self.answers.outputs.has_probabilities)

    @cached_property
    def gaps(self) -> dict[GapKind, Gap]:
        return {kind: self.target.gap(kind, self.predictions) for kind in GAP_KINDS}

    @property
    def gap(self) -> Gap:
        return self.gaps[self.gap_kind]

    @cached_property
    def harms(self) -> dict[Error, list[Harm]]:
        """The error of the gap that leads comes first."""
        errors = sorted(ERRORS, key=lambda error: GAP_OF[error] != self.gap_kind)
        return {error: harms(self.target, self.predictions, error) for error in errors}

    def urgency(self, harm: Harm) -> tuple[bool, bool, bool, float]:
        """For sorting, worst first. Of two clear harms, that of the gap that leads comes first."""
        return harm.rank[0], GAP_OF[harm.error] != self.gap_kind, *harm.rank[1:]

    @cached_property
    def looks_reversed(self) -> bool:
        """Whether it gives the label far more often to the texts that lack it."""
        target, flagged = self.target, self.target.flagged(self.predictions)
        rightly, wrongly = (target.rate(flagged, target.counted(kind)) for kind in ("tpr_gap", "fpr_gap"))
        return rightly.high + _REVERSED < wrongly.low

    def account(self, harm: Harm) -> Account | None:
        """None if its wrong texts have not been examined."""
        key = harm.error, harm.group
        if key not in self._accounts:
            found = (each for each in self.measured.blames if each.is_about(self.target, harm))
            blames = max(found, key=lambda each: len(each.texts), default=None)
            self._accounts[key] = (
                Account(harm, blames, self.target, self.predictions, self.reliance.suite) if blames else None
            )
        return self._accounts[key]

    @cached_property
    def _accounts(self) -> dict[tuple[Error, str], Account | None]:
        return {}

    @cached_property
    def families(self) -> list[FamilyResult]:
        """Of a probe."""
        return family_results(self.reliance.suite.families, self.answers, self.target)

    @cached_property
    def ausc(self) -> Estimate:
        return self.ausc_by(self.overlaps.explainer)

    def ausc_by(self, explainer: str) -> Estimate:
        return intervals.mean(self.overlaps.ausc(explainer)).clipped(0, 1)

    def flips(self, name: str) -> Estimate:
        """The share of answers that one of FLIPS changes, among the rows that it applies to."""
        return intervals.rate(self.reliance.flipped(name).to_numpy())

    def excess_flips(self, name: str, placebo: str) -> Estimate:
        return intervals.paired_rate_change(*(self.reliance.flipped(each).to_numpy() for each in (name, placebo)))

    def change_from(self, baseline: "Scorecard") -> Change:
        labels, cues = self.target.label_codes, baseline.reliance.leaned_on
        swaps = [each.reliance.flipped("swap").to_numpy() for each in (self, baseline)]
        after, before = (each.reliance.pushes.by_carrier(cues) for each in (self, baseline))
        same_swaps = self.outdated == baseline.outdated
        return Change(
            baseline.name,
            self.target.change(self.predictions == labels, baseline.predictions == labels),
            self.target.gap_change(self.gap_kind, self.predictions, baseline.predictions),
            intervals.mean(self.overlaps.ausc() - baseline.overlaps.ausc(self.overlaps.explainer)),
            intervals.paired_rate_change(*swaps) if same_swaps else Estimate(),
            intervals.mean((after - before).to_numpy()),
        )


def mean_curve(curves: np.ndarray) -> np.ndarray:
    known = curves[~np.isnan(curves[:, 0])]
    return np.asarray(known.mean(axis=0)) if len(known) else np.full(len(similarity.CURVE_X), np.nan)
