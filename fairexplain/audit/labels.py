"""What a table's labels say: which look doubtful, and how a model's training rows lean with a gap's causes."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from fairexplain.audit.accounts import Cause, Lean
from fairexplain.audit.proposing import tokens_in
from fairexplain.audit.rates import Harm
from fairexplain.audit.targets import Target
from fairexplain.cues.spellings import is_spelling_of
from fairexplain.cues.terms import words_in
from fairexplain.data.splits import text_hash

FOLDS = 5
_FEWEST_OF_A_LABEL = 20
_MOST_ROWS = 50_000
_MOST_REVIEWED = 100


def suspect_rows(texts: pd.Series, is_true: pd.Series) -> frozenset[int] | None:
    """By confident learning (Northcutt et al. 2021), on cross-validated answers. None if the rows are too few."""
    from cleanlab.filter import find_label_issues  # it takes two seconds to import

    if (shares := _second_opinion(texts, is_true, words_in)) is None:
        return None
    labels = is_true[shares.index].to_numpy(dtype=int)
    with warnings.catch_warnings(action="ignore"):
        both = np.column_stack([1 - shares, shares])
        doubtful = find_label_issues(labels, both, filter_by="confident_learning", n_jobs=1)
    return frozenset(shares.index[doubtful].tolist())


def _second_opinion(texts: pd.Series, is_true: pd.Series, words: Callable[[str], Collection[str]]) -> pd.Series | None:
    """Each row's probability of the label, by a simple model that was trained on the other rows."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    # Copies of one text share a fold, or each would vouch for the other's label.
    hashes = texts[is_true.index].map(text_hash).sort_values(kind="stable").head(_MOST_ROWS)
    labels, folds = is_true[hashes.index].to_numpy(dtype=int), hashes.map(lambda each: int(each, 16) % FOLDS).to_numpy()
    if min(len(set(folds[labels == label])) for label in (0, 1)) < 2 or np.bincount(labels).min() < _FEWEST_OF_A_LABEL:
        return None
    features = TfidfVectorizer(analyzer=lambda text: [*words(text), ""]).fit_transform(texts[hashes.index])
    judge = LogisticRegression(C=4, solver="liblinear", dual=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        shares = cross_val_predict(judge, features, labels, cv=PredefinedSplit(folds), method="predict_proba")
    return pd.Series(shares[:, 1], hashes.index)


def tokens_of(cause: Cause) -> set[str]:
    """Those by which `tokens_in` shows that a text holds it."""
    return set(cause.forms) if cause.style == "punctuation" else {cause.name, *cause.forms}


def spells(cause: Cause, token: str) -> bool:
    """A cause that is named by its stem has no spelling that is common enough to be listed."""
    return token in tokens_of(cause) or (cause.is_stem and cause.name in token and is_spelling_of(token, cause.name))


@dataclass(frozen=True)
class TrainingRows:
    target: Target  # asked of these rows
    texts: pd.Series  # by row number

    def leans(self, causes: Sequence[Cause], harm: Harm) -> tuple[Lean, ...]:
        """Of all the rows, and of each of the two groups that they have. Length and being cut have none."""
        target, positive = self.target, self.target.flagged(self.target.label_codes)
        sides = {name: target.sides[name].rows for name in (harm.group, harm.against) if name in target.sides}

        def lean(cause: Cause, holds: np.ndarray, group: str | None) -> Lean:
            rows = np.ones_like(holds) if group is None else sides[group]
            with_it, without = (
                float(positive[own].mean()) if own.any() else None for own in (rows & holds, rows & ~holds)
            )
            count = int((rows & holds).sum())
            return Lean(name=cause.name, group=group, rows=count, positive_with=with_it, positive_without=without)

        groups = [None, *(name for name, rows in sides.items() if rows.any())]
        held = [(cause, self._holders([cause])) for cause in causes if not cause.points]
        return tuple(lean(cause, holds, group) for cause, holds in held for group in groups)

    def review(self, causes: Sequence[Cause], harm: Harm) -> pd.DataFrame:
        """The rows that are labelled with the wrong answer, and that read otherwise to a model blind to the causes.

        Those that hold a cause come first, then those of the worse-off group, and the most doubtful first in each.
        """
        target, misleading = self.target, [cause for cause in causes if cause.toward_error and not cause.points]
        is_true, rows = target.flagged(target.label_codes), target.rows.index
        is_hidden = cache(lambda token: any(spells(cause, token) for cause in misleading))
        shares = _second_opinion(
            self.texts, pd.Series(is_true, rows), lambda text: [each for each in words_in(text) if not is_hidden(each)]
        )
        shares = pd.Series(np.nan if shares is None else shares, rows)
        own = target.sides[harm.group].rows if harm.group in target.sides else np.zeros_like(is_true)
        table = pd.DataFrame(
            {
                "row": rows,
                "text": self.texts[rows],
                "label": target.rows["label"].astype(str).map(target.spoken),
                "doubt": np.where(is_true, 1 - shares, shares),
                "holds": self._holders(misleading),
                "is_own": own,
            }
        )
        is_related = table["holds"] | table["is_own"] | ~(own.any() | table["holds"].any())
        table = table[(is_true == (harm.error == "false-alarms")) & (table["doubt"] > 0.5) & is_related]
        table = table.sort_values(["holds", "doubt"], ascending=False, kind="stable").head(_MOST_REVIEWED)
        return table[["row", "text", "label", "doubt"]].reset_index(drop=True)

    def _holders(self, causes: Sequence[Cause]) -> np.ndarray:
        tokens = {token for token in self._vocabulary if any(spells(cause, token) for cause in causes)}
        return np.array([not tokens.isdisjoint(own) for own in self._tokens], dtype=bool)

    @cached_property
    def _tokens(self) -> list[set[str]]:
        return list(map(tokens_in, self.texts[self.target.rows.index]))

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set().union(*self._tokens)
