"""What a kind of output declares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_SUREST = 1e-7


class Sides(NamedTuple):
    """How much of an answer is for one label, and how much against it."""

    yes: np.ndarray
    no: np.ndarray
    log_odds: np.ndarray  # what pushes are measured in

    @classmethod
    def of(cls, yes: np.ndarray, no: np.ndarray) -> "Sides":
        return cls(yes, no, np.log(yes.clip(_SUREST)) - np.log(no.clip(_SUREST)))


@dataclass(frozen=True, kw_only=True)
class OutputKind:
    name: str
    read: Callable[[np.ndarray, int], Sides]  # takes [texts, labels], and one label's position
    independent: bool = False  # whether a text may get any number of the labels
    graded: bool = True  # whether answers differ in degree, so that there are thresholds and AUCs
    unit: float = 1  # if it is not graded: what stands for one of log-odds, near the boundary
