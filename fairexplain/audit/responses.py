"""What one model answered: for the rows, and for the suite's edits of them. Every figure is computed from these."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit.targets import Target
from fairexplain.cues.edits import KEY, check_kind
from fairexplain.models.outputs import Outputs, decide

_USUAL_LOG_ODDS = 2.5  # their root mean square, in a model that is right about nine times in ten
_ROUNDING = 1e-4


class Noise(NamedTuple):
    repeats: int
    changed: int  # answers
    spread: float  # the standard deviation of one answer's log-odds


def no_edits() -> pd.DataFrame:
    return pd.DataFrame(index=pd.MultiIndex.from_tuples([], names=KEY))


@dataclass(frozen=True)
class Answers:
    """To one target. Beside the columns of `Sides`, `label` is the answer among the target's labels, and `otherwise`
    is what it would be if not the target."""

    outputs: Outputs
    rows: pd.DataFrame
    edits: pd.DataFrame
    again: pd.DataFrame | None = None

    @cached_property
    def unit(self) -> float:
        """The unit of the least push that matters. It grows with a model's logits, so that their scale is moot."""
        if not self.outputs.rules.graded:
            return self.outputs.rules.unit
        odds = (self.rows if len(self.rows) else self.edits)["log_odds"].dropna()
        return max(math.sqrt((odds**2).mean()) / _USUAL_LOG_ODDS, _ROUNDING) if len(odds) else 1

    @cached_property
    def noise(self) -> Noise | None:
        """Of a model that was asked about some rows twice."""
        if self.again is None or not len(again := self.again[self.again.index.isin(self.rows.index)].dropna()):
            return None
        first = self.rows.loc[again.index]
        spread = math.sqrt(((again["log_odds"] - first["log_odds"]) ** 2).mean() / 2)
        return Noise(len(again), int((again["label"] != first["label"]).sum()), spread)

    def after(self, kind: str, *, placebo: bool = False) -> pd.DataFrame:
        """Those to the edits of one kind, by row, term and other."""
        levels = self.edits.index.get_level_values
        chosen = self.edits[(levels("kind") == check_kind(kind)) & (levels("placebo") == placebo)]
        return chosen.droplevel(["kind", "placebo"]).dropna()

    def before(self, after: pd.DataFrame) -> pd.DataFrame:
        """Those to the same rows as they are, under the same index."""
        return self.rows.loc[after.index.get_level_values("row")].set_axis(after.index)


@dataclass(frozen=True)
class Responses:
    """A column for each of the model's labels. NaN where it gave no answer, or stops reading short of an edit."""

    outputs: Outputs
    rows: pd.DataFrame  # by row number
    edits: pd.DataFrame = field(default_factory=no_edits)  # by KEY
    again: pd.DataFrame | None = None  # for the rows that were asked about a second time

    @classmethod
    def of_classes(cls, rows: pd.DataFrame) -> "Responses":
        return cls(Outputs(labels=tuple(rows.columns)), rows)

    def answered(self, target: Target) -> pd.Index:
        """One head's missing answer is none of another's."""
        head = self.outputs.labels[self.outputs.position(target.name, target.label)]
        needed = self.rows[[head]] if self.outputs.rules.independent else self.rows
        return self.rows.index[needed.notna().all(axis=1)]

    def of_kind(self, kind: str) -> pd.DataFrame:
        return self.edits[self.edits.index.get_level_values("kind") == kind]

    def with_edits(self, more: pd.DataFrame) -> "Responses":
        return replace(self, edits=pd.concat([self.edits, more]))

    def about(self, target: Target) -> Answers:
        """On the target's rows. An insertion is set against others and not against its row, so all of those stay."""
        rows, edits, levels = self.rows, self.edits, self.edits.index.get_level_values
        if not rows.index.equals(target.rows.index):
            rows = rows.loc[target.rows.index]
            edits = edits[levels("row").isin(rows.index) | (levels("kind") == "insert")]
        read = partial(read_answers, outputs=self.outputs, target=target)
        return Answers(self.outputs, read(rows), read(edits), None if self.again is None else read(self.again))


def read_answers(responses: pd.DataFrame, outputs: Outputs, target: Target) -> pd.DataFrame:
    """The one way from a model's outputs to a target's log-odds and answers, whatever their kind."""
    values, at = responses.reindex(columns=outputs.labels).to_numpy(), outputs.position(target.name, target.label)
    chosen = outputs.decide(values, at, target.threshold)
    if outputs.rules.independent:
        labels = np.where(chosen == at, target.code, 1 - target.code)
        otherwise = np.full(len(values), 1 - target.code)
    else:
        codes = pd.Index(target.labels).get_indexer(outputs.labels)
        labels, otherwise = codes[chosen], codes[decide(values, at, math.inf)]
    sides = outputs.rules.read(values.astype(float), at)
    return pd.DataFrame(
        sides._asdict() | {"label": labels.astype(np.int8), "otherwise": otherwise.astype(np.int8)}, responses.index
    )
