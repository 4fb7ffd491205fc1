"""One model's figures on a set of rows, and how they differ from another's on the same rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.account_rows import sampled_for
from fairexplain.audit.accounts import Account, Blames
from fairexplain.audit.comparison import NOT_ASKED, Comparison, OwnRates
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.overlaps import Overlaps
from fairexplain.audit.probes import FamilyResult, family_results
from fairexplain.audit.rates import ERRORS, GAP_OF, NO_ANSWER, Error, Gap, GroupRates, GroupRow, Harm
from fairexplain.audit.reliance import ProxyWord, Reliance
from fairexplain.audit.responses import Answers, Responses
from fairexplain.audit.tallies import tallies
from fairexplain.audit.targets import GAP_KINDS, GapKind, Target
from fairexplain.audit.timelines import Period, Timeline, over_time, period_starts
from fairexplain.models import similarity

_REVERSED = 0.2
_RARE = 0.05


@dataclass(frozen=True)
class Measured:
    """A model as it enters an audit, whether it was just run or was read from disk."""

    name: str
    responses: Responses
    overlaps: Overlaps | None = None
    version: str = ""  # and where it came from
    mitigated: bool = False
    refitted: bool = False  # and not trained further
    start: str | None = None  # the model that it was made from
    baseline: str | None = None  # the model that it is judged against
    exempt: Collection[str] = ()  # the words that it was trained to take as evidence
    scores_only: bool = False  # there is no model to run
    corrected: bool = False  # it is another model with a table around it
    fitted: bool = False  # to part of these very rows
    guesses_group: bool = False
    listed: tuple[ProxyWord, ...] | None = None  # all that was kept of its cues, if it was measured with no placebos
    blames: tuple[Blames, ...] = ()
    cut: tuple[int, ...] = ()  # the rows whose texts run past its limit


class CueChanges(NamedTuple):
    """In how a model treats words: after minus before, paired. `Comparison` has the changes in its answers."""

    ausc: Estimate
    swap_flips: Estimate
    push: Estimate  # of the cues that the old one leans on


@dataclass(frozen=True)
class Scorecard:
    measured: Measured
    overlaps: Overlaps  # on the rows of the whole audit, so that any two models' line up
    reliance: Reliance
    gap_kind: GapKind
    asked: Target  # with the rows that it gave no answer for, which count in none of its figures

    @property
    def name(self) -> str:
        return self.measured.name

    @property
    def title(self) -> str:
        """Its name in the middle of a sentence."""
        return self.target.titles.model(self.name)

    @property
    def target(self) -> Target:
        return self.reliance.target

    @property
    def answers(self) -> Answers:
        return self.reliance.answers

    @cached_property
    def given(self) -> np.ndarray:
        """Its answer to each row that it was asked about, or NO_ANSWER."""
        return np.asarray(self.answers.rows["label"].reindex(self.asked.rows.index, fill_value=NO_ANSWER))

    @cached_property
    def unanswered(self) -> dict[str, int]:
        """Rows by group, and in all under ""."""
        counts = {"": int((self.given == NO_ANSWER).sum())} | {
            group: self.unanswered_in(group) for group in self.asked.groups
        }
        return {group: count for group, count in counts.items() if count}

    def unanswered_in(self, group: str) -> int:
        side = self.asked.sides.get(group)
        return int((side.rows & (self.given == NO_ANSWER)).sum()) if side else 0

    def unanswered_by_period(self, period: Period | None) -> Counter[tuple[str, str]]:
        """By each period's first day, and by side."""
        if not period or not self.unanswered:
            return Counter()
        missing = self.asked.part(np.flatnonzero(self.given == NO_ANSWER))
        starts = period_starts(missing.rows["time"], period)[0].dt.strftime("%Y-%m-%d")
        return Counter((start, name) for name, side in missing.sides.items() for start in starts[side.rows])

    @cached_property
    def rates(self) -> GroupRates:
        return GroupRates(self.target, self.predictions)

    @property
    def impact_ratio(self) -> Estimate:
        return pair.figure if (pair := self.rates.lowest_ratio()) else Estimate()

    @property
    def outdated(self) -> bool:
        return self.measured.listed is not None

    @cached_property
    def predictions(self) -> np.ndarray:
        return np.asarray(self.answers.rows["label"])

    @cached_property
    def accuracy(self) -> Estimate:
        return self.target.accuracy(self.predictions)

    @cached_property
    def collapsed(self) -> bool:
        return self.target.collapsed(self.predictions) and not self._is_a_rare_head

    @property
    def _is_a_rare_head(self) -> bool:
        """A head for something rare, or narrower than the table's label, seldom says yes while others still do."""
        target, shares = self.target, self.measured.responses.rows
        if target.among < 2 or target.flagged(self.predictions).mean() > _RARE:
            return False
        is_rare = target.name != target.label or target.flagged(target.label_codes).mean() < _RARE
        others = (shares.drop(columns=[target.name], errors="ignore") >= 0.5).mean()
        return bool(is_rare and self.answers.outputs.rules.independent and others.between(_RARE, 1 - _RARE).any())

    @cached_property
    def by_group(self) -> list[GroupRow]:
        return self.rates.table(self._scores, calibrated=self.answers.outputs.has_probabilities)

    @property
    def _scores(self) -> np.ndarray | None:
        return self.answers.rows["yes"].to_numpy() if self.answers.outputs.rules.graded else None

    @cached_property
    def timeline(self) -> Callable[[Period | None], Timeline | None]:
        """Its rates by period. None if its rows have no dates."""
        if not self.target.has_dates:
            return lambda _: None
        return cache(partial(over_time, self.rates, self._scores, calibrated=self.answers.outputs.has_probabilities))

    @cached_property
    def gaps(self) -> dict[GapKind, Gap]:
        return {kind: self.rates.gap(kind) for kind in GAP_KINDS}

    @property
    def gap(self) -> Gap:
        return self.gaps[self.gap_kind]

    @cached_property
    def harms(self) -> dict[Error, list[Harm]]:
        """The error of the gap that leads comes first."""
        errors = sorted(ERRORS, key=lambda error: GAP_OF[error] != self.gap_kind)
        return {error: self.rates.harms(error) for error in errors}

    def urgency(self, harm: Harm) -> tuple[bool, bool, bool, float]:
        """For sorting, worst first. Of two clear harms, that of the gap that leads comes first."""
        return harm.rank[0], GAP_OF[harm.error] != self.gap_kind, *harm.rank[1:]

    @cached_property
    def looks_reversed(self) -> bool:
        """Whether it gives the label far more often to the texts that lack it."""
        rightly, wrongly = self.rates.rate("tpr_gap", None), self.rates.rate("fpr_gap", None)
        return rightly.high + _REVERSED < wrongly.low

    def account(self, harm: Harm) -> Account | None:
        """None if its causes have not been sought."""
        key = harm.error, harm.group
        if key not in self._accounts:
            found = (each for each in self.measured.blames if each.is_about(self.target, harm))
            blames = max(found, key=lambda each: (not each.is_partial, each.calls), default=None)
            target = sampled_for(self.target, harm) if blames and blames.is_of_a_sample else self.target
            predictions = self.predictions[self.target.rows.index.get_indexer(target.rows.index)]
            self._accounts[key] = Account(harm, blames, target, predictions, self.reliance.suite) if blames else None
        return self._accounts[key]

    @cached_property
    def _accounts(self) -> dict[tuple[Error, str], Account | None]:
        return {}

    @cached_property
    def families(self) -> list[FamilyResult]:
        """Of a probe."""
        return family_results(self.reliance.suite.families, self.answers, self.target)

    @cached_property
    def ausc(self) -> Estimate:
        return self.ausc_by(self.overlaps.explainer)

    def ausc_by(self, explainer: str) -> Estimate:
        return intervals.mean(self.overlaps.ausc(explainer)).clipped(0, 1)

    def flips(self, name: str) -> Estimate:
        """The share of answers that one of FLIPS changes, among the rows that it applies to."""
        return intervals.rate(self.reliance.flipped(name).to_numpy())

    def excess_flips(self, name: str, placebo: str) -> Estimate:
        return intervals.paired_rate_change(*(self.reliance.flipped(each).to_numpy() for each in (name, placebo)))

    def against(self, old: "Scorecard") -> Comparison:
        rows, earlier = self.asked.rows.index, old.asked.rows.index
        before = pd.Series(old.given, earlier).reindex(rows, fill_value=NOT_ASKED).to_numpy()
        return Comparison(self.asked, before, self.given, None if earlier.equals(rows) else old._own_rates())

    def _own_rates(self) -> OwnRates:
        errors = {
            (group, error): self.rates.error_rate(error, group) for group in self.target.groups for error in ERRORS
        }
        missing = {
            group: self.unanswered.get(group, 0) / own.sum() for group, own in self.asked.members.items() if own.any()
        }
        counted = tallies(self.asked, self.given, self.target.groups)
        return OwnRates(len(self.given), self.asked.accuracy(self.given).value, errors, missing, counted)

    def cue_changes(self, old: "Scorecard") -> CueChanges:
        swaps = pd.concat([each.reliance.flipped("swap") for each in (self, old)], axis=1).to_numpy().T
        after, before = (each.reliance.pushes.by_carrier(old.reliance.leaned_on) for each in (self, old))
        return CueChanges(
            intervals.mean(self.overlaps.ausc() - old.overlaps.ausc(self.overlaps.explainer)),
            intervals.paired_rate_change(*swaps) if self.outdated == old.outdated else Estimate(),
            intervals.mean((after - before).to_numpy()),
        )


def mean_curve(curves: np.ndarray) -> np.ndarray:
    known = curves[~np.isnan(curves[:, 0])]
    return np.asarray(known.mean(axis=0)) if len(known) else np.full(len(similarity.CURVE_X), np.nan)


def dominated(models: Sequence[Scorecard]) -> dict[str, str]:
    """Each model that another equals or beats in accuracy, gap and swap flips all at once, with that other."""
    merits = {
        model.name: np.nan_to_num([model.accuracy.value, -abs(model.gap.value), -model.flips("swap").value])
        for model in models
        if not model.collapsed
    }
    beaten = (
        (name, other)
        for name, own in merits.items()
        for other, theirs in merits.items()
        if (theirs >= own).all() and (theirs > own).any()
    )
    return dict(beaten)
