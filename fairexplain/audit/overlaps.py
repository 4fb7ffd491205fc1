"""How far a model's top words are the helper's, row by row. Without a helper there are none."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairexplain.models import similarity


def overlap_columns(explainer: str) -> list[str]:
    return [f"{explainer}_{percent}" for percent in similarity.PERCENTS]


@dataclass(frozen=True)
class Overlaps:
    rows: pd.DataFrame  # by row number; the columns of each explainer that was run
    _auscs: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def explainers(self) -> list[str]:
        return [column.removesuffix("_100") for column in self.rows if column.endswith("_100")]

    @property
    def explainer(self) -> str:
        """The one that covers the most rows; the others cover a sample."""
        return "attention" if "attention" in self.explainers else "occlusion"

    def counts(self, explainer: str | None = None) -> np.ndarray:
        columns = overlap_columns(explainer or self.explainer)
        return np.asarray(self.rows.reindex(columns=columns, fill_value=0), dtype=int)

    def ranked(self, explainer: str | None = None) -> np.ndarray:
        """How many words were ranked in each row: none where it has no curve."""
        last = overlap_columns(explainer or self.explainer)[-1]
        return np.asarray(self.rows.get(last, np.zeros(len(self.rows))), dtype=int)

    def curves(self, explainer: str | None = None) -> np.ndarray:
        return similarity.curves(self.counts(explainer))

    def ausc(self, explainer: str | None = None) -> np.ndarray:
        """Kept, since every comparison of two models asks for it again."""
        explainer = explainer or self.explainer
        if explainer not in self._auscs:
            self._auscs[explainer] = similarity.ausc(self.curves(explainer))
        return self._auscs[explainer]

    def on(self, rows: pd.Index) -> "Overlaps":
        return self if self.rows.index.equals(rows) else Overlaps(self.rows.reindex(rows, fill_value=0))
