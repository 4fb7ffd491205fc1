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
from fairexplain.data.columns import find_column, header_key
from fairexplain.data.group_columns import read_groups
from fairexplain.data.groups import UNKNOWN, Attribute, Attributes, holding, one_attribute, respelled
from fairexplain.data.label_columns import label_lists, read_answers, read_labels
from fairexplain.data.labelling import Labelling, likely_positive
from fairexplain.data.language_columns import LANGUAGE, language_of_rows
from fairexplain.data.languages.identifying import name_of
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import text_hash
from fairexplain.data.tables import from_memory, read_table
from fairexplain.data.values import as_numbers, category_key, matching
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note

_ABUSE = regex.compile(
    r"tox|hate|abus|offen|harass|insult|threat|obscen|racis|sexis|bully|unsafe|harm|profan|flag|remov"
)
_PLAIN = regex.compile(r"(?i)(true|gold)?[ _]?(labels?|class|target|y|outcome|score|truth)")  # names that say nothing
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
        )
        return [name for name in names if name]


@dataclass(frozen=True)
class LabelledTable:
    rows: pd.DataFrame  # text, label, group, the text's hash, perhaps weight and language, and each of `logged`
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
    def may_offend(self) -> bool:
        """Whether its labels, or their column's name, say that it is about abuse."""
        return bool(_ABUSE.search(" ".join([self.label_name, *self.labels]).casefold()))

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

    def in_terms_of(self, labelling: Labelling, groups: Sequence[str]) -> "LabelledTable":
        """The same rows under a study's spellings. With two labels, --positive is enough to match them."""
        labels, positive = labelling.labels, labelling.first_label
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


def load_table(data: Any, columns: Columns, encoding: str | None = None) -> LabelledTable:
    return label_cells(load_cells(data, columns.named, encoding), columns)


def load_cells(data: Any, wanted: Sequence[str] = (), encoding: str | None = None) -> pd.DataFrame:
    if isinstance(data, str | PathLike):
        return read_table(Path(data).expanduser(), wanted, encoding)
    return from_memory(data)


def label_cells(cells: pd.DataFrame, columns: Columns) -> LabelledTable:
    spoken = language_of_rows(
        cells, find_column(cells, "text", columns.text), columns.language, columns.language_column
    )
    if LANGUAGE in map(header_key, columns.groups) and LANGUAGE not in map(header_key, cells.columns):
        cells = cells.assign(**{LANGUAGE: spoken.codes.map(name_of).where((cells != "").any(axis=1), "")})
    names = {
        "text": [columns.text],
        "label": columns.labels or [None],
        "group": columns.groups or ([] if columns.members else [None]),
        "member": columns.members,
        "score": columns.scores,
        "prediction": columns.predictions,
        "weight": [columns.weight] if columns.weight else [],
    }
    found = {role: [find_column(cells, role, name) for name in own] for role, own in names.items()}
    used = [column for own in found.values() for column in own]
    if len({column.name for column in used}) < len(used):
        raise FairexplainError(
            "The text, the label and the group must be different columns, and none may be named twice."
        )
    stripped = pd.concat([column.astype(object).str.strip() for column in used], axis=1)
    kept, skipped = _usable(stripped, str(found["text"][0].name), [str(each.name) for each in found["label"]])
    found = {role: [kept[column.name] for column in own] for role, own in found.items()}
    group_cells, attributes, notes = read_groups(found["group"], found["member"], columns.bins)
    labels = read_labels(found["label"], columns.threshold, columns.positive)
    label_name = str(found["label"][0].name)
    limits.check(len(labels.names), limits.LABELS, f"different labels in the column {label_name!r}")
    texts = found["text"][0].str.replace(r"\r\n?", "\n", regex=True)
    rows = pd.DataFrame({"text": texts, "label": labels.cells, "group": group_cells}).astype(str)
    rows = rows.assign(
        hash=rows["text"].map(text_hash), **({"weight": _weights(found["weight"][0])} if columns.weight else {})
    )
    rows = rows.assign(language=spoken.codes) if spoken.language.codes[1:] else rows
    logged = {
        str(each.name): read_answers(each, are_labels=role == "prediction")
        for role in ("score", "prediction")
        for each in found[role]
    }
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
    is_a_value = len(found["label"]) > 1 and not matching(columns.positive or "", labels.names)
    return table if columns.positive is None or is_a_value else table.with_positive(columns.positive)


def _usable(rows: pd.DataFrame, text: str, labels: list[str]) -> tuple[pd.DataFrame, dict[str, list[int]]]:
    rows = rows[(rows != "").any(axis=1)]
    is_header = [
        rows[name].map({cell: header_key(cell) == header_key(name) for cell in set(rows[name])})
        for name in rows.columns.drop(text)[:2]
    ]
    # In a list, no label is an answer too: empty brackets or, where lists have none, an empty cell.
    lists = label_lists(rows[labels[0]])
    missing = ([""] if any(cell.startswith("[") for cell in lists) else []) if lists else ["", "[]"]
    faults = {
        "with no text": rows[text].isin(["", "[]"]),
        "with no label": rows[labels].isin(missing).all(axis=1),
        "that repeat the header": is_header[0] & is_header[1],
        f"over {limits.TEXT_CHARACTERS:,} characters long": rows[text].str.len() > limits.TEXT_CHARACTERS,
        "with broken Unicode": rows.sum(axis=1).map(lambda cells: bool(regex.search(r"\p{Surrogate}", cells))),
    }
    skipped, usable = {}, np.ones(len(rows), dtype=bool)
    for reason, fault in faults.items():
        if (first_fault := usable & fault.to_numpy(dtype=bool)).any():
            skipped[reason] = rows.index[first_fault].tolist()
            usable &= ~first_fault
    if not usable.any():
        raise FairexplainError("No row has a text and a label.")
    return rows[usable], skipped


def _weights(cells: pd.Series) -> pd.Series:
    weights = as_numbers(cells)
    if (wrong := cells.index[~weights.between(0, np.inf, inclusive="left")]).size:
        raise FairexplainError(
            "A weight is a number, zero or more, with no separator of thousands."
            f" The one in row {wrong[0]} is {cells[wrong[0]][:40]!r}."
        )
    if not weights.any():
        raise FairexplainError("Every weight is zero.")
    return weights


def _listed(values: Sequence[str]) -> str:
    return ", ".join(repr(value[:40]) for value in values)
