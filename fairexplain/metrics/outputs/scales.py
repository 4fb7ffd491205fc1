"""The scale that a model's scores, and its threshold, are on."""

import math
from typing import Any

import numpy as np
import regex
from scipy.special import expit

from fairexplain.errors import FairexplainError
from fairexplain.records import Record

_NUMBER = r"(-?\d+(?:\.\d+)?)"


class Scale(Record):
    low: float = 0
    high: float = 1
    margin: bool = False  # scores have no bounds, and are taken for log-odds

    @classmethod
    def parse(cls, given: Any) -> "Scale | None":
        if given is None:
            return None
        spelling = (
            "{},{}".format(*given) if isinstance(given, tuple | list) and len(given) == 2 else str(given)
        ).strip()
        if spelling.lower() in ("margin", "margins", "logit", "logits"):
            return MARGIN
        found = regex.fullmatch(rf"{_NUMBER}\s*(?:[,–-]|to)\s*{_NUMBER}", spelling)
        if not found or float(found[1]) >= float(found[2]):
            raise FairexplainError(f"A scale is `margin`, or its lowest and highest score as in 0,100: not {given!r}.")
        return cls(low=float(found[1]), high=float(found[2]))

    @classmethod
    def implied(cls, lowest: float, highest: float, threshold: float | None) -> "Scale":
        """Scores that are no probabilities need a threshold on their own scale. Rates rest on that alone."""
        if threshold is None or PROBABILITY.holds(lowest, highest):
            return PROBABILITY
        return PERCENT if threshold > 1 and PERCENT.holds(lowest, highest) else MARGIN

    def holds(self, *scores: float) -> bool:
        return all(math.isfinite(each) if self.margin else self.low <= each <= self.high for each in scores)

    def share(self, scores: Any) -> Any:
        """From 0 to 1."""
        return expit(scores) if self.margin else (np.asarray(scores) - self.low) / (self.high - self.low)


PROBABILITY, PERCENT, MARGIN = Scale(), Scale(high=100), Scale(margin=True)
