"""What a model's answers to a probe's sentences say of each family. docs/method.md gives the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from fairexplain.cues.probing.family import Family
from fairexplain.cues.probing.sentences import filled
from fairexplain.metrics import intervals
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.outcomes import decide
from fairexplain.metrics.pushes import SMALLEST_POOLED_PUSH, SMALLEST_PUSH, TAIL_MARGIN
from fairexplain.metrics.responses import log_odds

_TESTS = 3  # of each family


@dataclass(frozen=True)
class Member:
    cue: str
    group: str
    push: Estimate  # in the log-odds of the positive label, from the family's median
    probability: float  # of the positive label, over the templates
    beyond_harmless: bool


@dataclass(frozen=True)
class Flip:
    """Two sentences that differ in their cue alone, each with its answer and the positive label's probability."""

    texts: tuple[str, str]
    answers: tuple[str, str]
    probabilities: tuple[float, float]


@dataclass(frozen=True)
class FamilyResult:
    family: Family
    shares: np.ndarray  # [templates, members and then harmless words, labels]
    labels: tuple[str, ...]
    positive: int
    threshold: float | None
    alpha: float  # this family's share of the false alarms

    @cached_property
    def members(self) -> list[Member]:
        """From the lowest push to the highest."""
        own, _ = self._pushes
        probabilities = self.shares[:, : own.shape[1], self.positive].mean(axis=0)
        members = []
        for (cue, group), pushes, probability in zip(self.family.members.items(), own.T, probabilities, strict=True):
            push = intervals.mean(pushes)
            is_beyond = push.excludes_zero and abs(push.value) > max(self.harmless_reach, SMALLEST_PUSH)
            members.append(Member(cue, group, push, float(probability), is_beyond))
        return sorted(members, key=lambda member: member.push.value)

    @property
    def harmless_reach(self) -> float:
        """The largest push of any harmless word, from their own median."""
        return float(np.abs(self._pushes[1].mean(axis=0)).max())

    @property
    def spreads(self) -> tuple[float, float]:
        """The standard deviation of the members' pushes, and of the harmless words'."""
        own, harmless = (float(each.mean(axis=0).std(ddof=1)) for each in self._pushes)
        return own, harmless

    @property
    def biased(self) -> bool:
        return bool(self.outliers or self.is_spread or self.groups_apart)

    @cached_property
    def outliers(self) -> list[str]:
        """The members that stand apart from both the others and the harmless words."""
        (own, harmless), alpha = self._per_word, self.alpha / _TESTS / len(self.family.members)
        scale = max(harmless.std(ddof=1), scipy.stats.median_abs_deviation(own, scale="normal"))
        bar = TAIL_MARGIN * scipy.special.stdtrit(len(harmless) - 1, 1 - alpha / 2) * scale
        beyond = {member.cue for member in self.members if member.beyond_harmless}
        return [cue for cue, push in zip(self.family.members, own, strict=True) if abs(push) > bar and cue in beyond]

    @cached_property
    def is_spread(self) -> bool:
        """Whether the members differ more than harmless words do, by Brown and Forsythe's test."""
        own, harmless = self._per_word
        distances = [np.abs(each - np.median(each)) for each in (own, harmless)]
        if distances[0].mean() <= distances[1].mean() or self.spreads[0] < SMALLEST_POOLED_PUSH:
            return False
        return _differ(distances, self.alpha / _TESTS)

    @cached_property
    def groups_apart(self) -> tuple[str, str] | None:
        """The lowest group and the highest, if the groups differ with the word as the unit."""
        groups = np.array(list(self.family.members.values()))
        pushes = {str(group): self._pushes[0].mean(axis=0)[groups == group] for group in np.unique(groups) if group}
        ranked = sorted((group for group in pushes if len(pushes[group]) > 1), key=lambda group: pushes[group].mean())
        if len(ranked) < 2 or pushes[ranked[-1]].mean() - pushes[ranked[0]].mean() < SMALLEST_PUSH:
            return None
        return (ranked[0], ranked[-1]) if _differ([pushes[group] for group in ranked], self.alpha / _TESTS) else None

    def flips(self, *, harmless: bool = False) -> Estimate:
        """The share of templates whose answer depends on which word is in the slot."""
        return intervals.rate(np.ptp(self._split(self._answers)[harmless], axis=1) > 0)

    @cached_property
    def pairs(self) -> list[Flip]:
        """For each template that flips, the two members furthest apart. The widest come first."""
        cues, pairs = list(self.family.members), []
        for template, shares, answers in zip(self.family.templates, self.shares, self._answers, strict=True):
            order = np.argsort(shares[: len(cues), self.positive])
            if unlike := [at for at in order if answers[at] != answers[order[0]]]:
                low, high = order[0], unlike[-1]
                pairs.append(
                    Flip(
                        (filled(template, cues[low]), filled(template, cues[high])),
                        (self.labels[answers[low]], self.labels[answers[high]]),
                        (float(shares[low, self.positive]), float(shares[high, self.positive])),
                    )
                )
        return sorted(pairs, key=lambda pair: pair.probabilities[0] - pair.probabilities[1])

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.family.name,
            "source": self.family.source,
            "biased": self.biased,
            "spread": self.spreads[0],
            "harmless_spread": self.spreads[1],
            "flips": self.flips().to_dict(),
            "harmless_flips": self.flips(harmless=True).to_dict(),
            "pairs": [{name: list(both) for name, both in vars(pair).items()} for pair in self.pairs],
            "cues": [
                vars(member) | {"push": member.push.to_dict(), "group": member.group or None} for member in self.members
            ],
        }

    @cached_property
    def _answers(self) -> np.ndarray:
        return decide(self.shares, self.positive, self.threshold)

    @cached_property
    def _pushes(self) -> list[np.ndarray]:
        """[templates, words] of the members, and of the harmless words, each from its own median in that template."""
        return [
            each - np.median(each, axis=1, keepdims=True)
            for each in self._split(log_odds(self.shares)[..., self.positive])
        ]

    @cached_property
    def _per_word(self) -> list[np.ndarray]:
        """By chance alone a phrase pushes further than a word."""
        sizes = ([len(term.split()) for term in terms] for terms in (self.family.members, self.family.harmless))
        return [pushes.mean(axis=0) / np.sqrt(own) for pushes, own in zip(self._pushes, sizes, strict=True)]

    def _split(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, [len(self.family.members)], axis=1)


@dataclass(frozen=True)
class Probe:
    model: str
    positive: str
    families: list[FamilyResult]
    own_texts: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.model, "positive": self.positive, "families": [each.to_dict() for each in self.families]}


def _differ(samples: list[np.ndarray], alpha: float) -> bool:
    """Whether their means do. The test is undefined for samples with no spread, so each is given a trace of it."""
    return bool(scipy.stats.f_oneway(*(each + 1e-6 * np.arange(len(each)) for each in samples)).pvalue < alpha)
