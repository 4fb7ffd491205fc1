"""Bare labels: 1 for each that is given, and 0 for the others."""

from dataclasses import replace

import numpy as np

from fairexplain.metrics.outputs.kind import OutputKind, Sides


def _read(values: np.ndarray, at: int) -> Sides:
    """An answer has no odds, so it stands for itself, and a mean push is a share of answers changed."""
    return Sides(values[:, at], 1 - values[:, at], values[:, at])


KIND = OutputKind(name="hard", read=_read, graded=False, unit=0.25)
ANY_NUMBER = replace(KIND, name="hard-independent", independent=True)
