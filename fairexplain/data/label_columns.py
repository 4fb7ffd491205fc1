"""From the columns in which people keep labels, and a model's past answers, to each row's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd
import regex

from fairexplain import limits
from fairexplain.data.groups import UNKNOWN, as_cell
from fairexplain.data.labelling import likely_positive, negated
from fairexplain.data.values import as_numbers, category_key, items_of, matching, may_be_missing, one_spelling
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note
from fairexplain.wording import value_in_words

FLAGGED = "flagged"
_NO = {"0", "-1", "no", "n"}
_LIST_OF_ONE = r"^\[\s*(['\"]?)([^,]*?)\1\s*\]$"


class Labels(NamedTuple):
    cells: pd.Series
    names: tuple[str, ...]
    independent: bool
    notes: list[Note]


def label_lists(cells: pd.Series) -> dict[str, list[str]] | None:
    """Each cell's labels, if any holds several. Outside brackets, a part of a list must also stand alone."""
    distinct = set(cells) - {""}
    alone = {category_key(cell) for cell in distinct}
    lists = {cell: items_of(cell, alone) for cell in distinct}
    several = (items for cell, items in lists.items() if len(items) > 1)
    is_list = any(cell.startswith("[") and len(lists[cell]) > 1 for cell in lists) or any(
        category_key(item) in alone for items in several for item in items
    )
    return lists if is_list else None


def read_labels(columns: Sequence[pd.Series], threshold: float | None, positive: str | None) -> Labels:
    limits.check(len(columns), limits.LABELS, "label columns")
    if threshold is not None and (highest := pd.concat(map(as_numbers, columns)).max()) < threshold:
        raise FairexplainError(f"No score reaches the threshold, {threshold:g}. The highest is {highest:g}.")
    notes = [each for cells in columns for each in _unlabelled(cells)]
    if len(columns) > 1:
        _check_positive(columns, threshold, positive)
        marks = [_marks(cells, threshold, positive) for cells in columns]
        cells = pd.Series([as_cell(filter(None, row)) for row in zip(*marks, strict=True)], columns[0].index)
        return Labels(cells, tuple(_name(each) for each in columns), True, notes)
    if lists := label_lists(columns[0]):
        return _listed(columns[0], lists)
    cells = _one_each(columns[0], threshold)
    return Labels(cells, tuple(sorted(set(cells))), False, notes)


def labels_to_come(answers: Iterable[pd.Series], rows: pd.Index, positive: str | None) -> Labels:
    """For a table with no labels: those that its past answers name, or else a yes and a no."""
    lists = {each for column in answers for each in set(column) if isinstance(each, frozenset)}
    named = sorted(set(one_spelling(pd.Series([label for each in lists for label in each], dtype=object))))
    independent = any(len(each) != 1 for each in lists) and bool(named)
    if len(named) < 2 and not independent:
        yes = positive or likely_positive(named) or FLAGGED
        named = [*([label for label in named if not matching(label, [yes])] or [negated(yes)]), yes]
    return Labels(pd.Series(UNKNOWN, rows), tuple(named), independent, [])


def read_answers(cells: pd.Series, *, are_labels: bool) -> pd.Series:
    """A model's past answers: each a number, or a set of labels, or None where it gave none."""
    given = cells[~cells.map({cell: not cell or may_be_missing(cell) for cell in set(cells)}).astype(bool)]
    numbers = as_numbers(given)
    if are_labels or numbers.notna().mean() < 0.5:
        lists = label_lists(given) or {cell: items_of(cell, ()) if cell[0] == "[" else [cell] for cell in set(given)}
        answers = given.map({cell: frozenset(items) for cell, items in lists.items()})
    elif (wrong := given.index[numbers.isna()]).size:
        raise FairexplainError(
            f"The score in row {wrong[0]} is {value_in_words(given[wrong[0]])}. "
            "Empty the cell if the model gave no answer."
        )
    else:
        answers = numbers
    return answers.astype(object).reindex(cells.index).where(cells.index.isin(given.index), None)


def _name(cells: pd.Series) -> str:
    return " ".join(str(cells.name).split())


def _check_positive(columns: Sequence[pd.Series], threshold: float | None, positive: str | None) -> None:
    if positive is None:
        return
    values = {value for cells in columns for value in _one_each(cells[cells != ""], threshold).unique()}
    if not matching(positive, [*map(_name, columns), *(value for value in values if category_key(value) not in _NO)]):
        raise FairexplainError(
            f"--positive would do nothing: {positive!r} is neither a label column nor the value that means yes in one."
        )


def _marks(cells: pd.Series, threshold: float | None, positive: str | None) -> pd.Series:
    """What one of several label columns adds to each row's cell."""
    name, labels = _name(cells), _one_each(cells[cells != ""], threshold)
    values = [value for value in sorted(set(labels)) if category_key(value) not in _NO]
    yes = matching(positive or "", values) or matching(name, values) or likely_positive(sorted(set(labels)))
    if len(values) > 1 + bool(yes) or (values and not yes):
        held = ", ".join(map(value_in_words, values[:5]))
        raise FairexplainError(
            f"Each of several label columns says yes or no, and {name!r} holds {held}. "
            "Write 1 and 0, or name the value that means yes with --positive."
        )
    if len(labels) < len(cells) and (labels == yes).all():
        raise FairexplainError(
            f"The column {name!r} never says no, and an empty cell means not labelled. Write 0 where it means no."
        )
    return (labels == yes).map({True: name, False: ""}).reindex(cells.index, fill_value=UNKNOWN + name)


def _listed(cells: pd.Series, lists: dict[str, list[str]]) -> Labels:
    if repeating := next((cell for cell in sorted(lists) if len(set(lists[cell])) < len(lists[cell])), None):
        raise FairexplainError(
            f"Row {cells.index[cells == repeating][0]} lists a label twice, in {repeating[:60]}. A list holds the "
            "names of a row's labels; give a list of 0 and 1 as one column for each label."
        )
    every = pd.Series([item for cell in cells if cell for item in lists[cell]], dtype=object)
    spelled = dict(zip(every, one_spelling(every), strict=True))
    joined = {cell: as_cell(sorted({spelled[item] for item in items})) for cell, items in lists.items()}
    example = min(cell for cell in lists if len(lists[cell]) > 1)
    notes = [note("label_lists", cell=example[:60], empty=int((cells == "").sum()))]
    return Labels(cells.map(joined | {"": ""}), tuple(sorted(set(spelled.values()))), True, notes)


def _unlabelled(cells: pd.Series) -> list[Note]:
    """One negative number beside labels that are not may be a label, or may mark the rows that have none."""
    numbers = as_numbers(cells)
    negative = numbers[numbers < 0]
    if negative.nunique() != 1 or numbers[numbers >= 0].nunique() < 2:
        return []
    return [note("negative_label", rows=len(negative), label=float(negative.iloc[0]), row=int(negative.index[0]))]


def _one_each(cells: pd.Series, threshold: float | None) -> pd.Series:
    distinct = cells.drop_duplicates()
    cells = cells.map(distinct.str.replace(_LIST_OF_ONE, r"\2", regex=True).set_axis(distinct))
    numbers = as_numbers(cells)
    if threshold is not None:
        if numbers.isna().any():
            row = numbers.index[numbers.isna()][0]
            raise FairexplainError(
                f"A threshold needs scores, and the label in row {row} is {value_in_words(cells[row])}. "
                "For a model's own threshold, use --decision-threshold."
            )
        return (numbers >= threshold).map({True: "1", False: "0"})
    if (fractional := numbers.index[numbers % 1 > 0]).size:
        raise FairexplainError(
            f"The label in row {fractional[0]} is a score, {cells[fractional[0]]}. "
            "Set the threshold from which a row is positive (--threshold on the command line)."
        )
    labels = one_spelling(cells).astype(object)
    # Beside two real labels, a marker such as NA, or a word among numbers, could be a third label or a missing one.
    is_number = labels.isin([label for label in set(labels) if regex.fullmatch(r"-?\d+", label)])
    is_marker = labels.isin([label for label in set(labels) if may_be_missing(label)])
    markers = labels.index[is_marker | (~is_number & (labels[is_number].nunique() > 1))]
    if markers.size and labels.nunique() > 2:
        raise FairexplainError(
            f"The label in row {markers[0]} is {value_in_words(labels[markers[0]])}. "
            "Empty the cell if the label is missing, or else correct it."
        )
    return labels
