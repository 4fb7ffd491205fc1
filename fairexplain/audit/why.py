"""One gap of one model, with all that is known of why it is there."""

import warnings
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.accounts import Account, shares_of
from fairexplain.audit.audits import Audit
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import Harm, side_rows, wrong
from fairexplain.audit.scorecards import Scorecard
from fairexplain.cues.terms import words_in
from fairexplain.data.splits import text_hash
from fairexplain.data.words import is_term

FOLDS = 5
_FEWEST_HOLDERS = 5
_FEWEST_OF_A_LABEL = 20
_MOST_ROWS = 50_000

_COMMON_LISTED, _FEWEST_COMMON = 20, 3


def suspect_rows(texts: pd.Series, is_true: pd.Series) -> frozenset[int] | None:
    """By confident learning (Northcutt et al. 2021), on cross-validated answers. None if the rows are too few."""
    from cleanlab.filter import find_label_issues  # these take two seconds to import
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    # Copies of one text share a fold, or each would vouch for the other's label.
    hashes = texts[is_true.index].map(text_hash).sort_values(kind="stable").head(_MOST_ROWS)
    labels, folds = is_true[hashes.index].to_numpy(dtype=int), hashes.map(lambda each: int(each, 16) % FOLDS).to_numpy()
    if min(len(set(folds[labels == label])) for label in (0, 1)) < 2 or np.bincount(labels).min() < _FEWEST_OF_A_LABEL:
        return None
    features = TfidfVectorizer(analyzer=lambda text: [*words_in(text), ""]).fit_transform(texts[hashes.index])
    judge = LogisticRegression(C=4, solver="liblinear", dual=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        shares = cross_val_predict(judge, features, labels, cv=PredefinedSplit(folds), method="predict_proba")
        doubtful = find_label_issues(labels, shares, filter_by="confident_learning", n_jobs=1)
    return frozenset(hashes.index[doubtful].tolist())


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
        account = self.model.account(self.harm)
        return replace(account, fewest_holders=_FEWEST_HOLDERS) if account and self.audit.is_private else account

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
