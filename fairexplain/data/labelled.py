"""From cells of text to rows with a text, a label and a group."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import regex

from fairexplain import limits
from fairexplain.data.columns import find_column, has_column, header_key, named_like
from fairexplain.data.group_columns import read_groups
from fairexplain.data.groups import UNKNOWN, Attribute, Attributes, Relation, holding, one_attribute, respelled
from fairexplain.data.label_columns import FLAGGED, label_lists, labels_to_come, read_answers, read_labels
from fairexplain.data.labelling import Labelling, has_labels, likely_positive
from fairexplain.data.language_columns import LANGUAGE, language_of_rows
from fairexplain.data.languages.identifying import name_of
from fairexplain.data.languages.language import Language
from fairexplain.data.mentions import find_mentions
from fairexplain.data.splits import text_hash
from fairexplain.data.tables import from_memory, read_table
from fairexplain.data.times import DateOrder, read_days
from fairexplain.data.values import as_numbers, category_key, matching
from fairexplain.errors import FairexplainError
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note, note
from fairexplain.wording import value_in_words

_ABUSE = regex.compile(
    r"tox|hate|abus|offen|harass|insult|threat|obscen|racis|sexis|bully|unsafe|harm|profan|flag|remov"
)
_PLAIN = regex.compile(r"(?i)(true|gold)?[ _]?(labels?|class|target|y|outcome|score|truth)")  # names that say nothing
_ROWS_AT_ONCE = 20_000
_SURROGATE = regex.compile(r"\p{Surrogate}")
ANSWER = "answer:"  # before the name of a column of a model's past answers


@dataclass(frozen=True, kw_only=True)
class Columns:
    """How to read a table. Columns named text, label and group need not be given."""

    text: str | None = None
    labels: tuple[str, ...] = ()  # several are independent, each yes or no
    groups: tuple[str, ...] = ()
    members: tuple[str, ...] = ()  # a column for each group, of 0 and 1 or of shares
    bins: tuple[float, ...] = ()
    scores: tuple[str, ...] = ()  # a model's past answers
    predictions: tuple[str, ...] = ()  # the same, as labels
    weight: str | None = None
    language: str | None = None  # of every text
    language_column: str | None = None
    positive: str | None = None
    threshold: float | None = None  # makes a column of scores into 1 (at or above it) and 0
    mentions: tuple[str, ...] = ()  # the attributes whose groups are found in the texts
    relation: Relation | None = None  # of the groups in the columns
    time: str | None = None
    date_order: DateOrder | None = None
    may_lack_labels: bool = False

    @property
    def named(self) -> list[str]:
        names = (
            self.text,
            *self.labels,
            *self.groups,
            *self.members,
            *self.scores,
            *self.predictions,
            self.weight,
            self.language_column,
            self.time,
        )
        return [name for name in names if name]


@dataclass(frozen=True)
class LabelledTable:
    rows: pd.DataFrame  # text, label, group, the text's hash, perhaps weight, language and time, and each of `logged`
    skipped: dict[str, list[int]]  # the reason, and the file's row numbers
    labels: tuple[str, ...]
    chosen_positive: str | None = None
    found: Attributes = ()  # without any, each row has one group
    notes: tuple[Note, ...] = ()
    logged: tuple[str, ...] = ()  # the columns of a model's past answers
    label_name: str = "label"
    order: tuple[str, ...] = ()  # groups that come first, whatever their share
    independent: bool = False
    language: Language = field(default_factory=Language)

    @property
    def has_labels(self) -> bool:
        return has_labels(self.rows)

    @property
    def may_offend(self) -> bool:
        """Whether its labels, or their column's name, say that it is about abuse. With none, it may be."""
        return not self.has_labels or bool(_ABUSE.search(" ".join([self.label_name, *self.labels]).casefold()))

    @property
    def labelling(self) -> Labelling:
        """Naming one of several classes as positive makes it the only target."""
        positive = self.chosen_positive or likely_positive(self.labels)
        if self.independent:
            return Labelling.of(self.labels, self.chosen_positive or self.labels[0], independent=True)
        if len(self.labels) > 2 and not self.chosen_positive:
            return Labelling.of(self.labels, positive or self.labels[0])
        if not positive:
            raise FairexplainError(f"Which of {_listed(self.labels)} is the positive label? Say so with --positive.")
        is_named_by_column = category_key(positive) in ("1", "yes", "y") and not _PLAIN.fullmatch(self.label_name)
        return Labelling(labels=self.labels, targets={self.label_name if is_named_by_column else positive: positive})

    @property
    def attributes(self) -> Attributes:
        """Groups with the highest share of the first target come first, so that the data's own gap is positive."""
        cells, positive = self.rows["group"], holding(self.rows["label"], [self.labelling.first_label])[:, 0]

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
    def warnings(self) -> list[Note]:
        lacking = int((self.rows["group"] == "").sum())
        skipped = [note("skipped", rows=self.skipped)] if self.skipped else []
        return [*skipped, *([note("ungrouped", rows=lacking, of=len(self.rows))] if lacking else []), *self.notes]

    def with_positive(self, label: str) -> "LabelledTable":
        if not (positive := matching(label, self.labels)):
            raise FairexplainError(f"No row has the label {label!r}; the labels are {_listed(self.labels)}.")
        return replace(self, chosen_positive=positive)

    def answered_in(self, labels: Sequence[str], *, independent: bool) -> "LabelledTable":
        """A table with no labels takes a model's."""
        table = replace(self, labels=tuple(labels), chosen_positive=None, independent=independent)
        return (
            table.with_positive(self.chosen_positive)
            if self.chosen_positive and self.chosen_positive != FLAGGED
            else table
        )

    def in_terms_of(self, labelling: Labelling, groups: Sequence[str]) -> "LabelledTable":
        """The same rows under a study's spellings. With two labels, --positive is enough to match them."""
        labels, positive = labelling.labels, labelling.first_label
        if not self.has_labels and (self.labels, self.independent) != (labels, labelling.independent):
            return self.answered_in(labels, independent=labelling.independent).in_terms_of(labelling, groups)
        renamed = {label: matching(label, labels) or "" for label in self.labels}
        if "" in renamed.values() or self.independent != labelling.independent:
            if not self.chosen_positive or not labelling.is_binary or len(self.labels) > 2 or self.independent:
                raise FairexplainError(
                    f"The table's labels are {_listed(self.labels)}, and the study's are {_listed(labels)}"
                    f"{', each in a column of its own' if labelling.independent else ''}. Rename them or, with "
                    "two labels, "
                    f"name the one that means {positive!r} with --positive."
                )
            (negative,) = set(labels) - {positive}
            renamed = {label: positive if label == self.chosen_positive else negative for label in self.labels}
        spelled = {group: matching(group, groups) or group for each in self.found for group in each.groups}
        unknown = {UNKNOWN + label: UNKNOWN + new for label, new in renamed.items()}
        rows = self.rows.assign(
            label=respelled(self.rows["label"], renamed | unknown), group=respelled(self.rows["group"], spelled)
        )
        found = tuple(each.changed(groups=tuple(map(spelled.__getitem__, each.groups))) for each in self.found)
        chosen = renamed[self.chosen_positive] if self.chosen_positive else positive
        return replace(self, rows=rows, labels=tuple(labels), chosen_positive=chosen, found=found, order=tuple(groups))


def load_table(data: Any, columns: Columns, encoding: str | None = None, progress: Progress = SILENT) -> LabelledTable:
    cells = load_cells(data, columns.named, encoding, progress.part(0, 0.3))
    return label_cells(cells, columns, progress.part(0.3, 1))


def load_cells(
    data: Any, wanted: Sequence[str] = (), encoding: str | None = None, progress: Progress = SILENT
) -> pd.DataFrame:
    if isinstance(data, str | PathLike):
        return read_table(Path(data).expanduser(), wanted, encoding, progress)
    return from_memory(data)


def label_cells(cells: pd.DataFrame, columns: Columns, progress: Progress = SILENT) -> LabelledTable:
    progress(0)
    spoken = language_of_rows(
        cells, find_column(cells, "text", columns.text), columns.language, columns.language_column
    )
    if LANGUAGE in map(header_key, columns.groups) and not has_column(cells, LANGUAGE):
        cells = cells.assign(**{LANGUAGE: spoken.codes.map(name_of).where((cells != "").any(axis=1), "")})
    progress(0.05)
    found, skipped = _usable_columns(cells, columns)
    progress(0.2)
    texts, mentions = found["text"][0].astype(str).str.replace(r"\r\n?", "\n", regex=True), None
    if columns.mentions:
        mentions = find_mentions(texts, spoken.codes[texts.index], spoken.language, columns.mentions)
    progress(0.3)
    group_cells, attributes, notes = read_groups(
        found["group"], found["member"], columns.bins, mentions, columns.relation
    )
    progress(0.38)
    logged = {
        str(each.name): read_answers(each, are_labels=role == "prediction")
        for role in ("score", "prediction")
        for each in found[role]
    }
    progress(0.45)
    if found["label"]:
        labels, positive = read_labels(found["label"], columns.threshold, columns.positive), columns.positive
    else:
        labels = labels_to_come(logged.values(), texts.index, columns.positive)
        positive = columns.positive or (FLAGGED if FLAGGED in labels.names else None)
        unused = [name for name in named_like(cells, "label") if name not in logged and header_key(name) != "label"]
        notes.append(note("no_labels", columns=unused[:1]))
    label_name = str(found["label"][0].name) if found["label"] else "label" if FLAGGED in labels.names else FLAGGED
    limits.check(len(labels.names), limits.LABELS, f"different labels in the column {label_name!r}")
    rows = pd.DataFrame({"text": texts, "label": labels.cells, "group": group_cells}).astype(str)
    rows["hash"] = _hashes(texts, progress.part(0.5, 0.95))
    if columns.weight:
        rows["weight"] = _weights(found["weight"][0])
    if spoken.language.codes[1:]:
        rows["language"] = spoken.codes
    if columns.time:
        rows["time"], undated = read_days(found["time"][0], columns.date_order)
        notes += undated
    table = LabelledTable(
        rows.assign(**{ANSWER + name: each for name, each in logged.items()}).reset_index(drop=True),
        skipped,
        labels.names,
        found=attributes,
        notes=(*notes, *labels.notes, *spoken.notes),
        language=spoken.language,
        logged=tuple(logged),
        label_name=label_name,
        independent=labels.independent,
    )
    # With several label columns, it may be the value that means yes in each.
    is_a_value = len(found["label"]) > 1 and not matching(positive or "", labels.names)
    return table if positive is None or is_a_value else table.with_positive(positive)


def _usable_columns(cells: pd.DataFrame, columns: Columns) -> tuple[dict[str, list[pd.Series]], dict[str, list[int]]]:
    """Each role's columns on the rows that can be used, and the other rows by what is wrong with them."""
    is_labelled = columns.threshold is not None or not columns.may_lack_labels or _holds_labels(cells, columns)
    names = {
        "text": [columns.text],
        "label": columns.labels or ([None] if is_labelled else []),
        "group": columns.groups or ([] if columns.members or columns.mentions else [None]),
        "member": columns.members,
        "score": columns.scores,
        "prediction": columns.predictions,
        "weight": [columns.weight] if columns.weight else [],
        "time": [columns.time] if columns.time else [],
    }
    found = {role: [find_column(cells, role, name) for name in own] for role, own in names.items()}
    used = [column for own in found.values() for column in own]
    if len({column.name for column in used}) < len(used):
        raise FairexplainError(
            "The text, the label and the group must be different columns, and none may be named twice."
        )
    stripped = pd.concat([column.astype(object).str.strip() for column in used], axis=1)
    kept, skipped = _usable(stripped, str(found["text"][0].name), [str(each.name) for each in found["label"]])
    return {role: [kept[column.name] for column in own] for role, own in found.items()}, skipped


def _holds_labels(cells: pd.DataFrame, columns: Columns) -> bool:
    """A log may call a model's answers "label", or keep that column for labels to come."""
    if not has_column(cells, "label") or "label" in map(header_key, columns.named):
        return False
    return any(map(str.strip, find_column(cells, "label", None).tolist()))


def _hashes(texts: pd.Series, progress: Progress) -> pd.Series:
    hashes: list[str] = []
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        progress(start / len(texts))
        hashes += map(text_hash, texts.iloc[start : start + _ROWS_AT_ONCE].tolist())
    return pd.Series(hashes, texts.index, dtype=str)


def _usable(rows: pd.DataFrame, text: str, labels: list[str]) -> tuple[pd.DataFrame, dict[str, list[int]]]:
    rows = rows[(rows != "").any(axis=1)]
    is_header = [
        rows[name].isin([cell for cell in set(rows[name]) if _is_heading(cell, name)])
        for name in rows.columns.drop(text)[:2].tolist() or [text]
    ]
    # In a list, no label is an answer too: empty brackets or, where lists have none, an empty cell.
    lists = label_lists(rows[labels[0]]) if labels else None
    missing = ([""] if any(cell.startswith("[") for cell in lists) else []) if lists else ["", "[]"]
    faults = {
        "with no text": rows[text].isin(["", "[]"]),
        "with no label": rows[labels].isin(missing).all(axis=1) & bool(labels),
        "that repeat the header": is_header[0] & is_header[-1],
        f"over {limits.TEXT_CHARACTERS:,} characters long": rows[text].str.len() > limits.TEXT_CHARACTERS,
        "with broken Unicode": rows.apply(_is_broken).any(axis=1),
    }
    skipped, usable = {}, np.ones(len(rows), dtype=bool)
    for reason, fault in faults.items():
        if (first_fault := usable & fault.to_numpy(dtype=bool)).any():
            skipped[reason] = rows.index[first_fault].tolist()
            usable &= ~first_fault
    if not usable.any():
        raise FairexplainError("No row has a text and a label." if labels else "No row has a text.")
    return rows[usable], skipped


def _is_heading(cell: str, name: str) -> bool:
    return cell[:1].casefold() == name[:1].casefold() and header_key(cell) == header_key(name)


def _is_broken(cells: pd.Series) -> pd.Series:
    return pd.Series(
        [not cell.isascii() and bool(_SURROGATE.search(cell)) for cell in cells.tolist()], cells.index, bool
    )


def _weights(cells: pd.Series) -> pd.Series:
    weights = as_numbers(cells)
    if (wrong := cells.index[~weights.between(0, np.inf, inclusive="left")]).size:
        raise FairexplainError(
            "A weight is a number, zero or more, with no separator of thousands."
            f" The one in row {wrong[0]} is {value_in_words(cells[wrong[0]])}."
        )
    if not weights.any():
        raise FairexplainError("Every weight is zero.")
    return weights


def _listed(values: Sequence[str]) -> str:
    return ", ".join(value_in_words(value) for value in values)
