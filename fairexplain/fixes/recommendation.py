"""A study's one recommendation. It is chosen without the test rows, and then described on them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fairexplain.audit.audits import Audit
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import ERROR_OF, GAP_OF, NO_ANSWER, OPPOSITE
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import Target
from fairexplain.data.splits import split_for_fixing
from fairexplain.errors import FairexplainError
from fairexplain.fixes.ladders import Aim, Choice, Ladder, Limits, Step, aim_for, choose
from fairexplain.fixes.pricing import Pricing
from fairexplain.fixes.thresholds import Bill, Thresholding, has_threshold
from fairexplain.records import Note, note

UNTRIED_MODEL = note("untried_model")


@dataclass(frozen=True)
class Recommendation:
    audit: Audit
    start: Scorecard  # what would be shipped otherwise
    ladders: Sequence[Ladder]
    limits: Limits
    has_validation: bool = True  # if not, the ladders were fitted to part of the audit's own rows

    @cached_property
    def choice(self) -> Choice:
        return choose(self.ladders, self.limits)

    @property
    def aim(self) -> Aim:
        return self.choice.ladder.aim

    @property
    def model(self) -> Scorecard | None:
        """If the choice is one that the study has."""
        return self.audit.model(name) if (name := self.choice.step.model) else None

    @property
    def threshold(self) -> float | None:
        """If the choice is to move the start's."""
        return self.choice.step.setting

    @cached_property
    def runner_up(self) -> Choice | None:
        """The study's model that helps most within the budget, even if not clearly, or at too high a price."""
        made = (Choice(ladder, at) for ladder in self.ladders for at, step in enumerate(ladder.steps) if step.model)
        near = [each for each in made if each.share_left < 1 and each.step.cost.value <= self.limits.budget]
        return min(near, key=lambda each: each.share_left, default=None)

    @property
    def nearest(self) -> Scorecard | None:
        return self.model or (self.audit.model(str(self.runner_up.step.model)) if self.runner_up else None)

    @property
    def untried(self) -> list[str]:
        """The models that can't be chosen until they are measured again."""
        steps = (step for ladder in self.ladders for step in ladder.steps)
        return [step.model for step in steps if step.model and UNTRIED_MODEL in step.objections]

    @cached_property
    def for_another_error(self) -> "Recommendation | None":
        """Where nothing meets this aim, a fix may still help the group that is worst off in an error."""
        if self.choice.at or not self.audit.adviser:
            return None
        others = self.audit.adviser.for_other_errors(self.audit, self.start, self.limits)
        return next((each for each in others if each.choice.at), None)

    @cached_property
    def on_test(self) -> Comparison | None:
        """None if nothing is chosen, or what is chosen has yet to be made."""
        if self.model:
            return self.audit.comparison(self.start.name, self.model.name)
        if self.threshold is None:
            return None
        moved = (
            Thresholding(self.start.target, self.start.answers, ERROR_OF[self.audit.gap_kind])
            .moved_to(self.threshold)
            .comparison
        )
        return moved if self.has_validation else moved.on(split_for_fixing(moved.target.rows)[1].index)

    @cached_property
    def tested(self) -> Step | None:
        """The choice's price list, on the test rows."""
        if not self.on_test:
            return None
        both = self.on_test.on(self.on_test.target.rows.index[self.on_test.before >= 0])
        return Pricing(both.target, both.before, self.aim).step(both.after)

    @property
    def is_near_ceiling(self) -> bool:
        """It bounds what can be done with the start's scores, and so not a choice that changes its weights."""
        changes_weights = bool(self.choice.at) and self.choice.ladder.fix in ("mend", "retrain")
        return not changes_weights and any(ladder.is_near_ceiling for ladder in self.ladders)


@dataclass(frozen=True)
class Adviser:
    """What a study knows of its fixes."""

    stored: Callable[[str, str, Aim], list[Ladder]]  # by target and start, with the names of the steps that were made
    targets: Mapping[str, Target] = field(default_factory=dict)  # on the validation rows, by name
    responses: Mapping[str, Responses] = field(default_factory=dict)  # to those rows, by model
    objections: Callable[[Scorecard, Scorecard], tuple[Note, ...]] = lambda *_: ()  # from the start, to a model
    limits: Limits = field(default_factory=Limits)

    def within(self, *limits: float | None) -> "Adviser":
        return replace(self, limits=Limits.given(*limits))

    def recommend(self, audit: Audit, start: str | None = None, limits: Limits | None = None) -> Recommendation | None:
        """Among the models shown, and the fixes that were traced. None if there is nothing to choose between.

        Unless a start is named, a study with nothing for its own aim gives what it has for an error.
        """
        first = audit.model(start) if start else audit.original
        if (found := self._for_its_aim(audit, first, limits)) or start:
            return found
        return min(self.for_other_errors(audit, first, limits), key=lambda each: not each.choice.at, default=None)

    def for_other_errors(self, audit: Audit, start: Scorecard, limits: Limits | None) -> Iterator[Recommendation]:
        """The worse error first."""
        worst = start.rates.worst_error
        for kind in (GAP_OF[error] for error in (worst, OPPOSITE[worst]) if start.target.has_labels):
            aimed = audit.aiming_at(kind)
            if kind != audit.gap_kind and (found := self._for_its_aim(aimed, aimed.model(start.name), limits)):
                yield found

    def _for_its_aim(self, audit: Audit, first: Scorecard, limits: Limits | None) -> Recommendation | None:
        aim = aim_for(audit.gap_kind)
        shown = {model.name for model in audit.models}
        ladders = [
            ladder.changed(steps=tuple(step if step.model in shown else step.unmade() for step in ladder.steps))
            for ladder in self.stored(audit.target.name, first.name, aim)
            if not audit.shown or ladder.fix == "threshold" or any(step.model in shown for step in ladder.steps)
        ]
        with suppress(FairexplainError):  # no validation row could have the error
            ladders += self._on_validation(audit, first, aim, ladders)
        if all(ladder.fix == "threshold" for ladder in ladders):
            return None
        return Recommendation(audit, first, ladders, limits or self.limits, bool(self.responses))

    def _on_validation(self, audit: Audit, start: Scorecard, aim: Aim, stored: Sequence[Ladder]) -> list[Ladder]:
        """For what has no stored ladder: the other models, and the plain threshold."""
        if not (own := self.responses.get(start.name)) or not start.gap.known:
            return []
        target = self.targets[audit.target.name]
        answers = own.about(target := target.on(own.answered(target)))
        pricing = Pricing(target, answers.rows["label"].to_numpy(), aim, len(start.target.rows))
        priced = {start.name, *(step.model for ladder in stored for step in ladder.steps)}
        steps = [
            pricing.step(_predictions(self.responses[model.name], target)).changed(
                model=model.name, objections=self.objections(start, model)
            )
            for model in audit.models
            if model.name in self.responses.keys() - priced and not (model.collapsed or model.measured.guesses_group)
        ]
        ladders = [pricing.ladder("retrain", steps)] if steps else []
        # One for misses flags more, so it must first be tried on harmless sentences, which takes the model.
        is_wanted = aim == "false-alarms" and all(ladder.fix != "threshold" for ladder in stored)
        if is_wanted and has_threshold(answers.outputs, target):
            ladders.append(Thresholding(target, answers, "false-alarms").ladder(pricing))
        return ladders


def _predictions(responses: Responses, target: Target) -> np.ndarray:
    labels = responses.about(target.on(responses.answered(target))).rows["label"]
    return np.asarray(labels.reindex(target.rows.index, fill_value=NO_ANSWER))


def bill(audit: Audit, old: str, new: str) -> Bill:
    """For the error of the gap that leads, else the one that the old model is worst at."""
    start, advice = audit.model(old), audit.recommendation
    error = ERROR_OF.get(audit.gap_kind) or start.rates.worst_error
    advised = advice.threshold if advice and advice.start is start and advice.aim == error else None
    return Bill.of(audit.comparison(old, new), start.answers, error, advised)
