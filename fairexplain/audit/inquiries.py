"""Which gap is to be accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairexplain.audit.rates import Error, Harm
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

    def among(self, cards: Sequence[Scorecard]) -> Asked:
        """`cards` are one model's, a target each."""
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
        return min(asked, key=lambda each: each[0].urgency(each[1]))

    def only(self, cards: Sequence[Scorecard]) -> list[Asked]:
        return [self.among(cards)]


def clear_harms(cards: Sequence[Scorecard]) -> list[Asked]:
    """The worst of each error on each target: those that verdicts name."""
    return [
        (card, harms[0])
        for card in cards
        if not card.collapsed
        for harms in card.harms.values()
        if harms and harms[0].clear
    ]
