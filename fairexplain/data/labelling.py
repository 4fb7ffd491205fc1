"""What a table's labels are, and the targets that they make: the yes-or-no questions that models are asked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import regex

from fairexplain.data.groups import UNKNOWN, holding
from fairexplain.data.values import category_key, matching
from fairexplain.errors import FairexplainError
from fairexplain.records import Record

_POSITIVE_NAMES = {"1", "yes", "y", "positive", "pos", "toxic", "hate", "hateful", "spam", "offensive", "abusive"}


class Labelling(Record):
    labels: tuple[str, ...]
    targets: dict[str, str]  # each one's name, and the label of the rows that it is true of
    independent: bool = False  # a row has any number of the labels, joined in its cell as its groups are

    @classmethod
    def of(cls, labels: Sequence[str], first: str | None = None, *, independent: bool = False) -> "Labelling":
        """Every label is a target, unless there are two and one is just the other's absence."""
        first = first or likely_positive(labels) or labels[0 if independent else -1]
        asked = [first, *labels] if independent or len(labels) > 2 else [first]
        return cls(labels=tuple(labels), targets={label: label for label in asked}, independent=independent)

    @property
    def is_binary(self) -> bool:
        return len(self.labels) == 2 and not self.independent

    @property
    def first_label(self) -> str:
        return next(iter(self.targets.values()))

    def named(self, spelling: str | None) -> str:
        """The name of a target, given that or its label. Without either, the first."""
        if spelling is None:
            return next(iter(self.targets))
        by_label = {label: name for name, label in reversed(self.targets.items())}
        if name := matching(spelling, self.targets) or by_label.get(matching(spelling, by_label) or ""):
            return name
        raise FairexplainError(f"There is no target {spelling!r}. The targets are: {', '.join(self.targets)}.")

    def classes(self, name: str) -> tuple[str, ...]:
        """The labels that a row can have, as far as one target is concerned."""
        return (negated(name), name) if self.independent else self.labels

    def rows_for(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows that are labelled for a target, each with one of its `classes`."""
        if not self.independent or not has_labels(rows):
            return rows
        holds, unknown = holding(rows["label"], [name, UNKNOWN + name]).T
        labels = pd.Categorical.from_codes(holds.astype(np.int8), self.classes(name))
        return rows.assign(label=labels)[~unknown] if unknown.any() else rows.assign(label=labels)

    def for_heads(self, heads: Sequence[str]) -> "Labelling":
        """Where the table has one label for a model's several heads, each is judged against it."""
        return self.changed(targets=dict.fromkeys(heads, self.first_label)) if self.is_binary else self

    def as_columns(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Of independent labels: a column for each, of 1 and 0, and empty where a row is not labelled for it."""
        columns = {name: (self.rows_for(name, rows)["label"] == name).astype(float) for name in self.labels}
        return pd.DataFrame(columns, rows.index)


def has_labels(rows: pd.DataFrame) -> bool:
    """A table has them on every row that is kept, or on none."""
    return rows.empty or rows["label"].iloc[0] != UNKNOWN


def negated(label: str) -> str:
    return f"not {label}"


def likely_positive(labels: Sequence[str]) -> str | None:
    keys = {category_key(label): label for label in labels}
    negations = {regex.sub(r"^(not|non|no)[ _-]?", "", key) for key in keys if key != "no"} - {""}
    named = [key for key in keys if key in _POSITIVE_NAMES]
    opposed = [key for key in keys if key in negations and len(negations) < len(keys)]
    candidates = opposed or named
    ambiguous = len(candidates) != 1 or (candidates == ["1"] and not keys.keys() <= {"1", "0", "-1"})
    return None if ambiguous else keys[candidates[0]]
