"""Several models judged on the same rows."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.errors import FairexplainError
from fairexplain.metrics import intervals, similarity
from fairexplain.metrics.intervals import Estimate, number_or_none
from fairexplain.metrics.measurements import Measurement
from fairexplain.metrics.outcomes import GAP_NAMES, GapKind, Truth
from fairexplain.metrics.scorecards import Change, Scorecard
from fairexplain.metrics.verdicts import Verdict, judge

WEAK_HELPER = "The helper barely beats guessing the group, so its heatmaps and every AUSC here mean little."
_HELPER_MARGIN = 0.05


@dataclass(frozen=True)
class Audit:
    title: str
    truth: Truth
    gap_kind: GapKind
    models: list[Scorecard]
    hidden: tuple[Scorecard, ...] = ()  # not shown, but still there to be a baseline
    helper_guesses: np.ndarray | None = None  # each row's group by the helper; None if its names differ
    untrained: Measurement | None = None
    baseline_name: str | None = None  # None leaves the choice to `baseline`
    notes: tuple[str, ...] = ()
    may_offend: bool = True
    provenance: Mapping[str, str] = field(default_factory=dict)
    texts: pd.Series | None = None

    def model(self, name: str) -> Scorecard:
        return {model.name: model for model in self.everyone}[name]

    @property
    def everyone(self) -> list[Scorecard]:
        return [*self.models, *self.hidden]

    @property
    def explainer(self) -> str:
        """The one that suits every model shown: occlusion, if any is causal or has no attention."""
        return "attention" if all(model.measurement.explainer == "attention" for model in self.models) else "occlusion"

    def showing(self, names: Collection[str]) -> "Audit":
        """No names shows them all."""
        shown = [model for model in self.everyone if model.name in names or not names]
        if not shown:
            raise FairexplainError(f"{', '.join(names)}: no results yet. {' '.join(self.notes)}")
        return replace(
            self, models=shown, hidden=tuple(model for model in self.everyone if names and model.name not in names)
        )

    def before_and_after(self, name: str) -> "Audit":
        """A model beside the one that it started from, and the control."""
        start = self.model(name).start
        return replace(self.showing([name, start or "vanilla", "control"]), baseline_name=start)

    def baseline(self, model: Scorecard) -> Scorecard | None:
        """The chosen one, else the λ = 0 control, else the model that this one started from, else Vanilla."""
        by_name = {each.name: each for each in self.everyone}
        choices = [self.baseline_name] if self.baseline_name else ["control", model.start, "vanilla"]
        found = next((by_name[name] for name in choices if name in by_name), None)
        return None if found is model else found

    def change(self, model: Scorecard) -> Change | None:
        return model.change_from(baseline) if (baseline := self.baseline(model)) else None

    def verdict(self, model: Scorecard) -> Verdict:
        return judge(model, self.baseline(model), helper_is_weak=self.helper_is_weak)

    def with_words(self, identity_terms: Collection[str], exempt: Collection[str]) -> "Audit":
        models = [replace(each, identity_terms=identity_terms, exempt={*exempt, *each.exempt}) for each in self.models]
        return replace(self, models=models)

    @cached_property
    def chance_ausc(self) -> float:
        ranked = np.max([model.measurement.overlaps()[:, -1] for model in self.models], axis=0)
        return float(similarity.ausc(similarity.mean_chance_curve(ranked)))

    @cached_property
    def untrained_ausc(self) -> Estimate:
        return intervals.mean(self.untrained.ausc()) if self.untrained else Estimate()

    @cached_property
    def helper_accuracy(self) -> Estimate:
        if self.helper_guesses is None:
            return Estimate()
        return intervals.rate(self.helper_guesses == self.truth.rows["group"].to_numpy())

    @cached_property
    def helper_is_weak(self) -> bool:
        """By its mean recall, since always guessing the largest group can score a high accuracy."""
        if self.helper_guesses is None:
            return False
        groups = self.truth.rows["group"].to_numpy()
        recalls = [intervals.rate(self.helper_guesses[groups == group] == group) for group in set(groups)]
        lowest = sum(each.value for each in recalls) - math.hypot(*(each.value - each.low for each in recalls))
        return len(recalls) > 1 and (lowest - 1) / len(recalls) < _HELPER_MARGIN

    @property
    def warnings(self) -> list[str]:
        return [*self.notes, *[WEAK_HELPER] * self.helper_is_weak]

    def failures(self, max_ausc: float | None, max_gap: float | None) -> list[str]:
        limits = [limit for limit in (max_ausc, max_gap) if limit is not None]
        check_limits(*limits)
        failures = []
        for model in self.models if limits else []:
            if model.collapsed:
                failures.append(f"{model.name} has collapsed to one answer.")
            for name, estimate, limit in (
                ("AUSC", model.ausc, max_ausc),
                (GAP_NAMES[self.gap_kind], model.gap, max_gap),
            ):
                if limit is not None and not estimate.known:
                    failures.append(f"{model.name}: {name} can't be estimated from these rows.")
                elif limit is not None and abs(estimate.value) > limit:
                    failures.append(f"{model.name}: {name} is {estimate.value:.3f}, past the limit of {limit:g}.")
        return failures

    def to_dict(self) -> dict[str, Any]:
        def describe(model: Scorecard) -> dict[str, Any]:
            verdict, change = self.verdict(model), self.change(model)
            return model.to_dict() | {"verdict": vars(verdict), "change": change.to_dict() if change else None}

        return {
            "title": self.title,
            "rows": len(self.truth.rows),
            "group_sizes": {group: int((self.truth.rows["group"] == group).sum()) for group in self.truth.groups},
            "positive": self.truth.positive,
            "gap": self.gap_kind,
            "chance_ausc": number_or_none(self.chance_ausc),
            "untrained_ausc": self.untrained_ausc.to_dict(),
            "helper_accuracy": self.helper_accuracy.to_dict(),
            "models": [describe(model) for model in self.models],
            "warnings": self.warnings,
        }


def check_limits(*limits: float | None) -> None:
    if any(limit is not None and not limit >= 0 for limit in limits):
        raise FairexplainError("A limit must be a number, zero or more.")
