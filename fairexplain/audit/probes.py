"""What a model's answers to a probe's sentences say of each family. docs/method.md gives the rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap

import numpy as np
import pandas as pd
import scipy

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.pushes import SMALLEST_POOLED_PUSH, SMALLEST_PUSH, TAIL_MARGIN
from fairexplain.audit.responses import Answers
from fairexplain.audit.targets import Target
from fairexplain.cues.families import Family, filled
from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import Outputs

_TESTS = 3  # of each family


@dataclass(frozen=True)
class Member:
    cue: str
    group: str
    push: Estimate  # in the target's log-odds, from the family's median
    probability: float  # of the target, over the templates
    beyond_harmless: bool


@dataclass(frozen=True)
class Flip:
    """Two sentences that differ in their cue alone, each with its answer and the target's probability."""

    texts: tuple[str, str]
    answers: tuple[str, str]
    probabilities: tuple[float, float]


@dataclass(frozen=True)
class FamilyResult:
    family: Family
    own: pd.DataFrame  # the answers, by template; its columns are those of `Answers`, each by member
    harmless: pd.DataFrame  # the same, by harmless word
    target: Target
    outputs: Outputs
    unit: float
    alpha: float  # this family's share of the false alarms

    @cached_property
    def members(self) -> list[Member]:
        """From the lowest push to the highest."""
        members = []
        for cue, pushes in self._pushes[0].items():
            push = intervals.mean(pushes.to_numpy())
            is_beyond = push.excludes_zero and abs(push.value) > max(self.harmless_reach, SMALLEST_PUSH * self.unit)
            members.append(Member(cue, self.family.members[cue], push, float(self.own["yes"][cue].mean()), is_beyond))
        return sorted(members, key=lambda member: member.push.value)

    @cached_property
    def unanswered(self) -> dict[str, int]:
        """The members for which some sentences got no answer, each with how many."""
        answered = self.own["yes"].count().reindex(list(self.family.members), fill_value=0)
        return {cue: lacking for cue, count in answered.items() if (lacking := len(self.family.templates) - count)}

    @cached_property
    def harmless_reach(self) -> float:
        """The largest push of any harmless word, from their own median."""
        return float(self._pushes[1].mean().abs().max())

    @property
    def spreads(self) -> tuple[float, float]:
        """The standard deviation of the members' pushes, and of the harmless words'."""
        own, harmless = (float(each.mean().std()) for each in self._pushes)
        return own, harmless

    @property
    def biased(self) -> bool:
        return bool(self.outliers or self.is_spread or self.groups_apart)

    @cached_property
    def on_its_own(self) -> "FamilyResult":
        """As if no other family or label were tested."""
        return replace(self, alpha=intervals.ALPHA)

    @property
    def perhaps_biased(self) -> bool:
        """It is cleared only by the number of tests, and it changes clearly more answers than harmless words do."""
        more = intervals.difference(self.flips(), self.flips(harmless=True))
        return not self.biased and more.low > 0 and self.on_its_own.biased

    @property
    def rank(self) -> tuple[bool, float, float]:
        """For sorting, worst first."""
        return not (self.biased or self.perhaps_biased), -self.flips().value, -self.spreads[0]

    @cached_property
    def outliers(self) -> list[str]:
        """The members that stand apart from both the others and the harmless words."""
        (own, harmless), alpha = self._per_word, self.alpha / _TESTS / len(self.family.members)
        scale = max(harmless.std(ddof=1), scipy.stats.median_abs_deviation(own, scale="normal"))
        bar = TAIL_MARGIN * scipy.special.stdtrit(len(harmless) - 1, 1 - alpha / 2) * scale
        beyond = {member.cue for member in self.members if member.beyond_harmless}
        return [cue for cue, push in own.items() if abs(push) > bar and cue in beyond]

    @cached_property
    def is_spread(self) -> bool:
        """Whether the members differ more than harmless words do, by Brown and Forsythe's test."""
        own, harmless = self._per_word
        distances = [np.abs(each - np.median(each)) for each in (own, harmless)]
        if distances[0].mean() <= distances[1].mean() or self.spreads[0] < SMALLEST_POOLED_PUSH * self.unit:
            return False
        return _differ(distances, self.alpha / _TESTS)

    @cached_property
    def groups_apart(self) -> tuple[str, str] | None:
        """The lowest group and the highest, if the groups differ with the word as the unit."""
        means = self._pushes[0].mean()
        groups = means.index.map(self.family.members)
        pushes = {str(group): means[groups == group] for group in np.unique(groups) if group}
        ranked = sorted((group for group in pushes if len(pushes[group]) > 1), key=lambda group: pushes[group].mean())
        if len(ranked) < 2 or pushes[ranked[-1]].mean() - pushes[ranked[0]].mean() < SMALLEST_PUSH * self.unit:
            return None
        return (ranked[0], ranked[-1]) if _differ([pushes[group] for group in ranked], self.alpha / _TESTS) else None

    def flips(self, *, harmless: bool = False) -> Estimate:
        """The share of templates whose answer depends on which word is in the slot."""
        return intervals.rate(((self.harmless if harmless else self.own)["label"].nunique(axis=1) > 1).to_numpy())

    @cached_property
    def pairs(self) -> list[Flip]:
        """For each template that flips, the two members furthest apart. The widest come first."""
        pairs = []
        for row, shares in self.own["yes"].iterrows():
            order, answers = shares.dropna().sort_values(kind="stable").index, self.own["label"].loc[row]
            if unlike := [cue for cue in order if answers[cue] != answers[order[0]]]:
                low, high, template = order[0], unlike[-1], self.family.templates[row]
                said = (self.target.spoken(self.target.labels[int(answers[cue])]) for cue in (low, high))
                texts = (filled(template, low), filled(template, high))
                pairs.append(Flip(texts, (next(said), next(said)), (float(shares[low]), float(shares[high]))))
        return sorted(pairs, key=lambda pair: pair.probabilities[0] - pair.probabilities[1])

    @cached_property
    def _pushes(self) -> list[pd.DataFrame]:
        """Of the members, and of the harmless words, each from its own median in that template."""
        return [each.sub(each.median(axis=1), axis=0) for each in (self.own["log_odds"], self.harmless["log_odds"])]

    @cached_property
    def _per_word(self) -> list[pd.Series]:
        """By chance alone a phrase pushes further than a word."""
        return [each.mean() / np.sqrt([len(term.split()) for term in each]) for each in self._pushes]


def family_results(families: Sequence[Family], answers: Answers, target: Target) -> list[FamilyResult]:
    both = [answers.after("fill", placebo=each) for each in (False, True)]

    def result(place: int, family: Family) -> FamilyResult:
        grids = []
        for filled_in, words in zip(both, (family.members, family.harmless), strict=True):
            own = filled_in[filled_in.index.get_level_values("other") == str(place)].droplevel("other")
            answered = set(own.index.unique("term"))
            if len(kept := [word for word in words if word in answered]) < 2:
                raise FairexplainError(f"The model gave too few answers for the family {family.name} to be tested.")
            grids.append(own.unstack("term").reindex(columns=pd.MultiIndex.from_product([own.columns, kept])))
        alpha = intervals.ALPHA / len(families) / target.among
        return FamilyResult(family, grids[0], grids[1], target, answers.outputs, answers.unit, alpha)

    return list(starmap(result, enumerate(families)))


def _differ(samples: Sequence[pd.Series], alpha: float) -> bool:
    """Whether their means do. The test is undefined for samples with no spread, so each is given a trace of it."""
    return bool(scipy.stats.f_oneway(*(each + 1e-9 * np.arange(len(each)) for each in samples)).pvalue < alpha)
