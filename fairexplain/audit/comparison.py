"""Two models' answers on matched rows. The gate, Compare and every fix's price read it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERRORS, GAP_OF, NO_ANSWER, Error, Gap, GroupRates, wrong
from fairexplain.audit.tallies import Scope, Tally, each_text_once, mistaken, rows_in
from fairexplain.audit.targets import GapKind, Target

NOT_ASKED = -2  # among the old version's predictions, for a row that was added since


@dataclass(frozen=True)
class GroupChange:
    """In one group's rate of one error, on the rows that both versions answered."""

    group: str
    error: Error
    before: Estimate
    after: Estimate
    change: Estimate
    newly_wrong: tuple[int, ...] | None = None  # rows; None where too few can be paired, and each has its own
    newly_right: tuple[int, ...] | None = None


class Rise(NamedTuple):
    """One way of counting a group's change, so that none of missing answers, copies and weights can hide it."""

    before: float
    after: float
    chance: float  # of so large a rise, if the versions were as good
    any_better: bool
    rows: int
    with_missing: bool = False
    each_text_once: bool = False


class Loss(NamedTuple):
    """How much is left of what the old version was judged on."""

    kept: float
    of: float
    unit: Literal["rows", "texts", "weight"]

    @property
    def gone(self) -> float:
        return 1 - self.kept / self.of if self.of else 0


class OwnRates(NamedTuple):
    """The old version's figures on all of its rows, for where those are not the new one's."""

    rows: int
    accuracy: float  # with a missing answer as a wrong one
    errors: Mapping[tuple[str, Error], Estimate]  # by group
    missing: Mapping[str, float]  # each group's share of rows with no answer
    tallies: Mapping[Scope, Tally]  # a baseline from before format 4 has none


@dataclass(frozen=True)
class Comparison:
    target: Target  # the rows that the new version was asked about
    before: np.ndarray  # each row's answer, NO_ANSWER or NOT_ASKED
    after: np.ndarray
    own: OwnRates | None = None
    knows_accuracy: bool = True  # False where `before` says only which rows were flagged
    old_weights: np.ndarray | None = None  # of the same rows, where they come from another table

    @cached_property
    def answered(self) -> np.ndarray:
        """The rows that both answered."""
        return np.asarray((self.before >= 0) & (self.after >= 0))

    @cached_property
    def shared(self) -> np.ndarray:
        """The rows that both were asked about."""
        return np.asarray(self.before != NOT_ASKED)

    @property
    def added(self) -> int:
        return int((~self.shared).sum())

    @property
    def lost(self) -> int:
        return max(self.own.rows - int(self.shared.sum()), 0) if self.own else 0

    def on(self, rows: pd.Index) -> "Comparison":
        kept = self.target.rows.index.isin(rows)
        return Comparison(replace(self.target, rows=self.target.rows[kept]), self.before[kept], self.after[kept])

    @cached_property
    def old(self) -> GroupRates:
        return GroupRates(self.target, np.where(self.answered, self.before, NO_ANSWER))

    @cached_property
    def new(self) -> GroupRates:
        return GroupRates(self.target, np.where(self.answered, self.after, NO_ANSWER))

    @cached_property
    def changes(self) -> list[GroupChange]:
        """A group that either side lacks has a change that is unknown."""
        earlier = [group for group, _ in self.own.errors] if self.own else []
        return [self.of(group, error) for group in dict.fromkeys([*self.target.sides, *earlier]) for error in ERRORS]

    def of(self, group: str, error: Error) -> GroupChange:
        target, then = self.target, self._then(group, error)
        if group not in target.sides:
            return GroupChange(group, error, then, Estimate(), Estimate())
        rows = target.counted(GAP_OF[error], group) & self.shared
        if self.is_fresh((group, error)):
            now = GroupRates(target, self.after).error_rate(error, group)
            return GroupChange(group, error, then, now, intervals.difference(now, then))
        old, new = (wrong(target, each.predictions, error) & rows for each in (self.old, self.new))
        worse, better = (tuple(target.rows.index[each].tolist()) for each in (new & ~old, old & ~new))
        rates = self.old.error_rate(error, group), self.new.error_rate(error, group)
        return GroupChange(group, error, *rates, self.error_change(error, group), worse, better)

    def error_change(self, error: Error, group: str | None = None) -> Estimate:
        """With no group, over all rows."""
        new, old = (wrong(self.target, each, error) for each in (self.after, self.before))
        return self.target.change(new, old, self.new.rows(GAP_OF[error], group))

    def accuracy_change(self, group: str | None = None) -> Estimate:
        if not self.target.has_labels:
            return Estimate()
        labels = self.target.label_codes
        return self.target.change(self.after == labels, self.before == labels, self.new.rows("risk_difference", group))

    def gap_change(self, kind: GapKind) -> Gap:
        """Between the groups of the gap before."""
        if not (earlier := self.old.gap(kind)).known or not earlier.groups:
            return earlier
        new, old = self.target.flagged(self.after), self.target.flagged(self.before)
        changes = [self.target.change(new, old, self.new.rows(kind, group)) for group in earlier.groups]
        return self.new.between(kind, earlier.groups, changes)

    def is_fresh(self, scope: Scope) -> bool:
        """Whether most of its texts are new and most of its old ones are gone, so that its rates are of two samples."""
        if not self.own:
            return False
        rows = rows_in(self.target, scope)
        kept, now = (self._left(scope, each)[-1] for each in (rows & self.shared, rows))
        is_unpaired = (not scope and not self.knows_accuracy) or (self.lost and not kept.kept)
        return bool(is_unpaired or kept.kept < min(now.of, now.kept) / 2)

    def losses(self, scope: Scope) -> list[Loss]:
        """By weight and by text. Rows that were added make up for no lost one, except in a fresh sample."""
        rows = rows_in(self.target, scope)
        return self._left(scope, rows)[-1:] if self.is_fresh(scope) else self._left(scope, rows & self.shared)

    def _left(self, scope: Scope, rows: np.ndarray) -> list[Loss]:
        if not self.own:
            return []
        if not (then := self.own.tallies.get(scope)):
            return [Loss(int(rows.sum()), self._then(*scope).rows if scope else self.own.rows, "rows")]
        weights = self.target.weights if self.old_weights is None else self.old_weights
        return [
            Loss(float(weights[rows].sum()), then.weight, "rows" if then.weight == then.rows else "weight"),
            Loss(len(np.unique(self.target.texts[rows])), then.texts, "texts"),
        ]

    def is_checkable(self, change: GroupChange) -> bool:
        """False if one version has answers for these rows that nothing of the other's can be set against."""
        side = self.target.sides.get(change.group)
        if side and side.kind != "group" and not self._then(change.group, change.error).known:
            return True  # an overlap may be new with the rows, and its groups are checked
        if change.newly_wrong is None:
            return change.change.known or not (change.before.known or change.after.known)
        rows = self.target.counted(GAP_OF[change.error], change.group)
        return bool((rows & self.answered).any() or not (rows & ((self.before >= 0) | (self.after >= 0))).any())

    def rises(self, change: GroupChange) -> list[Rise]:
        """The rows that both have are paired even in a fresh sample, so that adding rows hides nothing."""
        if change.group not in self.target.sides:
            return []
        rows = rows_in(self.target, scope := (change.group, change.error))
        old, new = (mistaken(self.target, each, scope) for each in (self.before, self.after))
        old_missing, new_missing = self.before == NO_ANSWER, self.after == NO_ANSWER
        found = list(self._paired(old, new, rows & self.answered))
        if (rows & (old_missing | new_missing)).any():
            # A missing answer is a wrong one in both, but the old version's silence is no excuse for a new error.
            rises = self._paired(old | (old_missing & ~new), new | new_missing, rows & self.shared)
            found += [rise._replace(with_missing=True) for rise in rises]
        if change.newly_wrong is not None:
            return found
        missing = self.own.missing.get(change.group, 0) if self.own else 0
        ends = (end + missing * (1 - end) for end in (change.before.value, change.before.low, change.before.high))
        then, now = Estimate(next(ends), next(ends), next(ends)), self.target.rate(new | new_missing, rows)
        fresh = [_unpaired(change.before, change.after), _unpaired(then, now)._replace(with_missing=True)]
        return [*fresh, *self._unpaired_texts(scope, False, True), *found]

    def accuracy_drops(self) -> list[Rise]:
        """As rises in the share of answers that are wrong or missing."""
        target, labels = self.target, self.target.label_codes
        paired = list(self._paired(self.before != labels, self.after != labels, self.shared))
        if not (self.own and self.is_fresh(None)):
            return paired
        fresh = _unpaired(Estimate(1 - self.own.accuracy), target.accuracy(self.after).complement())
        telling = (rise for rise in paired if self.knows_accuracy and rise.chance < intervals.ALPHA)
        return [fresh, *self._unpaired_texts(None, True), *telling]

    def _paired(self, old: np.ndarray, new: np.ndarray, rows: np.ndarray) -> Iterator[Rise]:
        """By weight, and then with each text once. Either count of the changes may show that they are no chance."""
        if not rows.any():
            return
        target, (worse, better) = self.target, (new & ~old, old & ~new)
        once, size = each_text_once(target, rows), target.size_for(new.astype(int) - old, rows)
        by_weight = [np.nan_to_num(target.mean(each, rows)) * size for each in (worse, better)]
        chance = min(_mcnemar(*by_weight), _mcnemar(once @ worse[rows], once @ better[rows]))
        rise = Rise(target.mean(old, rows), target.mean(new, rows), chance, bool(better[rows].any()), len(once))
        yield rise
        before, after = (float(np.average(each[rows], weights=once)) for each in (old, new))
        yield rise._replace(before=before, after=after, each_text_once=True)

    def _unpaired_texts(self, scope: Scope, *ways_with_missing: bool) -> Iterator[Rise]:
        if self.own and (then := self.own.tallies.get(scope)):
            now = Tally.of(self.target, self.after, scope)
            for way in ways_with_missing:
                rise = _unpaired(then.rate(with_missing=way), now.rate(with_missing=way))
                yield rise._replace(with_missing=way, each_text_once=True)

    def _then(self, group: str, error: Error) -> Estimate:
        return self.own.errors.get((group, error), Estimate()) if self.own else Estimate()


def _mcnemar(worse: float, better: float) -> float:
    """By its mid-p, written for counts that weights make fractional."""
    return float(scipy.special.betainc(worse + 0.5, better + 0.5, 0.5))


def _unpaired(before: Estimate, after: Estimate) -> Rise:
    change = intervals.difference(after, before)
    chance = scipy.special.ndtr(-1.96 * change.value / (change.value - change.low)) if change.value > 0 else 1
    return Rise(before.value, after.value, float(chance), after.value < before.value, after.rows)
