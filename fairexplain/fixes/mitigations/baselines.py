"""The mitigations that add no penalty: resampling (Kamiran and Calders 2011) and dropout (Webster et al. 2020)."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairexplain.fixes.mitigations.mitigation import Mitigation

if TYPE_CHECKING:
    from fairexplain.fixes.mitigations.settings import Settings


class Resampling(Mitigation):
    name = "resampling"
    description = "Resampling: draws the training rows so that label and group are independent."
    from_backbone = True

    def rows(self, rows: pd.DataFrame, settings: "Settings") -> pd.DataFrame:
        """Each group × label cell is drawn to n_s·n_y/n."""
        random = np.random.default_rng(settings.seed)
        groups, labels = rows["group"].value_counts(), rows["label"].value_counts()
        drawn = []
        for (group, label), positions in rows.groupby(["group", "label"]).indices.items():
            size = round(groups[group] * labels[label] / len(rows))
            drawn.append(np.resize(random.permutation(positions), size))
        return rows.iloc[np.concatenate(drawn)].reset_index(drop=True)


class Dropout(Mitigation):
    name = "dropout"
    description = "Dropout: trains with 30% hidden and attention dropout."
    from_backbone = True
    dropout = 0.3
