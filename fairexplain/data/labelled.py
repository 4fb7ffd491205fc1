"""From cells of text to rows with a text, a label and a group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import regex

from fairexplain import limits
from fairexplain.data.columns import find_column, header_key
from fairexplain.data.group_columns import read_groups
from fairexplain.data.groups import Attribute, Attributes, as_cell, names_in, one_attribute
from fairexplain.data.tables import from_memory, read_table
from fairexplain.data.values import as_numbers, category_key, matching, may_be_missing, one_spelling
from fairexplain.errors import FairexplainError

_POSITIVE_NAMES = {"1", "yes", "y", "positive", "pos", "toxic", "hate", "hateful", "spam", "offensive", "abusive"}
_ABUSE = regex.compile(
    r"tox|hate|abus|offen|harass|insult|threat|obscen|racis|sexis|bully|unsafe|harm|profan|flag|remov"
)
_ROWS_NAMED = 8


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How to read a table. Columns named text, label and group need not be given."""

    text: str | None = None
    label: str | None = None
    groups: tuple[str, ...] = ()
    members: tuple[str, ...] = ()  # a column for each group, of 0 and 1 or of shares
    bins: tuple[float, ...] = ()
    score: str | None = None  # a model's probability of the positive label
    positive: str | None = None
    threshold: float | None = None  # makes a column of scores into 1 (at or above it) and 0

    @property
    def named(self) -> list[str]:
        return [name for name in (self.text, self.label, *self.groups, *self.members, self.score) if name]


@dataclass(frozen=True)
class LabelledTable:
    rows: pd.DataFrame  # text, label, group and, with `score_name`, score
    skipped: dict[str, list[int]]  # the reason, and the file's row numbers
    labels: tuple[str, ...]
    chosen_positive: str | None = None
    found: Attributes = ()  # without any, each row has one group
    notes: tuple[str, ...] = ()
    score_name: str | None = None
    label_name: str = "label"
    order: tuple[str, ...] = ()  # groups that come first, whatever their share

    @property
    def likely_positive(self) -> str | None:
        return likely_positive(self.labels)

    @property
    def may_offend(self) -> bool:
        """Whether its labels, or their column's name, say that it is about abuse."""
        return bool(_ABUSE.search(" ".join([self.label_name, *self.labels]).casefold()))

    @property
    def positive(self) -> str:
        if positive := self.chosen_positive or self.likely_positive:
            return positive
        raise FairexplainError(f"Which of {_listed(self.labels)} is the positive label? Say so with --positive.")

    @property
    def attributes(self) -> Attributes:
        """Groups with the highest share of the positive label come first, so that the data's own gap is positive."""
        cells, positive = self.rows["group"], (self.rows["label"] == self.positive).to_numpy()

        def ordered(attribute: Attribute) -> Attribute:
            members = zip(attribute.groups, attribute.members(cells).T, strict=True)
            shares = {group: positive[own].mean() for group, own in members if own.any()}
            groups = [*(group for group in self.order if group in shares), *sorted(shares, key=lambda g: -shares[g])]
            return attribute.changed(groups=tuple(dict.fromkeys(groups)))

        return tuple(map(ordered, self.found or one_attribute(sorted(set(cells) - {""}))))

    @property
    def groups(self) -> tuple[str, ...]:
        """Of the first attribute."""
        return self.attributes[0].groups

    @property
    def warnings(self) -> list[str]:
        lacking = int((self.rows["group"] == "").sum())
        ungrouped = (
            f"{lacking:,} of {len(self.rows):,} rows have no group. They count for accuracy, but for no gap or cue."
        )
        return [note for note in (self.skipped_note, ungrouped * bool(lacking), *self.notes) if note]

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
        spelled = {group: matching(group, groups) or group for each in self.found for group in each.groups}
        cells = {cell: as_cell(spelled.get(name, name) for name in names_in(cell)) for cell in set(self.rows["group"])}
        rows = self.rows.assign(label=self.rows["label"].map(renamed), group=self.rows["group"].map(cells))
        found = tuple(each.changed(groups=tuple(map(spelled.__getitem__, each.groups))) for each in self.found)
        chosen = renamed[self.chosen_positive] if self.chosen_positive else positive
        return replace(self, rows=rows, labels=tuple(labels), chosen_positive=chosen, found=found, order=tuple(groups))


def likely_positive(labels: Sequence[str]) -> str | None:
    keys = {category_key(label): label for label in labels}
    negated = {regex.sub(r"^(not|non|no)[ _-]?", "", key) for key in keys if key != "no"} - {""}
    named = [key for key in keys if key in _POSITIVE_NAMES]
    opposed = [key for key in keys if key in negated and len(negated) < len(keys)]
    candidates = opposed or named
    ambiguous = len(candidates) != 1 or (candidates == ["1"] and not keys.keys() <= {"1", "0", "-1"})
    return None if ambiguous else keys[candidates[0]]


def load_table(data: Any, columns: Columns, encoding: str | None = None) -> LabelledTable:
    return label_cells(load_cells(data, columns.named, encoding), columns)


def load_cells(data: Any, wanted: Sequence[str] = (), encoding: str | None = None) -> pd.DataFrame:
    if isinstance(data, str | PathLike):
        return read_table(Path(data).expanduser(), wanted, encoding)
    return from_memory(data)


def label_cells(cells: pd.DataFrame, columns: Columns) -> LabelledTable:
    found = {role: find_column(cells, role, getattr(columns, role)) for role in ("text", "label")}
    found |= {"score": find_column(cells, "score", columns.score)} if columns.score else {}
    groups = [find_column(cells, "group", name) for name in columns.groups or ["group"] * (not columns.members)]
    members = [find_column(cells, "member", name) for name in columns.members]
    used = [*found.values(), *groups, *members]
    if len({column.name for column in used}) < len(used):
        raise FairexplainError(
            "The text, the label and the group must be different columns, and none may be named twice."
        )
    stripped = pd.concat([column.astype(object).str.strip() for column in used], axis=1)
    kept, skipped = _usable(stripped, {role: str(column.name) for role, column in found.items()})
    group_columns, member_columns = ([kept[column.name] for column in each] for each in (groups, members))
    group_cells, attributes, notes = read_groups(group_columns, member_columns, columns.bins)
    label_name = str(found["label"].name)
    rows = pd.DataFrame(
        {
            "text": kept[found["text"].name].str.replace(r"\r\n?", "\n", regex=True),
            "label": _labels(kept[label_name], columns.threshold),
            "group": group_cells,
        }
    ).astype(str)
    labels = tuple(sorted(set(rows["label"])))
    limits.check(len(labels), limits.LABELS, f"different labels in the column {label_name!r}")
    score_name = str(found["score"].name) if columns.score else None
    rows = (rows.assign(score=_scores(kept[score_name])) if score_name else rows).reset_index(drop=True)
    table = LabelledTable(
        rows, skipped, labels, None, attributes, (*notes, *_unlabelled(kept[label_name])), score_name, label_name
    )
    return table if columns.positive is None else table.with_positive(columns.positive)


def _usable(rows: pd.DataFrame, needed: dict[str, str]) -> tuple[pd.DataFrame, dict[str, list[int]]]:
    """`needed` names the column of each role that a row can't do without."""
    rows = rows[(rows != "").any(axis=1)]
    is_header = [
        rows[name].map({cell: header_key(cell) == header_key(name) for cell in set(rows[name])})
        for name in rows.columns.drop(needed["text"])[:2]
    ]
    faults = {f"with no {role}": rows[name].isin(["", "[]"]) for role, name in needed.items()} | {
        "that repeat the header": is_header[0] & is_header[1],
        f"over {limits.TEXT_CHARACTERS:,} characters long": rows[needed["text"]].str.len() > limits.TEXT_CHARACTERS,
        "with broken Unicode": rows.sum(axis=1).map(lambda cells: bool(regex.search(r"\p{Surrogate}", cells))),
    }
    skipped, usable = {}, np.ones(len(rows), dtype=bool)
    for reason, fault in faults.items():
        if (first_fault := usable & fault.to_numpy(dtype=bool)).any():
            skipped[reason] = rows.index[first_fault].tolist()
            usable &= ~first_fault
    if not usable.any():
        raise FairexplainError(f"No row has a {' and a '.join(needed)}.")
    return rows[usable], skipped


def _scores(cells: pd.Series) -> pd.Series:
    numbers = as_numbers(cells)
    if (wrong := cells.index[~numbers.between(0, 1)]).size:
        raise FairexplainError(
            f"A score is the probability of the positive label, from 0 to 1, and the one in row {wrong[0]} is "
            f"{cells[wrong[0]][:40]!r}."
        )
    return numbers


def _unlabelled(cells: pd.Series) -> list[str]:
    """One negative number beside labels that are not may be a label, or may mark the rows that have none."""
    numbers = as_numbers(cells)
    negative = numbers[numbers < 0]
    if negative.nunique() != 1 or numbers[numbers >= 0].nunique() < 2:
        return []
    return [
        f"{len(negative):,} rows have the label {negative.iloc[0]:g}, the first being row {negative.index[0]}. They "
        "count as not positive. If that marks a row as unlabelled, empty those cells."
    ]


def _labels(cells: pd.Series, threshold: float | None) -> pd.Series:
    cells = cells.str.replace(r"^\[\s*(['\"]?)([^,]*?)\1\s*\]$", r"\2", regex=True)  # a list of one, saved as text
    numbers = as_numbers(cells)
    if (several := cells.index[cells.str.match(r'\[.*["\'\d]\s*,.*\]$')]).size:
        raise FairexplainError(
            f"Row {several[0]} has several labels, {cells[several[0]][:60]}. A row can have only one."
        )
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
    labels = one_spelling(cells)
    # Beside two real labels, a marker such as NA, or a word among numbers, could be a third label or a missing one.
    is_number = labels.str.fullmatch(r"-?\d+")
    is_marker = labels.isin([label for label in set(labels) if may_be_missing(label)])
    markers = labels.index[is_marker | (~is_number & (labels[is_number].nunique() > 1))]
    if markers.size and labels.nunique() > 2:
        raise FairexplainError(
            f"The label in row {markers[0]} is {labels[markers[0]]!r}. "
            "Empty the cell if the label is missing, or else correct it."
        )
    return labels


def _listed(values: Sequence[str]) -> str:
    return ", ".join(repr(value[:40]) for value in values)
