"""Several models judged on the same rows."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.cues.suite import Suite
from fairexplain.errors import FairexplainError
from fairexplain.metrics import intervals, similarity
from fairexplain.metrics.intervals import Estimate, number_or_none
from fairexplain.metrics.outcomes import GapKind, Truth
from fairexplain.metrics.overlaps import Overlaps
from fairexplain.metrics.recommendation import Recommendation, Validation, dominated, recommend
from fairexplain.metrics.reliance import Reliance
from fairexplain.metrics.scorecards import Change, Measured, Scorecard
from fairexplain.metrics.tradeoffs import DEFAULT_BUDGET, check_budget
from fairexplain.metrics.verdicts import Verdict, judge

WEAK_HELPER = "The helper barely beats guessing the group, so its heatmaps and every AUSC here mean little."
_HELPER_MARGIN = 0.05


@dataclass(frozen=True)
class HelperFacts:
    guesses: pd.Series | None = None  # each row's group by the helper; None if its names are not the table's
    untrained: Overlaps | None = None  # of its backbone before any fine-tuning


@dataclass(frozen=True)
class Audit:
    title: str
    truth: Truth
    gap_kind: GapKind
    suite: Suite | None
    models: list[Scorecard]
    hidden: tuple[Scorecard, ...] = ()  # not shown, but still there to be a baseline
    helper: HelperFacts | None = None
    validation: Validation | None = None
    budget: float = DEFAULT_BUDGET  # the accuracy that a recommended model may cost
    baseline_name: str | None = None  # None leaves the choice to `baseline`
    notes: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()  # why each model that belongs here is missing
    may_offend: bool = True
    caveat: str = ""  # to stand beside any word of the data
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
        return "attention" if all(model.overlaps.explainer == "attention" for model in self.models) else "occlusion"

    def showing(self, names: Collection[str]) -> "Audit":
        """No names shows them all."""
        shown = [model for model in self.everyone if model.name in names or not names]
        if not shown:
            raise FairexplainError(f"{', '.join(names)}: no results yet. {' '.join(self.notes)}")
        return replace(
            self,
            models=shown,
            hidden=tuple(model for model in self.everyone if names and model.name not in names),
            unjudged=() if names else self.unjudged,
        )

    def aiming_at(self, kind: GapKind | None = None, budget: float | None = None) -> "Audit":
        kind, budget = kind or self.gap_kind, self.budget if budget is None else check_budget(budget)
        models, hidden = (
            [m if m.gap_kind == kind else replace(m, gap_kind=kind) for m in each]
            for each in (self.models, self.hidden)
        )
        return replace(self, gap_kind=kind, budget=budget, models=models, hidden=tuple(hidden))

    @cached_property
    def recommendation(self) -> Recommendation | None:
        """Among the models shown."""
        return recommend(self.models, self.original, self.validation, self.budget) if self.validation else None

    @property
    def foremost(self) -> list[Scorecard]:
        """The models to show first: those of the recommendation, if they are shown."""
        advice = self.recommendation
        names = [each.name for each in (advice.start, advice.nearest) if each] if advice else []
        return [model for name in names for model in self.models if model.name == name] or self.models[:3]

    @property
    def needs_measuring(self) -> list[str]:
        """The models whose results are from format 1, or lack a cue."""
        runnable = (model for model in self.models if not model.measured.scores_only)
        return [model.name for model in runnable if model.measured.responses.format1 or model.reliance.unmeasured]

    @property
    def original(self) -> Scorecard:
        """What would be shipped if nothing were done: the user's own model, else Vanilla."""
        return min(
            self.everyone, key=lambda each: (not each.measured.brought, each.name != "vanilla", each.measured.mitigated)
        )

    @cached_property
    def dominated(self) -> dict[str, str]:
        """The models that step back, each with one that beats it. Those of the recommendation never do."""
        kept = {model.name for model in self.foremost}
        return {
            name: other for name, other in dominated(self.models).items() if name not in kept and self.recommendation
        }

    def before_and_after(self, name: str) -> "Audit":
        """A model beside the one that it started from, and the control."""
        start = self.model(name).measured.start
        return replace(self.showing([name, start or "vanilla", "control"]), baseline_name=start)

    def baseline(self, model: Scorecard) -> Scorecard | None:
        """The chosen one, else the λ = 0 control, else the model that this one started from, else Vanilla."""
        by_name = {each.name: each for each in self.everyone}
        usual = [None if model.measured.refitted else "control", model.measured.start, "vanilla"]
        choices = [self.baseline_name] if self.baseline_name else usual
        found = next((by_name[name] for name in choices if name in by_name), None)
        return None if found is model else found

    def change(self, model: Scorecard) -> Change | None:
        return model.change_from(baseline) if (baseline := self.baseline(model)) else None

    def verdict(self, model: Scorecard) -> Verdict:
        return judge(model, self.baseline(model))

    @property
    def untrained(self) -> Overlaps | None:
        return self.helper.untrained if self.helper else None

    @cached_property
    def chance_ausc(self) -> float:
        ranked = np.max([model.overlaps.counts()[:, -1] for model in self.models], axis=0)
        return float(similarity.ausc(similarity.mean_chance_curve(ranked)))

    @cached_property
    def untrained_ausc(self) -> Estimate:
        return intervals.mean(self.untrained.ausc()) if self.untrained else Estimate()

    @cached_property
    def helper_accuracy(self) -> Estimate:
        return intervals.rate(self._helper_is_right.to_numpy())

    @cached_property
    def helper_is_weak(self) -> bool:
        """By its mean recall, since always guessing the largest group can score a high accuracy."""
        recalls = [intervals.rate(own.to_numpy()) for _, own in self._helper_is_right.groupby(level=0)]
        lowest = sum(each.value for each in recalls) - math.hypot(*(each.value - each.low for each in recalls))
        return len(recalls) > 1 and (lowest - 1) / len(recalls) < _HELPER_MARGIN

    @cached_property
    def _helper_is_right(self) -> pd.Series:
        """By the true group, for the rows that have just one."""
        if not self.helper or self.helper.guesses is None:
            return pd.Series(dtype=bool)
        groups = self.truth.attributes[0].only_group(self.truth.rows["group"])
        return pd.Series((self.helper.guesses.loc[groups.index] == groups).to_numpy(), groups)[groups.to_numpy() != ""]

    @property
    def warnings(self) -> list[str]:
        return [*self.notes, *[WEAK_HELPER] * self.helper_is_weak]

    def to_dict(self) -> dict[str, Any]:
        def describe(model: Scorecard) -> dict[str, Any]:
            verdict, change = self.verdict(model), self.change(model)
            return model.to_dict() | {"verdict": vars(verdict), "change": change.to_dict() if change else None}

        return {
            "title": self.title,
            "rows": len(self.truth.rows),
            "group_sizes": {group: int(own.sum()) for group, own in self.truth.members.items()},
            "positive": self.truth.positive,
            "decision_threshold": self.truth.threshold,
            "gap": self.gap_kind,
            "labels_gap": self.truth.labels_gap.to_dict(),
            "chance_ausc": number_or_none(self.chance_ausc),
            "untrained_ausc": self.untrained_ausc.to_dict(),
            "helper_accuracy": self.helper_accuracy.to_dict(),
            "recommendation": self.recommendation and self.recommendation.to_dict(),
            "caveat": self.caveat or None,
            "models": [describe(model) for model in self.models],
            "warnings": self.warnings,
        }


def assemble(
    truth: Truth, gap: GapKind, suite: Suite | None, models: Sequence[Measured], helper: HelperFacts | None = None
) -> Audit:
    """The one way to an audit. It covers the rows that every model, and the helper, was measured on."""
    facts = [*(model.responses.rows for model in models), *([helper.guesses] if helper else [])]
    index = reduce(pd.Index.intersection, (each.index for each in facts if each is not None), truth.rows.index)
    notes = []
    if len(index) < len(truth.rows):
        notes.append(
            f"Models are compared on the {len(index):,} of {len(truth.rows):,} test rows that all were measured on."
        )
        truth = replace(truth, rows=truth.rows.loc[index])
    index = truth.rows.index

    def scorecard(model: Measured) -> Scorecard:
        reliance = Reliance(suite.with_evidence(model.exempt) if suite else None, model.responses.on(index), truth)
        return Scorecard(model, (model.overlaps or Overlaps(pd.DataFrame())).on(index), reliance, gap)

    if helper and helper.untrained:
        helper = replace(helper, untrained=helper.untrained.on(index))
    return Audit("Audit", truth, gap, suite, list(map(scorecard, models)), helper=helper, notes=tuple(notes))
