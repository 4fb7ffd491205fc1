"""From the columns in which people keep groups to each row's groups."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

import numpy as np
import pandas as pd

from fairexplain import limits
from fairexplain.data.groups import Attribute, Attributes, Relation, as_cell
from fairexplain.data.mentions import Mentions
from fairexplain.data.values import as_numbers, category_key, items_of, may_be_missing, one_spelling
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note
from fairexplain.wording import value_in_words

MOST_INTERSECTIONS = 500
_MEMBER_FROM = 0.5
_MANY_NUMBERS = 10
_YES_OR_NO = {"yes": "1", "y": "1", "x": "1", "no": "0", "n": "0"}


@dataclass
class _Column:
    name: str
    groups: pd.Series  # by row: a tuple of names, or None where they are unknown
    notes: list[Note] = field(default_factory=list)
    relation: Relation | None = None
    has_overlaps: bool = True

    @property
    def names(self) -> list[str]:
        return sorted({name for groups in set(self.groups) for name in groups or ()})


def read_groups(
    columns: Sequence[pd.Series],
    members: Sequence[pd.Series],
    bins: Sequence[float],
    mentions: Mentions | None = None,
    relation: Relation | None = None,
) -> tuple[pd.Series, Attributes, list[Note]]:
    """Each row's group cell, the attributes, and what the user should know of how they were read.

    `relation` is that of the groups in the columns.
    """
    cut = [bool(bins) and _is_numeric(cells) for cells in columns]
    if bins and not any(cut):
        raise FairexplainError("Bins cut a group column of numbers, such as ages, and there is none.")
    read = [_binned(cells, bins) if is_cut else _named(cells) for cells, is_cut in zip(columns, cut, strict=True)]
    read = [replace(column, relation=relation) for column in read + ([_memberships(members)] if members else [])]
    read = _told_apart(read + ([_mentioned(mentions)] if mentions else []))
    attributes = [
        Attribute(
            name=column.name, groups=tuple(column.names), relation=column.relation, has_overlaps=column.has_overlaps
        )
        for column in read
    ]
    rows = list(zip(*(column.groups for column in read), strict=True))
    crossings = {row: _intersections(row) for row in set(rows)}
    cells = {
        row: as_cell(
            [
                *(
                    name
                    for each, own in zip(attributes, row, strict=True)
                    if own is not None
                    for name in own or [each.none]
                ),
                *crossed,
            ]
        )
        for row, crossed in crossings.items()
    }
    if crossed := sorted({name for names in crossings.values() for name in names}):
        limits.check(len(crossed), MOST_INTERSECTIONS, "intersections of groups")
        attributes.append(
            Attribute(name=" & ".join(column.name for column in read), groups=tuple(crossed), crossed=True)
        )
    for column in read:
        if not column.names:
            raise FairexplainError(f"No row has a group in {column.name!r}.")
    notes = [each for column in read for each in column.notes]
    return pd.Series([cells[row] for row in rows], read[0].groups.index), tuple(attributes), notes


def _intersections(row: tuple[tuple[str, ...] | None, ...]) -> list[str]:
    return [" & ".join(names) for names in product(*(own or () for own in row))] if len(row) > 1 else []


def _told_apart(columns: list[_Column]) -> list[_Column]:
    """Two columns may both have an "other"."""
    uses = Counter(name for column in columns for name in column.names)
    for column in columns:
        if any(uses[name] > 1 for name in column.names):
            column.groups = column.groups.map(lambda own, c=column: own and tuple(f"{c.name}: {name}" for name in own))
    return columns


def _named(cells: pd.Series) -> _Column:
    title, distinct = str(cells.name), set(cells)
    alone = {category_key(cell) for cell in distinct}
    items = {cell: items_of(cell, alone) for cell in distinct - {""}}
    every = pd.Series([item for cell in cells.tolist() if cell for item in items[cell]], dtype=object)
    spelled = dict(zip(every.tolist(), one_spelling(every).tolist(), strict=True))
    by_cell = {cell: tuple(sorted({spelled[item] for item in own})) for cell, own in items.items()}
    column = _Column(title, pd.Series([by_cell.get(cell) for cell in cells], cells.index, object))
    count = len(column.names)
    if count > _MANY_NUMBERS and _is_numeric(cells):
        if count > limits.GROUPS:
            raise FairexplainError(
                f"The column {title!r} holds {count:,} different numbers. Cut it into ranges, as with --bins 30,50."
            )
        column.notes.append(note("numeric_groups", column=title, count=count))
    limits.check(count, limits.GROUPS, f"different groups in the column {title!r}")
    if listing := next((cell for cell in sorted(by_cell) if len(by_cell[cell]) > 1), None):
        column.notes.append(note("group_lists", cell=listing[:60], column=title))
    column.notes += [
        note("maybe_missing", group=name, column=title) for name in column.names if may_be_missing(name, loosely=True)
    ]
    return column


def _is_numeric(cells: pd.Series) -> bool:
    numbers = as_numbers(cells[cells != ""])
    return bool(numbers.notna().mean() > 0.5 and numbers.nunique() > 2)


def _binned(cells: pd.Series, bins: Sequence[float]) -> _Column:
    edges = sorted(set(bins))
    if not all(map(math.isfinite, edges)):
        raise FairexplainError("Bins are the numbers at which a range starts, as in 30,50.")
    numbers = _numbers_or_missing(cells, "Bins need numbers")
    between = (f"{low:g} to under {high:g}" for low, high in pairwise(edges))
    names = [f"under {edges[0]:g}", *between, f"{edges[-1]:g} and over"]
    ranges = np.searchsorted(edges, numbers, side="right")
    groups = [None if math.isnan(number) else (names[at],) for number, at in zip(numbers, ranges, strict=True)]
    return _Column(str(cells.name), pd.Series(groups, cells.index, object))


def _memberships(columns: Sequence[pd.Series]) -> _Column:
    """A row whose cells are all empty was not annotated, which is not the same as being in no group."""
    limits.check(len(columns), limits.GROUPS, "member columns")
    shares = pd.DataFrame({" ".join(str(cells.name).split()): _shares(cells) for cells in columns})
    names, outside = np.array(shares.columns, dtype=object), (f"not {shares.columns[0]}",) if len(columns) == 1 else ()
    held, known = (shares >= _MEMBER_FROM).to_numpy(), shares.notna().any(axis=1)
    notes = [note("empty_group", group=name) for name in names[~held.any(axis=0)]]
    return _Column("membership", _names_held(names, held, known, outside), notes)


def _mentioned(mentions: Mentions) -> _Column:
    """Whatever attributes were asked for, they are one: a text mentions any number of groups, or none.

    A text that names two groups is seldom about those who are in both, so such texts are no group of their own.
    """
    groups = _names_held(np.array(mentions.held.columns, dtype=object), mentions.held.to_numpy(), mentions.known)
    return _Column("mentions", groups, mentions.notes, "mentioned", has_overlaps=False)


def _names_held(names: np.ndarray, held: np.ndarray, known: pd.Series, outside: tuple[str, ...] = ()) -> pd.Series:
    """`held` is [rows, names]."""
    mixes = pd.DataFrame(held).groupby(list(range(len(names)))).ngroup().to_numpy()
    first = np.unique(mixes, return_index=True)[1]
    distinct = np.array([*(tuple(names[own]) or outside for own in held[first]), None], dtype=object)
    return pd.Series(distinct[np.where(known, mixes, -1)], known.index, object)


def _shares(cells: pd.Series) -> pd.Series:
    distinct = cells.drop_duplicates()
    plain = distinct.map(category_key).map(lambda key: _YES_OR_NO.get(key, key))
    shares = cells.map(_numbers_or_missing(plain, "A member column holds 0, 1 or a share").set_axis(distinct))
    if (outside := shares.index[(shares < 0) | (shares > 1)]).size:
        raise FairexplainError(
            f"A member column holds 0, 1 or a share between them, and {cells.name!r} in row {outside[0]} is "
            f"{value_in_words(cells[outside[0]], str)}."
        )
    return shares


def _numbers_or_missing(cells: pd.Series, rule: str) -> pd.Series:
    numbers = as_numbers(cells)
    for row, cell in cells[numbers.isna() & (cells != "")].drop_duplicates().items():
        if not may_be_missing(cell, loosely=True):
            raise FairexplainError(f"{rule}, and {cells.name!r} in row {row} is {value_in_words(cell)}.")
    return numbers
