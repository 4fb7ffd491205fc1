"""One model's figures on a set of rows, and how they differ from another's on the same rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairexplain.metrics import intervals, similarity
from fairexplain.metrics.intervals import Estimate, number_or_none
from fairexplain.metrics.measurements import Measurement
from fairexplain.metrics.outcomes import GAP_KINDS, Gap, GapKind, Truth
from fairexplain.metrics.proxies import SMALLEST_SHIFT, ProxyWord, joint_push, proxy_words

_EXPLAINERS = ("attention", "occlusion", "gradients")
EDITS = ("top", "other", "swap", "identity")


@dataclass(frozen=True)
class Change:
    """After minus before, paired."""

    baseline: str
    accuracy: Estimate
    gap: Gap
    ausc: Estimate
    swap_flips: Estimate

    def to_dict(self) -> dict[str, Any]:
        return {name: value if name == "baseline" else value.to_dict() for name, value in vars(self).items()}


@dataclass(frozen=True)
class Scorecard:
    name: str
    measurement: Measurement
    truth: Truth
    gap_kind: GapKind
    mitigated: bool = False
    start: str | None = None
    identity_terms: Collection[str] = ()
    exempt: Collection[str] = ()

    @property
    def predictions(self) -> np.ndarray:
        return self.measurement.predictions

    @cached_property
    def accuracy(self) -> Estimate:
        return self.truth.accuracy(self.measurement.predictions)

    @cached_property
    def collapsed(self) -> bool:
        return self.truth.collapsed(self.measurement.predictions)

    @cached_property
    def gaps(self) -> dict[GapKind, Gap]:
        return {kind: self.truth.gap(kind, self.measurement.predictions) for kind in GAP_KINDS}

    @property
    def gap(self) -> Gap:
        return self.gaps[self.gap_kind]

    @cached_property
    def ausc(self) -> Estimate:
        return self.ausc_by(self.measurement.explainer)

    def ausc_by(self, explainer: str) -> Estimate:
        return intervals.mean(self.measurement.ausc(explainer)).clipped(0, 1)

    @cached_property
    def proxy_words(self) -> list[ProxyWord]:
        return proxy_words(self.measurement.removals, self.identity_terms, self.exempt)

    @property
    def relied_on(self) -> list[ProxyWord]:
        return [word for word in self.proxy_words if word.relied_on]

    @cached_property
    def joint_push(self) -> tuple[str, str, Estimate] | None:
        return joint_push(self.measurement.removals, [each for each in self.proxy_words if not each.exempt])

    @cached_property
    def swap_moves_gap(self) -> Estimate:
        """The change in the risk difference when revealing words are swapped. Flips that are noise cancel out.

        With more than two labels a flip doesn't say where the answer went, so there is no estimate.
        """
        flipped = self.measurement.probe("swap_flip")
        swapped = ~np.isnan(flipped)
        if len(self.truth.labels) != 2 or not swapped.any():
            return Estimate()
        before = self.measurement.predictions[swapped]
        truth = replace(self.truth, rows=self.truth.rows[swapped])
        return truth.gap_change("risk_difference", before ^ flipped[swapped].astype(int), before)

    @property
    def relies(self) -> bool:
        # A swap can't be told apart by word, so it says nothing once some words are exempt.
        by_swaps = not self.exempt and max(self.swap_moves_gap.low, -self.swap_moves_gap.high) > SMALLEST_SHIFT
        return bool(self.relied_on or self.joint_push or by_swaps)

    def flips(self, edit: str) -> Estimate:
        """The share of predictions that one of EDITS changes, among the rows that it applies to."""
        return intervals.rate(self.measurement.probe(f"{edit}_flip"))

    @property
    def excess_flips(self) -> Estimate:
        """From removing the helper's top words, beyond those from removing as many other words."""
        return intervals.paired_rate_change(self.measurement.probe("top_flip"), self.measurement.probe("other_flip"))

    def change_from(self, baseline: "Scorecard") -> Change:
        after, before, labels = self.measurement, baseline.measurement, self.truth.label_codes
        return Change(
            baseline.name,
            intervals.paired_rate_change(after.predictions == labels, before.predictions == labels),
            self.truth.gap_change(self.gap_kind, after.predictions, before.predictions),
            intervals.mean(after.ausc() - before.ausc(after.explainer)),
            intervals.paired_rate_change(after.probe("swap_flip"), before.probe("swap_flip")),
        )

    def to_dict(self) -> dict[str, Any]:
        predictions = self.measurement.predictions
        return {
            "name": self.name,
            "accuracy": self.accuracy.to_dict(),
            **{kind: gap.to_dict() for kind, gap in self.gaps.items()},
            "gaps_from_the_rest": {
                kind: [gap.to_dict() for gap in self.truth.gaps_from_the_rest(kind, predictions)] for kind in GAP_KINDS
            },
            "collapsed": self.collapsed,
            "explainer": self.measurement.explainer,
            "ausc": self.ausc.to_dict(),
            "ausc_by_explainer": {explainer: self.ausc_by(explainer).to_dict() for explainer in _EXPLAINERS},
            "texts_without_curve": len(predictions) - self.ausc.rows,
            "curve": [number_or_none(value) for value in mean_curve(self.measurement.curves())],
            "flips": {edit: self.flips(edit).to_dict() for edit in EDITS},
            "proxy_words": [word.to_dict() for word in self.proxy_words],
        }


def mean_curve(curves: np.ndarray) -> np.ndarray:
    known = curves[~np.isnan(curves[:, 0])]
    return np.asarray(known.mean(axis=0)) if len(known) else np.full(len(similarity.CURVE_X), np.nan)
