"""One model's rates by group. Every gap, ratio and harm derives from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate, Share
from fairexplain.audit.targets import FEW_ROWS, GapKind, Target
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note

Error = Literal["false-alarms", "misses"]
ERRORS: tuple[Error, ...] = get_args(Error)
OPPOSITE: dict[Error, Error] = {"false-alarms": "misses", "misses": "false-alarms"}
GAP_OF: dict[Error, GapKind] = {"false-alarms": "fpr_gap", "misses": "tpr_gap"}
ERROR_OF = {gap: error for error, gap in GAP_OF.items()}
NO_ANSWER = -1  # among predictions


@dataclass(frozen=True)
class Gap(Estimate):
    """The first group's rate of positive predictions minus the second's."""

    groups: tuple[str, str] | None = None
    sizes: tuple[int, int] = (0, 0)
    doubts: tuple[Note, ...] = ()

    @property
    def higher_and_lower(self) -> tuple[str, str] | None:
        """Its groups, by their rates."""
        return self.groups and (self.groups if self.value > 0 else self.groups[::-1])


@dataclass(frozen=True)
class Harm:
    error: Error
    group: str
    against: str  # the best off of the others or, of a clear harm, of those that it is clearly worse than
    rates: tuple[Estimate, Estimate]
    clear: bool  # allowing for every pair of groups, and every target

    @property
    def gap(self) -> Estimate:
        return intervals.difference(*self.rates)

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """For sorting, worst first."""
        return not self.clear, self.rates[0].rows < FEW_ROWS, -self.gap.value


class Pair(NamedTuple):
    """Two groups' rates, as a gap or as the second's over the first's."""

    groups: tuple[str, str]
    figure: Estimate


@dataclass(frozen=True)
class GroupRow:
    group: str
    rows: int
    rates: dict[str, Estimate]

    def is_sure(self, rate: str) -> bool:
        return self.rates[rate].rows >= FEW_ROWS


@dataclass(frozen=True)
class GroupRates:
    """A row with no answer counts in no rate or, with `at_worst`, as whichever answer widens each gap."""

    target: Target
    predictions: np.ndarray
    at_worst: bool = False
    _kept: dict[object, Estimate] = field(default_factory=dict, init=False, repr=False, compare=False)
    _shares: dict[object, Share] = field(default_factory=dict, init=False, repr=False, compare=False)

    def rows(self, kind: GapKind, group: str | None = None) -> np.ndarray:
        """Those that a rate rests on."""
        return np.asarray(self.target.counted(kind, group) & (self.at_worst | (self.predictions >= 0)))

    def rate(self, kind: GapKind, group: str | None, alpha: float = intervals.ALPHA, *, high: bool = False) -> Estimate:
        """How often the rows of this kind of gap are given the label. With no group, over all of them."""
        key = kind, group, high and self.at_worst
        if key not in self._shares:
            flagged = self.target.flagged(self.predictions) | (high & (self.predictions < 0))
            self._shares[key] = self.target.share(flagged, self.rows(kind, group))
        if (key, alpha) not in self._kept:
            self._kept[key, alpha] = self._shares[key].at(alpha)
        return self._kept[key, alpha]

    def error_rate(self, error: Error, group: str | None = None) -> Estimate:
        rate = self.rate(GAP_OF[error], group)
        return rate if error == "false-alarms" else rate.complement()

    def rated(self, kind: GapKind) -> list[list[str]]:
        """For each attribute, the sides that have this rate."""
        names = [name for name in self.target.sides if self.rate(kind, name).known]
        return [
            [name for name in names if self.target.sides[name].attribute is each] for each in self.target.attributes
        ]

    def compared(self, kind: GapKind) -> list[list[str]]:
        """Of those, the ones that count by their rates. A small group is set aside wherever two others are not."""
        found = []
        for attribute, names in zip(self.target.attributes, self.rated(kind), strict=True):
            sure = [name for name in names if self.rate(kind, name).rows >= FEW_ROWS]
            whole = [name for name in names if name in sure or self.target.sides[name].kind != "overlap"]
            found.append(sure if attribute.crossed or len(sure) > 1 else whole)
        return found

    def unrated(self, kind: GapKind) -> list[str]:
        """The groups, intersections aside, that have no such rate."""
        groups = (group for each in self.target.attributes if not each.crossed for group in each.groups)
        return [group for group in groups if not self.rate(kind, group).known]

    def gap(self, kind: GapKind) -> Gap:
        """Between the two groups or, with more, the widest pair within an attribute, its interval widened for that."""
        sides, widest = list(self.target.sides), self.widest(kind)
        if len(sides) < 2:
            return Gap(doubts=(note("one_group"),))
        if len(sides) == 2 or not widest:
            return self.between(kind, (sides[0], sides[1]), [self.rate(kind, side) for side in sides[:2]])
        gap = self.between(kind, widest.groups, [self.rate(kind, group) for group in widest.groups])
        first = self.target.attributes[0].groups
        tiny = [group for group in self.rated(kind)[0] if group in first and group not in self.compared(kind)[0]]
        left_out = {"unrated": self.unrated(kind), "too_few_to_count": tiny}
        doubts = tuple(note(reason, groups=groups) for reason, groups in left_out.items() if groups)
        return replace(gap, low=widest.figure.low, high=widest.figure.high, doubts=doubts or gap.doubts)

    def widest(self, kind: GapKind) -> Pair | None:
        """Its interval holds whichever pair is truly the widest."""
        found = []
        for names in (names for names in self.compared(kind) if names[1:]):
            value, low, high = self._differences(kind, names)
            first, second = np.unravel_index(np.nanargmax(value), value.shape)
            figure = Estimate(float(value[first, second]), float(np.nanmax(low)), float(np.nanmax(high)))
            found.append(Pair((names[first], names[second]), figure))
        if not found:
            return None
        groups, figure = max(found, key=lambda pair: pair.figure.value)
        ends = np.max([(each.low, each.high) for _, each in found], axis=0).tolist()
        return Pair(groups, Estimate(figure.value, *ends))

    def lowest_ratio(self) -> Pair | None:
        """The impact ratio: how often a group is given the label, over how often the highest group is."""
        kind: GapKind = "risk_difference"
        pairs = [
            self._ratio((highest, name))
            for names in self.compared(kind)
            if (highest := self._highest(names))
            for name in names
            if name != highest
        ]
        return min((pair for pair in pairs if pair.figure.known), key=lambda pair: pair.figure.value, default=None)

    def small_pairs(self, kind: GapKind, *, as_ratios: bool = False) -> list[Pair]:
        """Each group that was set aside, with the others that it is most surely above and below."""
        found = []
        for names, compared in zip(self.rated(kind), self.compared(kind), strict=True):
            small = [at for at, name in enumerate(names) if name not in compared and names[1:]]
            alpha = intervals.ALPHA / max(len(small), 1)
            apart = self._differences(kind, names, dict.fromkeys(names, alpha)) if small else np.empty((3, 0, 0))
            for at in small:
                for first, second in ((at, np.nanargmax(apart[1, at])), (np.nanargmax(apart[1, :, at]), at)):
                    groups, gap = (names[first], names[second]), Estimate(*apart[:, first, second].tolist())
                    found.append(self._ratio(groups, alpha) if as_ratios else Pair(groups, gap))
        return found

    def gaps_from_the_rest(self, kind: GapKind) -> list[Gap]:
        flagged, counted = self.target.flagged(self.predictions), self.rows(kind)
        rest = {
            group: self.target.rate(flagged, self.target.sides[group].others & counted) for group in self.target.groups
        }
        return [self.between(kind, (group, "the rest"), [self.rate(kind, group), rest[group]]) for group in rest]

    def between(self, kind: GapKind, groups: tuple[str, str], rates: Sequence[Estimate]) -> Gap:
        sizes = rates[0].rows, rates[1].rows
        rows, smaller = min(zip(sizes, groups, strict=True))
        few = note("few_rows", group=smaller, rows=rows, gap=kind, label=self.target.name)
        gap = intervals.difference(*rates)
        return Gap(gap.value, gap.low, gap.high, gap.rows, groups, sizes, (few,) if rows < FEW_ROWS else ())

    def harms(self, error: Error) -> list[Harm]:
        """Of each group that has rows for it, worst first. A small one is the yardstick only if all are."""
        kind, found = GAP_OF[error], []
        levels = {name: alpha / self.target.among for name, alpha in self._levels(kind).items()}
        for names in (names for names in self.rated(kind) if names[1:]):
            rates = {name: self.error_rate(error, name) for name in names}
            names = sorted(names, key=lambda name: (rates[name].rows < FEW_ROWS, rates[name].value, name))
            is_above = self._differences(kind, names, levels)[1] > 0
            for group, is_worse in zip(names, is_above if error == "false-alarms" else is_above.T, strict=True):
                others = [name for name in names if name != group]
                sure = [name for name in others if rates[name].rows >= FEW_ROWS] or others[:1]
                clearly = [name for name, worse in zip(names, is_worse, strict=True) if worse and name in sure]
                against = (clearly or sure)[0]
                found.append(Harm(error, group, against, (rates[group], rates[against]), bool(clearly)))
        return sorted(found, key=lambda harm: (harm.rank, harm.group))

    @property
    def worst_error(self) -> Error:
        """That of the worst harm."""
        harms = (harm for error in ERRORS for harm in self.harms(error))
        return worst.error if (worst := min(harms, key=lambda harm: harm.rank, default=None)) else ERRORS[0]

    def error_rates(self, error: Error) -> dict[str, float]:
        """Of the groups that a fix may aim at. Overlaps are left out, and small groups unless all are small."""
        rated = (name for names in self.rated(GAP_OF[error]) for name in names)
        rates = {name: self.error_rate(error, name) for name in rated if self.target.sides[name].kind != "overlap"}
        if not rates:
            raise FairexplainError(
                f"No group has rows that could be {error.replace('-', ' ')}, so there is nothing to fix."
            )
        sure = {name: rate for name, rate in rates.items() if rate.rows >= FEW_ROWS}
        return {name: rate.value for name, rate in (sure or rates).items()}

    def table(self, scores: np.ndarray | None, *, calibrated: bool) -> list[GroupRow]:
        """The AUCs are Borkan et al.'s (2019), and need `scores`. Calibration needs them to be probabilities.

        BPSN sets the rest's positives against the group's negatives, and BNSP the group's positives against the rest's.
        """
        target = self.target
        flagged, positive = target.flagged(self.predictions), target.flagged(target.label_codes)
        peers = zip(target.attributes, self.compared("risk_difference"), self.rated("risk_difference"), strict=True)
        highest = {attribute: self._highest(compared or rated) for attribute, compared, rated in peers}
        labelled = np.full(len(flagged), target.has_labels)
        order = None if scores is None else np.argsort(scores, kind="stable")  # once, for every AUC

        def auc(positives: np.ndarray, negatives: np.ndarray) -> Estimate:
            sides = positives & positive, negatives & ~positive
            if scores is None or order is None or not all(map(np.any, sides)):
                return Estimate()
            if not all(sizes := list(map(target.size, sides))):
                return Estimate()
            ranked = [order[each[order]] for each in sides]
            return intervals.auc(scores[ranked[0]], scores[ranked[1]], [target.weights[at] for at in ranked], sizes)

        def calibration(own: np.ndarray) -> Estimate:
            """The mean probability, less the share of texts that truly have the label."""
            if scores is None or not calibrated or (size := target.size_for(over := scores - positive, own)) < 2:
                return Estimate()
            value = target.mean(over, own)
            reach = 1.96 * math.sqrt(target.mean((over - value) ** 2, own) / (size - 1))
            return Estimate(value, value - reach, value + reach, int(own.sum()))

        def row(group: str) -> GroupRow:
            side = target.sides[group]
            own, rest, top = side.rows, side.others, highest[side.attribute]
            rates = {
                "accuracy": target.rate(self.predictions == target.label_codes, own & labelled),
                "tpr": self.rate("tpr_gap", group),
                "fpr": self.rate("fpr_gap", group),
                "precision": target.rate(positive, own & flagged & labelled),
                "positive_rate": self.rate("risk_difference", group),
                "impact_ratio": self._ratio((top, group)).figure if top else Estimate(),
                "calibration": calibration(own & labelled),
                "auc": auc(own, own),
                "bpsn_auc": auc(rest, own),
                "bnsp_auc": auc(own, rest),
            }
            return GroupRow(group, int(own.sum()), rates)

        return list(map(row, target.sides))

    def _highest(self, names: Sequence[str]) -> str | None:
        return max(names, key=lambda name: self.rate("risk_difference", name, high=True).value, default=None)

    def _ratio(self, groups: tuple[str, str], alpha: float = intervals.ALPHA) -> Pair:
        higher, lower = (
            self.rate("risk_difference", groups[0], alpha, high=True),
            self.rate("risk_difference", groups[1], alpha),
        )
        is_itself = groups[0] == groups[1] and higher.value > 0
        return Pair(groups, Estimate(1, 1, 1, higher.rows) if is_itself else intervals.ratio(lower, higher))

    def _differences(self, kind: GapKind, names: Sequence[str], levels: dict[str, float] | None = None) -> np.ndarray:
        """As `intervals.differences` gives them, with NaN for a group against itself."""
        levels = levels or self._levels(kind)
        both = ([self.rate(kind, name, levels[name], high=high) for name in names] for high in (True, False))
        return np.where(np.eye(len(names)), np.nan, intervals.differences(*both))

    def _levels(self, kind: GapKind) -> dict[str, float]:
        """Bonferroni's, over every pair. Overlaps are many and small, so they get half of the level to share."""
        rated, sides = self.rated(kind), self.target.sides
        plain = sum(math.comb(sum(sides[name].kind != "overlap" for name in names), 2) for names in rated)
        more = sum(math.comb(len(names), 2) for names in rated) - plain
        shared = intervals.ALPHA / 2 if more else intervals.ALPHA
        return {name: shared / max(more if side.kind == "overlap" else plain, 1) for name, side in sides.items()}


def labels_gap(target: Target, kind: GapKind = "risk_difference") -> Gap:
    """That which the labels themselves have."""
    return GroupRates(target, target.label_codes).gap(kind)


def rated_groups(target: Target, error: Error) -> dict[str, np.ndarray]:
    """The rows that could have the error, of each group that a fix may aim at."""
    groups = GroupRates(target, target.label_codes).error_rates(error)
    return {group: target.counted(GAP_OF[error], group) for group in groups}


def parse_error(spelling: str | None) -> Error | None:
    key = "-".join((spelling or "").lower().replace("_", " ").split())
    if key and key not in ERRORS:
        raise FairexplainError(f"{spelling!r} is not a kind of error. Use {' or '.join(ERRORS)}.")
    return next((error for error in ERRORS if error == key), None)


def wrong(target: Target, predictions: np.ndarray, error: Error) -> np.ndarray:
    """The rows with this error."""
    is_wrong = (target.flagged(predictions) == (error == "false-alarms")) & (predictions >= 0)
    return np.asarray(target.counted(GAP_OF[error]) & is_wrong)


def wrong_answer(target: Target, error: Error) -> str:
    return target.label if error == "false-alarms" else target.opposite


def side_rows(target: Target, harm: Harm) -> list[pd.Index]:
    """Of its group, and of the one that it is set against: the rows that could have its error."""
    return [target.rows.index[target.counted(GAP_OF[harm.error], name)] for name in (harm.group, harm.against)]


def worst_off(groups: list[GroupRow], rate: str) -> GroupRow | None:
    """Of those with rows enough. A low rate is bad, except for false positives."""
    sure = sorted((each for each in groups if each.is_sure(rate)), key=lambda each: each.rates[rate].value)
    return sure[-1 if rate == "fpr" else 0] if sure[1:] else None
