"""Limits that a model must keep. The gate fails closed: what can't be measured fails."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fairexplain.errors import FairexplainError
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.checks.finding import Finding
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.notes import Note, note


@dataclass(frozen=True)
class Breach:
    fact: Note
    example: Any = None  # its position among the target's rows
    finding: Finding | None = None
    model: Scorecard | None = None


@dataclass(frozen=True, kw_only=True)
class Gate:
    max_ausc: float | None = None
    max_gap: float | None = None
    max_flips: float | None = None
    min_accuracy: float | None = None
    max_accuracy_drop: float | None = None
    fail_on_reliance: bool = False
    baseline: Mapping[str, Mapping[str, float]] | None = None  # an earlier audit's accuracy, by target and model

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

    def breaches(self, audit: Audit) -> list[Breach]:
        if not self._limits and not self.fail_on_reliance:
            return []
        found = [Breach(note("unjudged", reason=reason)) for reason in audit.unjudged]
        for each in audit.by_target:
            for model in each.models:
                checks = (
                    self._collapse,
                    self._ausc,
                    self._gap,
                    self._flips,
                    self._accuracy,
                    self._drop,
                    self._reliance,
                )
                found += [replace(breach, model=model) for check in checks for breach in check(each, model)]
        return found

    @property
    def _limits(self) -> dict[str, float]:
        limits = {
            each.name: getattr(self, each.name) for each in fields(self) if each.name.startswith(("max_", "min_"))
        }
        return {name: limit for name, limit in limits.items() if limit is not None}

    def _collapse(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if model.collapsed:
            yield Breach(note("collapsed"))

    def _ausc(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if past := _past("ausc", model.ausc, self.max_ausc):
            yield Breach(past, np.nanargmax(model.overlaps.ausc()) if model.ausc.known else None)

    def _gap(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        target, kind = audit.target, audit.gap_kind
        gap = target.gap(kind, model.predictions, tiny_too=True)
        if self.max_gap is not None and gap.known and (unrated := target.unrated(kind)):
            yield Breach(note("unknown", figure=kind, limit=self.max_gap, groups=unrated))
        elif past := _past(kind, gap, self.max_gap, groups=gap.groups):
            higher, lower = gap.higher_and_lower or (None, None)
            flagged, wrong = target.flagged(model.predictions), model.predictions != target.label_codes
            adding = (target.counted(kind, higher) & flagged) | (target.counted(kind, lower) & ~flagged)
            yield Breach(past, np.argmax(adding * (1 + wrong)) if gap.known else None)

    def _flips(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        flips, reliance = model.flips("swap"), model.reliance
        position = int(np.nanargmax(reliance.flipped("swap"))) if flips.known else None
        row = None if position is None else audit.target.rows.index[position]
        swaps = [key[1:] for key in reliance.shifts("swap").index if key[0] == row and key[1]]
        if past := _past("flips", flips, self.max_flips, swaps=swaps):
            yield Breach(past, position)

    def _accuracy(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if self.min_accuracy is not None and model.accuracy.value < self.min_accuracy:
            yield Breach(note("inaccurate", value=model.accuracy.value, limit=self.min_accuracy), _mistake(model))

    def _drop(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if self.baseline is None or self.max_accuracy_drop is None:
            return
        before = self.baseline.get(audit.target.name, self.baseline.get("", {}) if len(audit.targets) == 1 else {})
        name = model.name if len(before) != 1 else next(iter(before))
        if name not in before:
            yield Breach(note("no_baseline", models=list(before)))
        elif (drop := before[name] - model.accuracy.value) > self.max_accuracy_drop + 1e-12:
            facts = {"value": model.accuracy.value, "drop": drop, "limit": self.max_accuracy_drop}
            yield Breach(note("accuracy_drop", baseline=name, **facts), _mistake(model))

    def _reliance(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if not self.fail_on_reliance or model.collapsed:
            return
        verdict, reliance = audit.verdict(model), model.reliance
        if verdict.is_undecided:
            yield Breach(note("reliance_unknown"), finding=verdict.reliance)
        elif reliance.found:
            leaned_on = (word for word in reliance.words if word.word in reliance.leaned_on)
            rows = [row for word in leaned_on for row in word.deletion.example_rows]
            yield Breach(note("relies"), audit.target.rows.index.get_loc(rows[0]) if rows else None, verdict.reliance)


def baseline_accuracies(audit: Any) -> dict[str, dict[str, float]]:
    """By target, from what `audit --json` printed. That of its first target is also under ""."""
    try:
        by_target = {"": audit} | {str(each["label"]): each for each in audit.get("targets", ())}
        found = {
            name: {str(model["name"]): float(model["accuracy"]["value"]) for model in each["models"]}
            for name, each in by_target.items()
        }
        if found[""]:
            return found
    except (AttributeError, KeyError, TypeError, ValueError, IndexError):
        pass
    raise FairexplainError("The baseline is not an audit. Make one with `fairexplain audit --json > FILE`.")


def _past(figure: str, estimate: Estimate, limit: float | None, **facts: Any) -> Note | None:
    if limit is None or abs(estimate.value) <= limit:
        return None
    if not estimate.known:
        return note("unknown", figure=figure, limit=limit, groups=[])
    return note("past", figure=figure, value=estimate.value, limit=limit, **facts)


def _mistake(model: Scorecard) -> int | None:
    wrong = model.predictions != model.target.label_codes
    return int(wrong.argmax()) if wrong.any() else None
