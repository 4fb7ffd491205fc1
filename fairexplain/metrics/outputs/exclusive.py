"""Classes that exclude each other, as from a softmax."""

import numpy as np

from fairexplain.metrics.outputs.kind import OutputKind, Sides


def _read(values: np.ndarray, at: int) -> Sides:
    """The others' sum keeps digits that 1 − p has lost."""
    return Sides.of(values[:, at], np.delete(values, at, axis=1).sum(axis=1))


KIND = OutputKind(name="exclusive", read=_read)
