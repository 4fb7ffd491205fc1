"""Dropout as a mitigation (Webster et al. 2020)."""

from fairexplain.mitigations.mitigation import Mitigation


class Dropout(Mitigation):
    name = "dropout"
    description = "Dropout: trains with 30% hidden and attention dropout."
    from_backbone = True
    dropout = 0.3
