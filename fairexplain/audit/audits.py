"""Several models judged on the same rows, for each of some targets."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.findings import Verdict, judge
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.overlaps import Overlaps
from fairexplain.audit.reliance import reliances
from fairexplain.audit.scorecards import Measured, Scorecard, dominated
from fairexplain.audit.targets import DEFAULT_GAP, GapKind, Target
from fairexplain.audit.timelines import Period
from fairexplain.audit.titles import Titles
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import split_for_fixing
from fairexplain.errors import FairexplainError
from fairexplain.models import similarity
from fairexplain.records import Note, note

if TYPE_CHECKING:
    from fairexplain.fixes.ladders import Limits
    from fairexplain.fixes.recommendation import Adviser, Recommendation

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
    description: str = ""  # of the data
    shown: Collection[str] = ()  # none means all. The others are still there to be a baseline.
    is_narrowed: bool = False  # to the targets that the user named
    original_name: str | None = None  # what would be shipped if nothing were done; else the first model
    baseline_name: str | None = None  # in place of each model's own
    helper: HelperFacts | None = None
    adviser: "Adviser | None" = None  # a study has one
    notes: tuple[Note, ...] = ()
    unjudged: tuple[Note, ...] = ()  # why each model that belongs here is missing
    changed_models: Callable[[], tuple[Note, ...]] = tuple  # since stored results were measured; a gate asks
    may_offend: bool = True
    caveat: str = ""  # to stand beside any word of the data
    provenance: Mapping[str, str] = field(default_factory=dict)
    texts: pd.Series | None = None
    is_private: bool = False  # nothing made from it may give a row's text away
    judgements: Judgements = field(default_factory=Judgements)  # the user's, which its figures already follow
    period: Period | None = None  # of its rates over time; else the dates' span chooses

    @property
    def target(self) -> Target:
        return self.targets[0]

    @property
    def titles(self) -> Titles:
        return self.target.titles

    @cached_property
    def everyone(self) -> list[Scorecard]:
        return [each for each in self.scorecards if each.target.name == self.target.name]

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

    def quoting(self, may_quote: bool) -> "Audit":
        """Whatever is made from an audit without its texts can quote none."""
        twin = self if may_quote else self.with_texts(None)
        vars(twin).update(is_private=not may_quote)
        return twin

    def within(self, *limits: float | None) -> "Audit":
        """The limits are in the order of `Limits`. The verdicts stay, since only the recommendation rests on them."""
        if not self.adviser or (adviser := self.adviser.within(*limits)).limits == self.adviser.limits:
            return self
        twin = replace(self, adviser=adviser)
        vars(twin).update(_verdicts=self._verdicts)
        return twin

    def aiming_at(self, kind: GapKind | None) -> "Audit":
        kind = kind or self.gap_kind
        cards = tuple(each if each.gap_kind == kind else replace(each, gap_kind=kind) for each in self.scorecards)
        return replace(self, gap_kind=kind, scorecards=cards)

    @cached_property
    def recommendation(self) -> "Recommendation | None":
        """Among the models shown."""
        return self.recommend()

    def recommend(self, start: str | None = None, limits: "Limits | None" = None) -> "Recommendation | None":
        """For another model than the original, or within other limits."""
        return self.adviser.recommend(self, start, limits) if self.adviser else None

    @property
    def foremost(self) -> list[Scorecard]:
        """The models to show first: those of the recommendation, if they are shown."""
        advice = self.recommendation
        names = [each.name for each in (advice.start, advice.nearest) if each] if advice else []
        return [model for name in names for model in self.models if model.name == name] or self.models[:3]

    @property
    def needs_measuring(self) -> list[str]:
        runnable = (model for model in self.models if not model.measured.scores_only)
        return [model.name for model in runnable if model.outdated or model.reliance.unmeasured]

    @property
    def original(self) -> Scorecard:
        """Where several models are chosen, it is one of them."""
        among = self.models if self.models[1:] else self.everyone
        return min(among, key=lambda each: each.name != self.original_name)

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

    def comparison(self, old: str, new: str) -> Comparison:
        """On the rows that had no say in either, if one was fitted to the others."""
        before, after = self.model(old), self.model(new)
        whole = after.against(before)
        return (
            whole.on(split_for_fixing(self.target.rows)[1].index)
            if before.measured.fitted or after.measured.fitted
            else whole
        )

    def baseline(self, model: Scorecard) -> Scorecard | None:
        name = self.baseline_name or model.measured.baseline
        return next((each for each in self.everyone if each.name == name != model.name), None)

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
        ranked = np.max([model.overlaps.ranked() for model in self.models], axis=0)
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
        groups = self.target.attributes[0].only_group(self.target.on(self.helper.guesses.index).rows["group"])
        return pd.Series((self.helper.guesses.reindex(groups.index) == groups).to_numpy(), groups)[
            groups.to_numpy() != ""
        ]

    @property
    def warnings(self) -> list[Note]:
        found = list(self.notes)
        if (suite := self.scorecards[0].reliance.suite).sampled_from:
            found.append(note("cues_sampled", texts=suite.searched, of=suite.sampled_from))
        found += [note("reversed", model=each.name) for each in self.models if each.looks_reversed]
        found += [note("guessing_model", model=each.name) for each in self.models if each.measured.guesses_group]
        found += [note("fitted_on", model=each.name) for each in self.models if each.measured.fitted]
        if heads := [each.name for each in self.targets if each.name != each.label and each.among > 1]:
            found.append(note("shared_label", heads=heads, label=self.target.label))
        found += [
            note("unanswered", model=each.name, rows=each.unanswered) for each in self.everyone if each.unanswered
        ]
        for model in self.models:
            if (noise := model.answers.noise) and noise.spread:
                found.append(note("noisy", model=model.name, **noise._asdict()))
        bare = [each.name for each in self.models if not each.answers.outputs.rules.graded]
        if bare and any(each.threshold is not None for each in self.targets):
            found.append(note("threshold_unused", models=bare))
        found += self._cut_notes()
        if self.helper_is_weak:
            found.append(note("weak_helper"))
        return found

    def _cut_notes(self) -> list[Note]:
        """One for all the models that cut the same texts."""
        notes, members = [], self.target.members
        for cut in dict.fromkeys(model.measured.cut for model in self.models):
            if (is_cut := self.target.rows.index.isin(cut)).any():
                names = [model.name for model in self.models if model.measured.cut == cut]
                rows = {group: [int((own & is_cut).sum()), int(own.sum())] for group, own in members.items()}
                notes.append(note("texts_cut", models=names, rows=rows))
        return notes


def assemble(
    targets: Sequence[Target],
    suite: Suite,
    models: Sequence[Measured],
    gap: GapKind = DEFAULT_GAP,
    helper: HelperFacts | None = None,
) -> Audit:
    """The one way to an audit or a probe. Each model's figures for a target are from the rows that it answered."""
    everything = reduce(pd.Index.union, (target.rows.index for target in targets))
    whole = tuple(
        target.on(reduce(pd.Index.union, (m.responses.answered(target) for m in models))) for target in targets
    )
    scorecards, notes = [], []
    for model in models:
        responses, overlaps = model.responses, model.overlaps or Overlaps(pd.DataFrame())
        asked = [target.on(responses.rows.index) for target in targets]
        answered = [target.on(responses.answered(target)) for target in asked]
        if any(len(each.rows) for each in asked) and not any(len(each.rows) for each in answered):
            raise FairexplainError(f"{model.name} gave no answer for any row.")
        found = reliances(suite.with_evidence(model.exempt), responses, answered, model.listed)
        for target, own, reliance in zip(whole, asked, found, strict=True):
            lined_up = overlaps.on(reliance.target.rows.index).on(target.rows.index)
            scorecards.append(Scorecard(model, lined_up, reliance, gap, own))
        if (measured := len(everything.intersection(responses.rows.index))) < len(everything):
            notes.append(note("fewer_rows", model=model.name, rows=measured, of=len(everything)))
    return Audit(whole, tuple(scorecards), gap, helper=helper, notes=tuple(notes))
