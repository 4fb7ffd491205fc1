"""Which rows of a log to label next, with the weights that make their rates those of the whole log."""

import numpy as np
import pandas as pd

from fairexplain.audit.scorecards import Scorecard
from fairexplain.data.splits import fair_shares
from fairexplain.errors import FairexplainError

DEFAULT_ROWS = 1000
_FEWEST_IN_A_STRATUM = 2
_NEAR_THE_THRESHOLD = 0.25  # of the unflagged rows, where most misses are


def sample_to_label(model: Scorecard, size: int = DEFAULT_ROWS, seed: int = 0) -> pd.Series:
    """Each chosen row's weight, in a shuffled order.

    A stratum is a group, an answer, and a band of scores. Each gets an equal share of the rows, so that small groups
    and rare flags are seen. A row that is in several groups is drawn with the smallest of them.
    """
    target, strata = model.target, pd.Series(_strata(model))
    counts = strata.value_counts().sort_index()
    if size < (fewest := min(_FEWEST_IN_A_STRATUM * len(counts), len(strata))):
        raise FairexplainError(f"A sample needs {fewest:,} rows or more here, to reach every group and band of scores.")
    drawn = pd.Series(fair_shares(counts.to_numpy(), size), counts.index)
    shuffled = strata.sample(frac=1, random_state=seed)
    chosen = shuffled[shuffled.groupby(shuffled).cumcount() < shuffled.map(drawn)].sample(frac=1, random_state=seed)
    weights = target.weights[chosen.index] * chosen.map(counts / drawn).to_numpy()
    return pd.Series(weights, target.rows.index[chosen.index])


def _strata(model: Scorecard) -> np.ndarray:
    target = model.target
    sides = sorted((side for side in target.sides.values() if side.kind != "overlap"), key=lambda s: -s.rows.sum())
    group = np.zeros(len(target.rows), dtype=int)
    for place, side in enumerate((side for side in sides if not side.attribute.crossed), 1):
        group[side.rows] = place
    flagged = target.flagged(model.predictions)
    ranks = pd.Series(model.answers.rows["yes"].to_numpy()).groupby([group, flagged]).rank(pct=True).to_numpy()
    return np.asarray(4 * group + 2 * flagged + (ranks > np.where(flagged, 0.5, 1 - _NEAR_THE_THRESHOLD)))
