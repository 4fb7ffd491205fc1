"""Which gap is to be accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairexplain.audit.rates import ERRORS, Error, Harm
from fairexplain.audit.scorecards import Scorecard
from fairexplain.data.labelling import Labelling
from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError

Asked = tuple[Scorecard, Harm]


@dataclass(frozen=True)
class Inquiry:
    """Whatever it leaves open is taken to be the worst."""

    target: str | None = None
    error: Error | None = None
    group: str | None = None

    @property
    def most_gaps(self) -> int:
        return 1 if self.error else len(ERRORS)

    def among(self, cards: Sequence[Scorecard]) -> Asked:
        """The worst. `cards` are one model's, a target each."""
        return self._ranked(cards)[0]

    def opening(self, cards: Sequence[Scorecard]) -> Asked:
        """The worst, unless it has no answer and the worst of the other error has one."""
        gaps = self.gaps(cards)
        return next((each for each in gaps if _is_answered(*each)), gaps[0])

    def gaps(self, cards: Sequence[Scorecard]) -> list[Asked]:
        """Those to account for: the worst and, once that turns out to have no answer, the other error's clear one."""
        (card, worst), *others = self._ranked(cards)
        if not card.account(worst) or _is_answered(card, worst):
            return [(card, worst)]
        rivals = [(card, harm) for own, harm in others if own is card and harm.error != worst.error and harm.clear]
        return [(card, worst), *rivals[:1]]

    def _ranked(self, cards: Sequence[Scorecard]) -> list[Asked]:
        if not cards[0].target.has_labels:
            raise FairexplainError("These rows have no labels, so no answer is known to be wrong. Label a sample.")
        labelling = Labelling(labels=(), targets={card.target.name: card.target.label for card in cards})
        target = self.target and labelling.named(self.target)
        asked = [
            (card, harm)
            for card in cards
            for error, harms in card.harms.items()
            for harm in harms
            if target in (None, card.target.name) and self.error in (None, error)
        ]
        groups = list(dict.fromkeys(harm.group for _, harm in asked))
        if self.group is not None:
            asked = [(card, harm) for card, harm in asked if matching(self.group, [harm.group])]
        if not asked:
            whose = f" for {self.group!r}" if self.group else ""
            known = f" It can be for: {', '.join(groups)}." if groups else " It needs two groups with such rows."
            raise FairexplainError(f"No gap can be estimated{whose}.{known}")
        return sorted(asked, key=lambda each: each[0].urgency(each[1]))


def _is_answered(card: Scorecard, harm: Harm) -> bool:
    return bool((account := card.account(harm)) and account.named)


def clear_harms(cards: Sequence[Scorecard]) -> list[Asked]:
    """The worst of each error on each target: those that verdicts name."""
    return [
        (card, harms[0])
        for card in cards
        if not card.collapsed
        for harms in card.harms.values()
        if harms and harms[0].clear
    ]
