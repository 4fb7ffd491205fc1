"""Several models judged on the same rows, for each of some targets."""

import math
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.bills import Bill
from fairexplain.audit.findings import Verdict, judge
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.overlaps import Overlaps
from fairexplain.audit.rates import ERROR_OF, ERRORS, Error
from fairexplain.audit.reliance import reliances
from fairexplain.audit.scorecards import Change, Measured, Scorecard
from fairexplain.audit.targets import DEFAULT_GAP, GapKind, Target
from fairexplain.audit.tradeoffs import DEFAULT_BUDGET, check_budget
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import split_for_fixing
from fairexplain.errors import FairexplainError
from fairexplain.fixes.recommendation import Recommendation, Validation, dominated, recommend
from fairexplain.models import similarity
from fairexplain.records import Note, note

THRESHOLD_STEPS = 200  # over a scale; its two ends are no thresholds
_HELPER_MARGIN = 0.05


@dataclass(frozen=True)
class HelperFacts:
    guesses: pd.Series | None = None  # each row's group by the helper; None if its names are not the table's
    untrained: Overlaps | None = None  # of its backbone before any fine-tuning


@dataclass(frozen=True)
class Audit:
    """It is about one target at a time: `about` and `by_target` turn it to the others."""

    targets: tuple[Target, ...]  # the first is the one that it is about
    scorecards: tuple[Scorecard, ...]  # of each model on each target
    gap_kind: GapKind
    title: str = ""
    shown: Collection[str] = ()  # none means all. The others are still there to be a baseline.
    is_narrowed: bool = False  # to the targets that the user named
    original_name: str | None = None  # what would be shipped if nothing were done; else the first model
    baseline_name: str | None = None  # in place of each model's own
    helper: HelperFacts | None = None
    validation: Validation | None = None
    budget: float = DEFAULT_BUDGET  # the accuracy that a recommended model may cost
    notes: tuple[Note, ...] = ()
    unjudged: tuple[Note, ...] = ()  # why each model that belongs here is missing
    may_offend: bool = True
    caveat: str = ""  # to stand beside any word of the data
    provenance: Mapping[str, str] = field(default_factory=dict)
    texts: pd.Series | None = None
    judgements: Judgements = field(default_factory=Judgements)  # the user's, which its figures already follow

    @property
    def target(self) -> Target:
        return self.targets[0]

    @cached_property
    def everyone(self) -> list[Scorecard]:
        return [each for each in self.scorecards if each.target is self.target]

    @cached_property
    def models(self) -> list[Scorecard]:
        return [each for each in self.everyone if not self.shown or each.name in self.shown]

    @property
    def language(self) -> Language:
        return self.scorecards[0].reliance.suite.language

    def model(self, name: str) -> Scorecard:
        return {model.name: model for model in self.everyone}[name]

    def about(self, spelling: str | None) -> "Audit":
        name = Labelling(labels=(), targets={each.name: each.label for each in self.targets}).named(spelling)
        return replace(self, targets=tuple(sorted(self.targets, key=lambda each: each.name != name)))

    def only(self, spellings: Sequence[str]) -> "Audit":
        """With no names, every target stays."""
        kept = {target.name: target for target in (self.about(each).target for each in spellings)}
        return replace(self, targets=tuple(kept.values()), is_narrowed=True) if kept else self

    @cached_property
    def by_target(self) -> list["Audit"]:
        return [self, *(self.about(each.name) for each in self.targets[1:])]

    @property
    def explainer(self) -> str:
        """The one that suits every model shown: occlusion, if any is causal or has no attention.

        A correction has none, and has a say only where it was asked for.
        """
        asked = (model for model in self.models if self.shown or not model.measured.corrected)
        return "attention" if all(model.overlaps.explainer == "attention" for model in asked) else "occlusion"

    def showing(self, names: Collection[str]) -> "Audit":
        """No names shows them all."""
        if names and not any(model.name in names for model in self.everyone):
            raise FairexplainError(f"{', '.join(names)}: no results yet.")
        return replace(self, shown=names, unjudged=() if names else self.unjudged)

    def with_texts(self, texts: pd.Series | None) -> "Audit":
        """It keeps whatever has been worked out, none of which rests on the texts."""
        twin = copy(self)
        vars(twin).update(texts=texts, _verdicts=self._verdicts)
        vars(twin).pop("by_target", None)
        return twin

    def within(self, budget: float) -> "Audit":
        """The verdicts stay, since only the recommendation rests on the budget."""
        twin = replace(self, budget=check_budget(budget))
        vars(twin).update(_verdicts=self._verdicts)
        return self if budget == self.budget else twin

    def aiming_at(self, kind: GapKind | None = None, budget: float | None = None) -> "Audit":
        kind, budget = kind or self.gap_kind, self.budget if budget is None else check_budget(budget)
        cards = tuple(each if each.gap_kind == kind else replace(each, gap_kind=kind) for each in self.scorecards)
        return replace(self, gap_kind=kind, budget=budget, scorecards=cards)

    @cached_property
    def recommendation(self) -> Recommendation | None:
        """Among the models shown."""
        return recommend(self.models, self.original, self.validation, self.budget) if self.validation else None

    @property
    def foremost(self) -> list[Scorecard]:
        """The models to show first: those of the recommendation, if they are shown."""
        advice = self.recommendation
        names = [each.name for each in (advice.start, advice.described) if each] if advice else []
        return [model for name in names for model in self.models if model.name == name] or self.models[:3]

    @property
    def needs_measuring(self) -> list[str]:
        runnable = (model for model in self.models if not model.measured.scores_only)
        return [model.name for model in runnable if model.outdated or model.reliance.unmeasured]

    @property
    def original(self) -> Scorecard:
        return min(self.everyone, key=lambda each: each.name != self.original_name)

    @property
    def old_version(self) -> Scorecard:
        """What the others are new versions of: the first model that was named, else the original."""
        return self.model(next(iter(self.shown))) if self.shown else self.original

    @property
    def threshold_span(self) -> Estimate | None:
        """The threshold as it is, and how far it can go. None unless the models' scores share a scale."""
        outputs = [model.answers.outputs for model in self.models]
        if not all(each.rules.graded and each.scale == outputs[0].scale for each in outputs):
            return None
        scale, given = outputs[0].scale, self.target.threshold
        reach = math.ceil(max(model.answers.rows["log_odds"].abs().max() for model in self.models))
        low, high = (-reach, reach) if scale.margin else (scale.low, scale.high)
        inset = (high - low) / THRESHOLD_STEPS
        return Estimate(float((low + high) / 2 if given is None else given), low + inset, high - inset)

    def at_threshold(self, threshold: float) -> "Audit":
        """Its rates at another threshold, from the same answers. Nothing else of it is kept."""
        moved = assemble([replace(self.target, threshold=threshold)], Suite(), [each.measured for each in self.models])
        return moved.aiming_at(self.gap_kind)

    @cached_property
    def dominated(self) -> dict[str, str]:
        """The models that step back, each with one that beats it. Those of the recommendation never do."""
        kept = {model.name for model in self.foremost}
        return {
            name: other for name, other in dominated(self.models).items() if name not in kept and self.recommendation
        }

    def before_and_after(self, name: str) -> "Audit":
        """A model beside the one that it started from, and its baseline."""
        made = self.model(name).measured
        shown = [name, made.start or self.original.name, made.baseline or name]
        return replace(self.showing(shown), baseline_name=made.start)

    def bill(self, name: str, start: str | None = None, error: Error | None = None) -> Bill:
        """Of a model against its start, for the error that leads, else the one that its start is worst at."""
        model = self.model(name)
        before = self.model(start or model.measured.start or self.original.name)
        worst = min((own[0] for own in before.harms.values() if own), key=lambda harm: harm.rank, default=None)
        error = error or ERROR_OF.get(self.gap_kind) or (worst.error if worst else ERRORS[0])
        target = self.target.on(split_for_fixing(self.target.rows)[1].index) if model.measured.fitted else self.target
        answers = [each.measured.responses.about(target) for each in (before, model)]
        return Bill(target, answers[0], answers[1].rows["label"].to_numpy(), error)

    def baseline(self, model: Scorecard) -> Scorecard | None:
        name = self.baseline_name or model.measured.baseline
        return next((each for each in self.everyone if each.name == name != model.name), None)

    def change(self, model: Scorecard) -> Change | None:
        return model.change_from(baseline) if (baseline := self.baseline(model)) else None

    def verdict(self, model: Scorecard) -> Verdict:
        if model.name not in self._verdicts:
            self._verdicts[model.name] = judge(model, self.baseline(model))
        return self._verdicts[model.name]

    @cached_property
    def _verdicts(self) -> dict[str, Verdict]:
        return {}

    @cached_property
    def untrained(self) -> Overlaps | None:
        return self.helper.untrained.on(self.target.rows.index) if self.helper and self.helper.untrained else None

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
        groups = self.target.attributes[0].only_group(self.target.rows["group"])
        return pd.Series((self.helper.guesses.loc[groups.index] == groups).to_numpy(), groups)[groups.to_numpy() != ""]

    @property
    def warnings(self) -> list[Note]:
        silent = [
            note("unanswered", model=each.name, rows=each.unanswered) for each in self.everyone if each.unanswered
        ]
        has_threshold = any(each.threshold is not None for each in self.targets)
        bare = [each.name for each in self.models if has_threshold and not each.answers.outputs.rules.graded]
        unused = [note("threshold_unused", models=bare)] * bool(bare)
        heads = [each.name for each in self.targets if each.name != each.label and each.among > 1]
        shared = [note("shared_label", heads=heads, label=self.target.label)] * bool(heads)
        noisy = [
            note("noisy", model=each.name, **noise._asdict())
            for each in self.models
            if (noise := each.answers.noise) and noise.spread
        ]
        guessing = [note("guessing_model", model=each.name) for each in self.models if each.measured.guesses_group]
        fitted = [note("fitted_on", model=each.name) for each in self.models if each.measured.fitted]
        return [
            *self.notes,
            *(note("reversed", model=each.name) for each in self.models if each.looks_reversed),
            *guessing,
            *fitted,
            *shared,
            *silent,
            *noisy,
            *unused,
            *[note("weak_helper")] * self.helper_is_weak,
        ]


def assemble(
    targets: Sequence[Target],
    suite: Suite,
    models: Sequence[Measured],
    gap: GapKind = DEFAULT_GAP,
    helper: HelperFacts | None = None,
) -> Audit:
    """The one way to an audit or a probe. It covers the rows that every model answered, and the helper met."""
    everything = reduce(pd.Index.union, (target.rows.index for target in targets))
    facts = [*(model.responses.rows for model in models), *([helper.guesses] if helper else [])]
    met = reduce(pd.Index.intersection, (each.index for each in facts if each is not None), everything)
    answered = reduce(pd.Index.intersection, (model.responses.answered for model in models), met)
    if len(met) and not len(answered):
        raise FairexplainError("No row has an answer from every model.")
    kept, scorecards = tuple(target.on(answered) for target in targets), []
    for model in models:
        overlaps, silent = model.overlaps or Overlaps(pd.DataFrame()), met.difference(model.responses.answered)
        found = reliances(suite.with_evidence(model.exempt), model.responses, kept, model.listed)
        for whole, reliance in zip(targets, found, strict=True):
            own = overlaps.on(reliance.target.rows.index)
            scorecards.append(Scorecard(model, own, reliance, gap, whole.on(silent)))
    notes = (note("fewer_rows", rows=len(met), of=len(everything)),) * (len(met) < len(everything))
    return Audit(kept, tuple(scorecards), gap, helper=helper, notes=notes)
