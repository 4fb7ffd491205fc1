"""Heads that each answer for themselves, as sigmoids do."""

from fairexplain.metrics.outputs.kind import OutputKind, Sides

KIND = OutputKind(
    name="independent", read=lambda values, at: Sides.of(values[:, at], 1 - values[:, at]), independent=True
)
