"""Which groups each row is in. A row's `group` cell holds their names, joined; it is empty if they are unknown."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fairexplain.errors import FairexplainError
from fairexplain.records import Record

# Both count as white space, which no name keeps.
_JOINER = "\x1f"
_IN_NONE = UNKNOWN = "\x1e"  # before a name in a cell of labels: the row is not labelled for it


Relation = Literal["author", "mentioned", "inferred"]  # of a group to its texts
RELATIONS: tuple[Relation, ...] = get_args(Relation)


class Attribute(Record):
    """One way of dividing the rows, such as gender. Its groups may overlap."""

    name: str
    groups: tuple[str, ...]
    crossed: bool = False  # its groups are the intersections of the other attributes'
    relation: Relation | None = None  # None where nobody has said
    has_overlaps: bool = True  # whether rows that are in several of its groups are also rated apart

    @property
    def none(self) -> str:
        """Stands in a cell for a row that is known to be in none of these groups."""
        return _IN_NONE + self.name

    def members(self, cells: pd.Series) -> np.ndarray:
        """[rows, groups]"""
        return holding(cells, self.groups)

    def known(self, cells: pd.Series) -> np.ndarray:
        """[rows]: whether the row says which of these groups it is in."""
        return np.asarray(holding(cells, (*self.groups, self.none)).any(axis=1))

    def only_group(self, cells: pd.Series) -> pd.Series:
        """Each row's group, or nothing if it has none or several. This is what a helper learns."""
        members = self.members(cells)
        names = np.array([*self.groups, ""], dtype=object)
        return pd.Series(names[np.where(members.sum(axis=1) == 1, members.argmax(axis=1), -1)], cells.index, dtype=str)


Attributes = tuple[Attribute, ...]


def one_attribute(groups: Iterable[str], relation: Relation | None = None) -> Attributes:
    return (Attribute(name="group", groups=tuple(groups), relation=relation),)


def parse_relation(spelling: str | None) -> Relation | None:
    key = (spelling or "").strip().lower().removesuffix("s")
    if key and key not in RELATIONS:
        raise FairexplainError(f"{spelling!r} is not how a group stands to its texts. Use {', '.join(RELATIONS)}.")
    return next((relation for relation in RELATIONS if relation == key), None)


def every_group(attributes: Iterable[Attribute]) -> list[str]:
    return [group for attribute in attributes for group in attribute.groups]


def as_cell(names: Iterable[str]) -> str:
    return _JOINER.join(names)


def names_in(cell: str) -> list[str]:
    return cell.split(_JOINER) if cell else []


def in_words(cell: str) -> str:
    return ", ".join(name for name in names_in(cell) if not name.startswith(_IN_NONE))


def holding(cells: pd.Series, names: Iterable[str]) -> np.ndarray:
    """[rows, names]: whether each cell holds each name."""
    codes, distinct = pd.factorize(cells)
    wanted = list(names)
    by_cell = [[name in held for name in wanted] for held in (set(names_in(cell)) for cell in distinct)]
    return np.array(by_cell, dtype=bool).reshape(len(distinct), len(wanted))[codes]


def respelled(cells: pd.Series, spellings: Mapping[str, str]) -> pd.Series:
    return cells.map({cell: as_cell(spellings.get(name, name) for name in names_in(cell)) for cell in set(cells)})
