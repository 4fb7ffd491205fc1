"""One gap of one model, with all that is known of why it is there."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from fairexplain.cues.terms import words_in
from fairexplain.data.words import is_term
from fairexplain.metrics import intervals
from fairexplain.metrics.accounts import Account, shares_of
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.harms import Harm, side_rows, wrong
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.scorecards import Scorecard

_COMMON_LISTED, _FEWEST_COMMON = 20, 3


class CommonWord(NamedTuple):
    word: str
    in_wrong: float  # the share of the group's wrong texts that hold it
    in_right: float


@dataclass(frozen=True)
class Why:
    audit: Audit
    model: Scorecard
    harm: Harm
    suspects: Collection[int] | None = None  # the rows whose labels look doubtful; None if none were sought
    marked: Collection[int] = ()  # the rows whose labels the user has marked as wrong

    @property
    def account(self) -> Account | None:
        return self.model.account(self.harm)

    @cached_property
    def sides(self) -> list[pd.Index]:
        return side_rows(self.model.target, self.harm)

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The wrong texts of both sides, by row: the group's first, and the surest first within each."""
        target, (own, other) = self.model.target, self.sides
        rows = target.rows.index[wrong(target, self.model.predictions, self.harm.error)].intersection(own.union(other))
        table = pd.DataFrame({"is_own": rows.isin(own), "probability": self.model.answers.rows["yes"][rows]}, rows)
        table = table.sort_values(["is_own", "probability"], ascending=[False, self.harm.error == "misses"])
        blames, texts = self.account.blames.texts if self.account else {}, self.audit.texts
        return table.assign(
            group=table["is_own"].map({True: self.harm.group, False: self.harm.against}),
            label=target.rows["label"][table.index].astype(str),
            text=[None if texts is None else texts.get(row) for row in table.index],
            blame=[
                shares_of(blames[row]) if row in blames else None for row in table.index
            ],  # None where it was not examined
            suspect=None if self.suspects is None else table.index.isin(self.suspects),
            marked=table.index.isin(self.marked),
        ).drop(columns="is_own")

    @property
    def gap_without_marked(self) -> Estimate | None:
        """None if no row of either side is marked."""
        kept = [side.difference(self.marked) for side in self.sides]
        if sum(map(len, kept)) == sum(map(len, self.sides)):
            return None
        target, rows = self.model.target, self.model.target.rows.index
        return intervals.difference(*(target.rate(rows.isin(self.errors.index), rows.isin(side)) for side in kept))

    @cached_property
    def common_words(self) -> list[CommonWord]:
        """Where the model can't be asked: the words that most set the group's wrong texts apart from its right ones."""
        if self.account or (texts := self.audit.texts) is None:
            return []
        own = self.sides[0].intersection(texts.index)
        both = own.intersection(self.errors.index), own.difference(self.errors.index)
        in_wrong, in_right = (Counter(word for text in texts[rows] for word in words_in(text)) for rows in both)
        found = [
            CommonWord(word, count / len(both[0]), in_right[word] / max(len(both[1]), 1))
            for word, count in in_wrong.items()
            if count >= _FEWEST_COMMON and is_term(word) and self.audit.language.is_content(word)
        ]
        more_common = (each for each in found if each.in_wrong > each.in_right)
        return sorted(more_common, key=lambda each: (each.in_right - each.in_wrong, each.word))[:_COMMON_LISTED]
