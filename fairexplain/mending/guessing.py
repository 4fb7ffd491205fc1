"""Guessing a text's group from its words."""

from collections.abc import Sequence

import numpy as np

from fairexplain.metrics.targets import FEW_ROWS, Target
from fairexplain.predictors.corrections import Guess

_MOST_WORDS = 2000  # for each group, so that the file stays small
_C = 0.3


def fit_guesses(held: Sequence[set[str]], target: Target, folds: np.ndarray) -> tuple[dict[str, Guess], np.ndarray]:
    """With [rows, groups]: each row's chances by a model that left its fold out, as a new text's will be."""
    from sklearn.feature_extraction.text import CountVectorizer  # a second to import
    from sklearn.linear_model import LogisticRegression

    counter = CountVectorizer(analyzer=sorted, min_df=2, max_features=2 * _MOST_WORDS, dtype=np.float64)
    present, words = counter.fit_transform(held), counter.get_feature_names_out()
    guesses, chances = {}, []
    for group in target.attributes[0].groups:
        own, other = target.members[group], target.others[group]
        if min(own.sum(), other.sum()) < FEW_ROWS:
            continue

        def fitted(rows: np.ndarray, own: np.ndarray = own) -> LogisticRegression:
            # Each mix of group and label weighs alike, or the label's own words would be taken for the group's.
            cells = (2 * own + target.flagged(target.label_codes))[rows]
            weights = len(cells) / 4 / np.bincount(cells)[cells]
            model = LogisticRegression(C=_C, solver="liblinear", dual=True, random_state=0, max_iter=500)
            return model.fit(present[rows], own[rows], weights)

        chances.append(np.empty(len(held)))
        for fold in np.unique(folds):
            chances[-1][folds == fold] = fitted((own | other) & (folds != fold)).predict_proba(present[folds == fold])[
                :, 1
            ]
        whole = fitted(own | other)
        strongest = np.argsort(-np.abs(whole.coef_[0]), kind="stable")[:_MOST_WORDS]
        weights = {str(words[at]): round(whole.coef_[0, at], 2) for at in strongest}
        guesses[group] = Guess(bias=round(whole.intercept_[0], 2), words=weights)
    return guesses, np.array(chances).reshape(-1, len(held)).T
