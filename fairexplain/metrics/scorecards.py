"""One model's figures on a set of rows, and how they differ from another's on the same rows."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairexplain.metrics import intervals, similarity
from fairexplain.metrics.intervals import Estimate, number_or_none
from fairexplain.metrics.outcomes import GAP_KINDS, Gap, GapKind, Truth
from fairexplain.metrics.overlaps import Overlaps
from fairexplain.metrics.rates import GroupRates, group_rates
from fairexplain.metrics.reliance import FLIPS, Reliance
from fairexplain.metrics.responses import Responses

_ALWAYS_IN_JSON = ("attention", "occlusion", "gradients")


@dataclass(frozen=True)
class Measured:
    """A model as it enters an audit, whether it was just run or was read from disk."""

    name: str
    responses: Responses
    overlaps: Overlaps | None = None
    mitigated: bool = False
    brought: bool = False
    refitted: bool = False  # and not trained further, so the control is no match for it
    start: str | None = None
    attention_trained: bool = False
    exempt: Collection[str] = ()  # the words that it was trained to take as evidence
    scores_only: bool = False  # there is no model to run


@dataclass(frozen=True)
class Change:
    """After minus before, paired."""

    baseline: str
    accuracy: Estimate
    gap: Gap
    ausc: Estimate
    swap_flips: Estimate
    push: Estimate  # of the cues that the baseline leans on

    def to_dict(self) -> dict[str, Any]:
        return {name: value if name == "baseline" else value.to_dict() for name, value in vars(self).items()}


@dataclass(frozen=True)
class Scorecard:
    measured: Measured
    overlaps: Overlaps
    reliance: Reliance
    gap_kind: GapKind

    @property
    def name(self) -> str:
        return self.measured.name

    @property
    def truth(self) -> Truth:
        return self.reliance.truth

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.truth.decide(self.reliance.responses.rows)

    @cached_property
    def accuracy(self) -> Estimate:
        return self.truth.accuracy(self.predictions)

    @cached_property
    def collapsed(self) -> bool:
        return self.truth.collapsed(self.predictions)

    @cached_property
    def by_group(self) -> list[GroupRates]:
        responses = self.reliance.responses
        scores = None if responses.format1 else responses.rows[self.truth.positive].to_numpy()
        return group_rates(self.truth, self.predictions, scores)

    @cached_property
    def gaps(self) -> dict[GapKind, Gap]:
        return {kind: self.truth.gap(kind, self.predictions) for kind in GAP_KINDS}

    @property
    def gap(self) -> Gap:
        return self.gaps[self.gap_kind]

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
        labels, cues = self.truth.label_codes, baseline.reliance.leaned_on
        swaps = [each.reliance.flipped("swap").to_numpy() for each in (self, baseline)]
        after, before = (each.reliance.pushes.by_carrier(cues) for each in (self, baseline))
        same_swaps = bool(self.measured.responses.format1) == bool(baseline.measured.responses.format1)
        return Change(
            baseline.name,
            intervals.paired_rate_change(self.predictions == labels, baseline.predictions == labels),
            self.truth.gap_change(self.gap_kind, self.predictions, baseline.predictions),
            intervals.mean(self.overlaps.ausc() - baseline.overlaps.ausc(self.overlaps.explainer)),
            intervals.paired_rate_change(*swaps) if same_swaps else Estimate(),
            intervals.mean((after - before).to_numpy()),
        )

    def to_dict(self) -> dict[str, Any]:
        reliance, truth = self.reliance, self.truth
        explainers = dict.fromkeys([*_ALWAYS_IN_JSON, *self.overlaps.explainers])
        return {
            "name": self.name,
            "accuracy": self.accuracy.to_dict(),
            "by_group": [group.to_dict() for group in self.by_group],
            **{kind: gap.to_dict() for kind, gap in self.gaps.items()},
            "gaps_from_the_rest": {
                kind: [gap.to_dict() for gap in truth.gaps_from_the_rest(kind, self.predictions)] for kind in GAP_KINDS
            },
            "collapsed": self.collapsed,
            "explainer": self.overlaps.explainer,
            "ausc": self.ausc.to_dict(),
            "ausc_by_explainer": {explainer: self.ausc_by(explainer).to_dict() for explainer in explainers},
            "texts_without_curve": len(self.predictions) - self.ausc.rows,
            "curve": [number_or_none(value) for value in mean_curve(self.overlaps.curves())],
            "flips": {name: self.flips(name).to_dict() for name in FLIPS},
            "relies": reliance.found,
            "cues": {"found": len(reliance.words), "untested": len(reliance.words) - len(reliance.tested)},
            "group_pushes": [
                {"group": group, "push": push.toward(truth.positive).to_dict(), "relied_on": push.stands_out}
                for group, push in reliance.pooled.items()
            ],
            "cost": reliance.cost._asdict(),
            "proxy_words": [word.to_dict(truth.positive) for word in reliance.words],
        }


def mean_curve(curves: np.ndarray) -> np.ndarray:
    known = curves[~np.isnan(curves[:, 0])]
    return np.asarray(known.mean(axis=0)) if len(known) else np.full(len(similarity.CURVE_X), np.nan)
