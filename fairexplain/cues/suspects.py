"""Labels that look doubtful to a model which has nothing to do with the one that is audited."""

import warnings

import numpy as np
import pandas as pd

from fairexplain.cues.terms import words_in
from fairexplain.data.splits import text_hash

FOLDS = 5
_FEWEST_OF_A_LABEL = 20
_MOST_ROWS = 50_000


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
