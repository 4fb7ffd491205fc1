"""The hypergeometric law. scipy.stats takes a second to import, and its checks cost ten times these sums."""

import numpy as np
from scipy.special import gammaln

Count = int | np.ndarray


def hypergeometric(hits: Count, total: Count, marked: Count, drawn: Count) -> np.ndarray:
    """The chance of `hits` marked items among those drawn."""
    ways = _log_choose(marked, hits) + _log_choose(total - marked, drawn - hits)
    return np.asarray(np.exp(ways - _log_choose(total, drawn)))


def _log_choose(total: Count, chosen: Count) -> np.ndarray:
    return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))
