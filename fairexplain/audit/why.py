"""One gap of one model, with all that is known of why it is there."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.account_rows import sampled_for
from fairexplain.audit.accounts import FEWEST_HOLDERS, Account, Cause, Lean
from fairexplain.audit.audits import Audit
from fairexplain.audit.inquiries import clear_harms
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.labels import TrainingRows
from fairexplain.audit.rates import Harm, side_rows, wrong
from fairexplain.audit.scorecards import Scorecard
from fairexplain.cues.terms import words_in
from fairexplain.data.words import is_term

_COMMON_LISTED = 20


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
    training: TrainingRows | None = None  # that the model learned from, if their texts are at hand

    @cached_property
    def account(self) -> Account | None:
        account = self.model.account(self.harm)
        return replace(account, is_private=True) if account and self.audit.is_private else account

    @property
    def other_harm(self) -> Harm | None:
        """The worst clear one of the other error."""
        return next((harm for _, harm in clear_harms([self.model]) if harm.error != self.harm.error), None)

    @cached_property
    def leans(self) -> list[Lean]:
        """How the training labels lean with each cause that is named."""
        if self.training:
            return list(self.training.leans(self._named, self.harm))
        kept = self.account.blames.leans if self.account else ()
        return [lean for cause in self._named for lean in kept if lean.name == cause.name]

    @cached_property
    def review(self) -> pd.DataFrame | None:
        """The training rows that are most worth a second look."""
        return self.training.review(self._named, self.harm) if self.training else None

    @property
    def _named(self) -> list[Cause]:
        return [each.cause for each in self.account.named] if self.account else []

    @cached_property
    def confusion(self) -> dict[str, pd.DataFrame]:
        """Of many classes: for each of the two groups, how many rows of each label got each answer."""
        target, labels = self.model.target, list(self.model.target.labels)
        if len(labels) < 3:
            return {}
        cells, count = target.label_codes * len(labels) + self.model.predictions, len(labels) ** 2

        def of(group: str) -> pd.DataFrame:
            rows = target.sides[group].rows & (self.model.predictions >= 0) & (target.label_codes >= 0)
            return pd.DataFrame(np.bincount(cells[rows], minlength=count).reshape(len(labels), -1), labels, labels)

        return {group: of(group) for group in (self.harm.group, self.harm.against)}

    @cached_property
    def sides(self) -> list[pd.Index]:
        return side_rows(self.model.target, self.harm)

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The wrong texts of both sides, by row: the group's first, and the surest first within each."""
        target, (own, other) = self.model.target, self.sides
        rows = target.rows.index[wrong(target, self.model.predictions, self.harm.error)].intersection(own.union(other))
        return self._listed(rows, 1)

    @cached_property
    def saved(self) -> pd.DataFrame:
        """As `errors`, the right texts that turn wrong without the causes."""
        changes = self.account.blames.changes if self.account and self.account.is_edited else {}
        rows = pd.Index([row for row, shares in changes.items() if sum(shares.values()) < 0], dtype=int)
        return self._listed(rows.intersection(self.model.target.rows.index), -1)

    def _listed(self, rows: pd.Index, sign: int) -> pd.DataFrame:
        """A row's `blame` is None if it was not examined."""
        target, account, texts = self.model.target, self.account, self.audit.texts
        table = pd.DataFrame({"is_own": rows.isin(self.sides[0]), "probability": self.model.answers.rows["yes"][rows]})
        table = table.sort_values(["is_own", "probability"], ascending=[False, self.harm.error == "misses"])
        untried = set(
            rows.difference(account.target.rows.index[~account.untried]) if account and account.is_edited else rows
        )
        changes = account.blames.changes if account else {}
        return table.assign(
            group=table["is_own"].map({True: self.harm.group, False: self.harm.against}),
            label=target.rows["label"][table.index].astype(str),
            text=[None if texts is None else texts.get(row) for row in table.index],
            blame=[
                None if row in untried else {name: sign * share for name, share in changes.get(row, {}).items()}
                for row in table.index
            ],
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
        if (self.account and self.account.is_edited) or (texts := self.audit.texts) is None:
            return []
        own = self.sides[0].intersection(texts.index).intersection(sampled_for(self.model.target, self.harm).rows.index)
        both = own.intersection(self.errors.index), own.difference(self.errors.index)
        in_wrong, in_right = (Counter(word for text in texts[rows] for word in words_in(text)) for rows in both)
        found = [
            CommonWord(word, count / len(both[0]), in_right[word] / max(len(both[1]), 1))
            for word, count in in_wrong.items()
            if count >= FEWEST_HOLDERS and is_term(word) and self.audit.language.is_content(word)
        ]
        more_common = (each for each in found if each.in_wrong > each.in_right)
        return sorted(more_common, key=lambda each: (each.in_right - each.in_wrong, each.word))[:_COMMON_LISTED]
