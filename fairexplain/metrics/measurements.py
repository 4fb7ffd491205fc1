"""The per-row facts measured for one model. Every figure shown is computed from these."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairexplain.metrics import similarity

# The slow explainers are measured on rows of this many words.
SHORT_WORDS = (6, 24)


def overlap_columns(explainer: str) -> list[str]:
    return [f"{explainer}_{percent}" for percent in similarity.PERCENTS]


@dataclass(frozen=True)
class Measurement:
    rows: pd.DataFrame  # by row number: prediction, overlaps with the helper, and what each edit did
    removals: pd.DataFrame = field(default_factory=pd.DataFrame)  # row, word, reveal:<group>, effect:<label>
    _auscs: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def predictions(self) -> np.ndarray:
        return np.asarray(self.rows["prediction"], dtype=int)

    @property
    def explainer(self) -> str:
        """The one that covers every row; the others cover a sample."""
        return "attention" if "attention_100" in self.rows else "occlusion"

    def overlaps(self, explainer: str | None = None) -> np.ndarray:
        columns = overlap_columns(explainer or self.explainer)
        return np.asarray(self.rows.reindex(columns=columns, fill_value=0), dtype=int)

    def curves(self, explainer: str | None = None) -> np.ndarray:
        return similarity.curves(self.overlaps(explainer))

    def ausc(self, explainer: str | None = None) -> np.ndarray:
        """Kept, since every comparison of two models asks for it again."""
        explainer = explainer or self.explainer
        if explainer not in self._auscs:
            self._auscs[explainer] = similarity.ausc(self.curves(explainer))
        return self._auscs[explainer]

    def probe(self, column: str) -> np.ndarray:
        """NaN for the rows that the edit was not tried on."""
        return np.asarray(self.rows.reindex(columns=[column])[column], dtype=float)

    def on(self, rows: pd.Index) -> "Measurement":
        if self.rows.index.equals(rows):
            return self
        removals = self.removals[self.removals["row"].isin(rows)] if len(self.removals) else self.removals
        return Measurement(self.rows.loc[rows], removals)
