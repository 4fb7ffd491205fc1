"""Two versions of a model on the same rows: how each group's false alarms and misses changed."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERRORS, GAP_OF, Error, wrong
from fairexplain.audit.targets import Target
from fairexplain.errors import FairexplainError


@dataclass(frozen=True)
class Shift:
    group: str
    error: Error
    before: Estimate
    after: Estimate
    change: Estimate
    chance: float  # of so large a rise, if the versions were as good
    newly_wrong: tuple[int, ...] | None = None  # rows; None where the versions' rows can't be paired
    newly_right: tuple[int, ...] | None = None


def shifts(target: Target, before: np.ndarray, after: np.ndarray) -> list[Shift]:
    """From each version's answers to the target's rows."""

    def shift(group: str, own: np.ndarray, error: Error) -> Shift:
        old, new = (wrong(target, each, error) for each in (before, after))
        rows = own & target.counted(GAP_OF[error])
        worse, better = (target.rate(each, rows).value * target.size(rows) for each in (new & ~old, old & ~new))
        # McNemar's test by its mid-p, written for counts that weights make fractional.
        chance = float(scipy.special.betainc(worse + 0.5, better + 0.5, 0.5))
        newly = (tuple(target.rows.index[rows & each].tolist()) for each in (new & ~old, old & ~new))
        rates = target.rate(old, rows), target.rate(new, rows)
        return Shift(group, error, *rates, target.change(new, old, rows), chance, next(newly), next(newly))

    return [shift(group, own, error) for sides in target.sides for group, own in sides.items() for error in ERRORS]


@dataclass(frozen=True)
class Saved:
    """One model on one target, as an earlier audit's JSON has it."""

    accuracy: float
    rates: Mapping[str, Mapping[Error, Estimate]] = field(default_factory=dict)  # by group
    answers: Mapping[str, str] | None = None
    positive: str | None = None  # the label that its rates are about

    @classmethod
    def of(cls, model: Mapping[str, Any], positive: str | None) -> "Saved":
        def estimate(metric: Mapping[str, Any]) -> Estimate:
            return Estimate.from_bounds((metric["value"], metric["low"], metric["high"]), metric["rows"])

        def missed(tpr: Estimate) -> Estimate:
            return Estimate(1 - tpr.value, 1 - tpr.high, 1 - tpr.low, tpr.rows)

        rates: dict[str, dict[Error, Estimate]] = {
            str(each["group"]): {"false-alarms": estimate(each["fpr"]), "misses": missed(estimate(each["tpr"]))}
            for each in model.get("by_group", ())
        }
        return cls(float(model["accuracy"]["value"]), rates, model.get("answers"), positive)

    def shifts_to(self, target: Target, after: np.ndarray) -> list[Shift]:
        """Paired if it was on these very rows. A group that either side lacks has a change that is unknown."""
        order = _order(target, after)
        if self.answers and self._is_of(target, after):
            flagged = np.unpackbits(
                np.frombuffer(base64.b64decode(self.answers["flagged"]), np.uint8), count=len(order)
            )
            before = np.empty_like(after)
            before[order] = np.where(flagged, target.code, target.code == 0)
            return shifts(target, before, after)
        now = {(each.group, each.error): each.after for each in shifts(target, after, after)}
        groups = dict.fromkeys([*self.rates, *target.groups])
        return [
            self._unpaired(group, error, now.get((group, error), Estimate())) for group in groups for error in ERRORS
        ]

    def lost_from_groups(self, target: Target, after: np.ndarray) -> int:
        """How many fewer of the same rows its groups now hold. Their errors would go unseen."""
        then = sum(rate.rows for rates in self.rates.values() for rate in rates.values())
        now = sum(each.after.rows for each in shifts(target, after, after) if each.group in target.groups)
        return max(then - now, 0) if self._is_of(target, after) else 0

    def _is_of(self, target: Target, after: np.ndarray) -> bool:
        return (self.answers or {}).get("rows") == _digest(target, _order(target, after))

    def _unpaired(self, group: str, error: Error, after: Estimate) -> Shift:
        before = self.rates.get(group, {}).get(error, Estimate())
        change = intervals.difference(after, before)
        chance = scipy.special.ndtr(-1.96 * change.value / (change.value - change.low)) if change.value > 0 else 1
        return Shift(group, error, before, after, change, float(chance))


def saved_audit(audit: Any) -> dict[str, dict[str, Saved]]:
    """By target and model, from what `audit --json` printed. Its first target is also under ""."""
    try:
        by_target = {"": audit} | {str(each["label"]): each for each in audit.get("targets", ())}
        found = {
            name: {str(own["name"]): Saved.of(own, each.get("positive")) for own in each["models"]}
            for name, each in by_target.items()
        }
        if found[""]:
            return found
    except (AttributeError, KeyError, TypeError, ValueError, IndexError):
        pass
    raise FairexplainError("The baseline is not an audit. Make one with `fairexplain audit --json > FILE`.")


def packed_answers(target: Target, predictions: np.ndarray) -> dict[str, str]:
    """A bit for each row, so that a later audit of the same rows can be paired with this one, in any order of them."""
    order = _order(target, predictions)
    flagged = np.packbits(target.flagged(predictions)[order])
    return {"rows": _digest(target, order), "flagged": base64.b64encode(flagged.tobytes()).decode()}


def _keys(target: Target) -> list[np.ndarray]:
    rows = target.rows
    return [
        rows["group"].to_numpy(str),
        target.flagged(target.label_codes),
        np.asarray(rows.get("hash", rows.index), str),
    ]


def _order(target: Target, predictions: np.ndarray) -> np.ndarray:
    return np.lexsort([target.flagged(predictions), *_keys(target)])


def _digest(target: Target, order: np.ndarray) -> str:
    return hashlib.blake2b(b"".join(each[order].tobytes() for each in _keys(target)[1:]), digest_size=8).hexdigest()
