"""From cells of text to rows with a text, a label and a group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import regex

from fairexplain import limits
from fairexplain.data.columns import ROLES, find_column, header_key
from fairexplain.data.tables import from_frame, read_table
from fairexplain.data.values import category_key, matching
from fairexplain.errors import FairexplainError

_POSITIVE_NAMES = {"1", "yes", "y", "positive", "pos", "toxic", "hate", "hateful", "spam", "offensive", "abusive"}
_ROWS_NAMED = 8


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How to read a table. Columns named text, label and group need not be given."""

    text: str | None = None
    label: str | None = None
    group: str | None = None
    positive: str | None = None
    threshold: float | None = None  # makes a column of scores into 1 (at or above it) and 0


@dataclass(frozen=True)
class LabelledTable:
    rows: pd.DataFrame  # text, label, group
    skipped: dict[str, list[int]]  # the reason, and the file's row numbers
    labels: tuple[str, ...]
    chosen_positive: str | None = None

    @property
    def likely_positive(self) -> str | None:
        keys = {category_key(label): label for label in self.labels}
        negated = {regex.sub(r"^(not|non|no)[ _-]?", "", key) for key in keys if key != "no"} - {""}
        named = [key for key in keys if key in _POSITIVE_NAMES]
        opposed = [key for key in keys if key in negated and len(negated) < len(keys)]
        candidates = opposed or named
        ambiguous = len(candidates) != 1 or (candidates == ["1"] and not keys.keys() <= {"1", "0", "-1"})
        return None if ambiguous else keys[candidates[0]]

    @property
    def positive(self) -> str:
        if positive := self.chosen_positive or self.likely_positive:
            return positive
        raise FairexplainError(f"Which of {_listed(self.labels)} is the positive label? Say so with --positive.")

    @property
    def groups(self) -> tuple[str, ...]:
        """With the highest share of the positive label first, so that the data's own gap is positive."""
        shares = (self.rows["label"] == self.positive).groupby(self.rows["group"]).mean()
        return tuple(shares.sort_values(ascending=False, kind="stable").index)

    @property
    def skipped_note(self) -> str | None:
        parts = [
            f"{len(rows):,} {reason} (row {', '.join(map(str, rows[:_ROWS_NAMED]))}{', …' * (len(rows) > _ROWS_NAMED)})"
            for reason, rows in self.skipped.items()
        ]
        return f"Skipped rows: {'; '.join(parts)}." if parts else None

    def with_positive(self, label: str) -> "LabelledTable":
        if not (positive := matching(label, self.labels)):
            raise FairexplainError(f"No row has the label {label!r}; the labels are {_listed(self.labels)}.")
        return replace(self, chosen_positive=positive)

    def in_terms_of(self, labels: Sequence[str], positive: str, groups: Sequence[str]) -> "LabelledTable":
        """The same rows under a study's spellings. With two labels, --positive is enough to match them."""
        renamed = {label: matching(label, labels) for label in self.labels}
        if None in renamed.values():
            if not self.chosen_positive or len(labels) != 2 or len(self.labels) > 2:
                raise FairexplainError(
                    f"The table's labels are {_listed(self.labels)}, and the study's are {_listed(labels)}. "
                    f"Rename them or, with two labels, name the one that means {positive!r} with --positive."
                )
            (negative,) = set(labels) - {positive}
            renamed = {label: positive if label == self.chosen_positive else negative for label in self.labels}
        regrouped = {group: matching(group, groups) or group for group in set(self.rows["group"])}
        rows = self.rows.assign(label=self.rows["label"].map(renamed), group=self.rows["group"].map(regrouped))
        chosen = renamed[self.chosen_positive] if self.chosen_positive else positive
        return replace(self, rows=rows, labels=tuple(labels), chosen_positive=chosen)


def load_table(data: str | Path | pd.DataFrame, columns: Columns) -> LabelledTable:
    if isinstance(data, pd.DataFrame):
        return label_cells(from_frame(data), columns)
    wanted = [name for name in (columns.text, columns.label, columns.group) if name]
    return label_cells(read_table(Path(data).expanduser(), wanted), columns)


def label_cells(cells: pd.DataFrame, columns: Columns) -> LabelledTable:
    found = {role: find_column(cells, role, getattr(columns, role)) for role in ROLES}
    if len({column.name for column in found.values()}) < len(ROLES):
        raise FairexplainError("The text, the label and the group must be three different columns.")
    rows, skipped = _usable(found)
    rows["text"] = rows["text"].str.replace(r"\r\n?", "\n", regex=True)
    rows["label"] = _labels(rows["label"], columns.threshold)
    rows["group"] = _one_spelling(rows["group"])
    labels = tuple(sorted(set(rows["label"])))
    limits.check(len(labels), limits.LABELS, f"different labels in the column {found['label'].name!r}")
    limits.check(rows["group"].nunique(), limits.GROUPS, f"different groups in the column {found['group'].name!r}")
    table = LabelledTable(rows.astype(str).reset_index(drop=True), skipped, labels)
    return table if columns.positive is None else table.with_positive(columns.positive)


def _usable(found: dict[str, pd.Series]) -> tuple[pd.DataFrame, dict[str, list[int]]]:
    rows = pd.DataFrame({role: column.astype(object).str.strip() for role, column in found.items()})
    rows = rows[(rows != "").any(axis=1)]
    is_header = [rows[role].map(header_key) == header_key(str(found[role].name)) for role in ROLES[1:]]
    faults = {f"with no {role}": rows[role] == "" for role in ROLES} | {
        "that repeat the header": is_header[0] & is_header[1],
        f"over {limits.TEXT_CHARACTERS:,} characters long": rows["text"].str.len() > limits.TEXT_CHARACTERS,
        "with broken Unicode": rows.sum(axis=1).map(lambda cells: bool(regex.search(r"\p{Surrogate}", cells))),
    }
    skipped, usable = {}, np.ones(len(rows), dtype=bool)
    for reason, fault in faults.items():
        if (first_fault := usable & fault.to_numpy(dtype=bool)).any():
            skipped[reason] = rows.index[first_fault].tolist()
            usable &= ~first_fault
    if not usable.any():
        raise FairexplainError("No row has a text, a label and a group.")
    return rows[usable], skipped


def _labels(cells: pd.Series, threshold: float | None) -> pd.Series:
    numbers = pd.to_numeric(cells.str.replace(",", ".").str.replace("−", "-"), errors="coerce")
    if threshold is not None:
        if numbers.isna().any():
            row = numbers.index[numbers.isna()][0]
            raise FairexplainError(f"A threshold needs scores, and the label in row {row} is {cells[row][:40]!r}.")
        if numbers.max() < threshold:
            raise FairexplainError(f"No score reaches the threshold, {threshold:g}. The highest is {numbers.max():g}.")
        return (numbers >= threshold).map({True: "1", False: "0"})
    if (fractional := numbers.index[numbers % 1 > 0]).size:
        raise FairexplainError(
            f"The label in row {fractional[0]} is a score, {cells[fractional[0]]}. "
            "Set the threshold from which a row is positive (--threshold on the command line)."
        )
    labels = _one_spelling(cells)
    # Beside two real labels, a marker such as NA, or a word among numbers, could be a third label or a missing one.
    is_number = labels.str.fullmatch(r"-?\d+")
    is_marker = labels.str.casefold().isin(["na", "n/a", "nan", "null", "-", "?"]) | labels.str.match(r"#.*[!?A]$")
    markers = labels.index[is_marker | (~is_number & (labels[is_number].nunique() > 1))]
    if markers.size and labels.nunique() > 2:
        raise FairexplainError(
            f"The label in row {markers[0]} is {labels[markers[0]]!r}. "
            "Empty the cell if the label is missing, or else correct it."
        )
    return labels


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Each value under its commonest spelling, with whole numbers written without a point."""
    spellings: dict[str, str] = {}
    for value in cells.value_counts().sort_index(ascending=False).sort_values(ascending=False, kind="stable").index:
        key = category_key(value)
        is_word = regex.search(r"\p{L}", key) or value.isalpha()  # true has the key 1
        spellings.setdefault(key, " ".join(value.split()) if is_word else key)
    return cells.map({value: spellings[category_key(value)] for value in cells.unique()})


def _listed(values: Sequence[str]) -> str:
    return ", ".join(repr(value[:40]) for value in values)
