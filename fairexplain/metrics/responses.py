"""What one model answered: for the rows, and for the suite's edits of them. Every figure is computed from these."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fairexplain.cues.edits.edit import KEY
from fairexplain.cues.edits.registry import check_kind

_SUREST = 1e-7


def no_edits() -> pd.DataFrame:
    return pd.DataFrame(index=pd.MultiIndex.from_tuples([], names=KEY))


@dataclass(frozen=True)
class Format1Findings:
    """Format 1 kept each row's answer and what some edits did, but no probabilities, and it had no placebos."""

    flips: pd.DataFrame  # by row: EDIT_flip, empty where the edit was not tried
    removals: pd.DataFrame  # row, word, reveal:GROUP, effect:LABEL


@dataclass(frozen=True)
class Responses:
    rows: pd.DataFrame  # by row number: the probability of each label
    edits: pd.DataFrame = field(
        default_factory=no_edits
    )  # the same by KEY; NaN where the model stops short of the edit
    format1: Format1Findings | None = None  # with it, `rows` holds 1 for the answer and 0 for the other labels

    def after(self, kind: str, *, placebo: bool = False) -> pd.DataFrame:
        """The probabilities after each edit of one kind, by row, term and other."""
        levels = self.edits.index.get_level_values
        chosen = self.edits[(levels("kind") == check_kind(kind)) & (levels("placebo") == placebo)]
        return chosen.droplevel(["kind", "placebo"]).reindex(columns=self.rows.columns).dropna()

    def before(self, after: pd.DataFrame) -> pd.DataFrame:
        """The probabilities of the same rows as they are, under the same index."""
        return self.rows.loc[after.index.get_level_values("row")].set_axis(after.index)

    def with_edits(self, more: pd.DataFrame) -> "Responses":
        return replace(self, edits=pd.concat([self.edits, more]))

    def on(self, rows: pd.Index) -> "Responses":
        """Insertions are set against each other and not against a row, so they all stay."""
        if self.rows.index.equals(rows):
            return self
        levels = self.edits.index.get_level_values
        kept = levels("row").isin(rows) | (levels("kind") == "insert")
        return replace(self, rows=self.rows.loc[rows], edits=self.edits[kept])


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """[..., labels]: of each label against the others. Their sum keeps digits that 1 − p has lost."""
    shares = np.asarray(probabilities, dtype=float)
    others = shares @ (1 - np.eye(shares.shape[-1]))
    return np.asarray(np.log(shares.clip(_SUREST)) - np.log(others.clip(_SUREST)))
