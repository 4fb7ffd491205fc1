"""Limits that a model must keep. The gate fails closed: what can't be measured fails."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fairexplain.errors import FairexplainError
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.outcomes import GAP_NAMES
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.verdicts import UNDECIDED

_QUOTED_CHARACTERS = 160


@dataclass(frozen=True, kw_only=True)
class Gate:
    max_ausc: float | None = None
    max_gap: float | None = None
    max_flips: float | None = None
    min_accuracy: float | None = None
    max_accuracy_drop: float | None = None
    fail_on_reliance: bool = False
    baseline: Mapping[str, float] | None = None  # an earlier audit's accuracy, by model

    def __post_init__(self) -> None:
        if not all(isinstance(limit, int | float) and limit >= 0 for limit in self._limits.values()):
            raise FairexplainError("A limit must be a number, zero or more.")
        for name in ("max_flips", "min_accuracy", "max_accuracy_drop"):
            if self._limits.get(name, 0) > 1:
                raise FairexplainError(f"{name} is a share from 0 to 1: write 5% as 0.05.")
        if (self.baseline is None) != (self.max_accuracy_drop is None):
            raise FairexplainError(
                "A baseline and a largest drop in accuracy go together (--baseline, --max-accuracy-drop)."
            )

    def failures(self, audit: Audit) -> list[str]:
        if not self._limits and not self.fail_on_reliance:
            return []
        unread = [f"{reason} A gate can't pass a model that it can't judge." for reason in audit.unjudged]
        return unread + [failure for model in audit.models for failure in self._failures(audit, model)]

    @property
    def _limits(self) -> dict[str, float]:
        limits = {
            each.name: getattr(self, each.name) for each in fields(self) if each.name.startswith(("max_", "min_"))
        }
        return {name: limit for name, limit in limits.items() if limit is not None}

    def _failures(self, audit: Audit, model: Scorecard) -> Iterator[str]:
        if model.collapsed:
            yield f"{model.name} has collapsed to one answer."
        checks = (self._ausc, self._gap, self._flips, self._accuracy, self._drop, self._reliance)
        yield from (f"{model.name}: {failure}" for check in checks if (failure := check(audit, model)))

    def _ausc(self, audit: Audit, model: Scorecard) -> str | None:
        if self.max_ausc is None or not (failure := _past("AUSC", model.ausc, self.max_ausc)):
            return None
        return failure + (_example(audit, np.nanargmax(model.overlaps.ausc())) if model.ausc.known else "")

    def _gap(self, audit: Audit, model: Scorecard) -> str | None:
        if self.max_gap is None:
            return None
        truth, kind, name = audit.truth, audit.gap_kind, GAP_NAMES[audit.gap_kind]
        gap = truth.gap(kind, model.predictions, tiny_too=True)
        if gap.known and (unrated := truth.unrated(kind)):
            return (
                f"{name} can't be estimated for {', '.join(unrated)}, so it is not shown to be within {self.max_gap:g}."
            )
        if not (failure := _past(name, gap, self.max_gap)) or not gap.known or not gap.higher_and_lower:
            return failure
        higher, lower = gap.higher_and_lower
        flagged, wrong = truth.flagged(model.predictions), model.predictions != truth.label_codes
        adding = (truth.counted(kind, higher) & flagged) | (truth.counted(kind, lower) & ~flagged)
        return f"{failure} It is {' minus '.join(gap.groups or ())}.{_example(audit, np.argmax(adding * (1 + wrong)))}"

    def _flips(self, audit: Audit, model: Scorecard) -> str | None:
        flips = model.flips("swap")
        if self.max_flips is None or not (failure := _past("The share of swap flips", flips, self.max_flips)):
            return None
        if not flips.known:
            return failure
        position = int(np.nanargmax(model.reliance.flipped("swap")))
        swaps = (key for key in model.reliance.shifts("swap").index if key[0] == audit.truth.rows.index[position])
        swap = "".join(f" It flips when “{term}” becomes “{other}”." for _, term, other in swaps)
        return failure + _example(audit, position) + swap

    def _accuracy(self, audit: Audit, model: Scorecard) -> str | None:
        if self.min_accuracy is None or model.accuracy.value >= self.min_accuracy:
            return None
        return (
            f"Accuracy is {model.accuracy.value:.3f}, below the limit of {self.min_accuracy:g}.{_mistake(audit, model)}"
        )

    def _drop(self, audit: Audit, model: Scorecard) -> str | None:
        if self.baseline is None or self.max_accuracy_drop is None:
            return None
        name = model.name if len(self.baseline) > 1 else next(iter(self.baseline))
        if name not in self.baseline:
            return f"The baseline has no accuracy for a model of this name; it has {', '.join(self.baseline)}."
        if (drop := self.baseline[name] - model.accuracy.value) <= self.max_accuracy_drop + 1e-12:
            return None
        return (
            f"Accuracy is {model.accuracy.value:.3f}, a drop of {drop:.3f} from the baseline's {name}, past the limit "
            f"of {self.max_accuracy_drop:g}.{_mistake(audit, model)}"
        )

    def _reliance(self, audit: Audit, model: Scorecard) -> str | None:
        if not self.fail_on_reliance or model.collapsed:
            return None
        verdict, reliance = audit.verdict(model), model.reliance
        if verdict.kind in UNDECIDED:
            return f"Reliance can't be ruled out. {verdict.text}"
        if not reliance.found:
            return None
        rows = [row for word in reliance.words if word.word in reliance.leaned_on for row in word.deletion.example_rows]
        example = _example(audit, audit.truth.rows.index.get_loc(rows[0])) if rows else ""
        return f"It relies on cues of the group, and the limit is none. {verdict.text}{example}"


def baseline_accuracies(audit: Any) -> dict[str, float]:
    """From what `audit --json` printed."""
    try:
        if accuracies := {str(model["name"]): float(model["accuracy"]["value"]) for model in audit["models"]}:
            return accuracies
    except (KeyError, TypeError, ValueError, IndexError):
        pass
    raise FairexplainError("The baseline is not an audit. Make one with `fairexplain audit --json > FILE`.")


def _past(name: str, estimate: Estimate, limit: float) -> str | None:
    if not estimate.known:
        return f"{name} can't be estimated from these rows, so it is not shown to be within {limit:g}."
    return f"{name} is {estimate.value:.3f}, past the limit of {limit:g}." if abs(estimate.value) > limit else None


def _mistake(audit: Audit, model: Scorecard) -> str:
    wrong = model.predictions != audit.truth.label_codes
    return _example(audit, wrong.argmax()) * bool(wrong.any())


def _example(audit: Audit, position: Any) -> str:
    row = audit.truth.rows.index[position]
    if audit.texts is None or row not in audit.texts:
        return f" For example, row {row}, whose text is not at hand."
    text = " ".join(audit.texts[row].split())
    return f" For example: “{text[:_QUOTED_CHARACTERS]}{'…' * (len(text) > _QUOTED_CHARACTERS)}”"
