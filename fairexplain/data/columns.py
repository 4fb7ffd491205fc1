"""Which column of a table holds the text, the label and the group."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
import regex

from fairexplain.data.values import as_numbers
from fairexplain.errors import FairexplainError
from fairexplain.wording import value_in_words

ROLES = ("text", "label", "group")
_LIKELY_NAMES = {
    "text": {"text", "comment", "comment text", "review", "review text", "sentence", "tweet", "message", "body"},
    "label": {"label", "class", "target", "sentiment", "toxic", "toxicity", "rating", "score", "outcome"},
    "group": {"group", "gender", "sex", "race", "ethnicity", "identity", "religion", "age", "age group"},
}
_WITHOUT_GROUPS = (
    " If it has no groups, make them of the texts that mention each identity: --mentions race, or gender, religion, "
    "orientation or age."
)
_SCORE_NAME = regex.compile(r"score|prob|pred(ict|\b)|confidence|logit|^p ")

_TIME_NAME = regex.compile(r"^(date|day|time|datetime|timestamp|created|ts|at)$| (at|date|timestamp)$")


def header_key(name: str) -> str:
    return regex.sub(r"[\s_]+", " ", name).strip().casefold()


def roles_named(cells: Iterable[str], wanted: Sequence[str]) -> int:
    """How many of the three roles a row seems to name, were it the header."""
    keys = {header_key(cell) for cell in cells if len(cell) < 100}
    asked = keys & {header_key(name) for name in wanted}
    return len(asked) + sum(bool((keys - asked) & names) for names in _LIKELY_NAMES.values())


def find_column(cells: pd.DataFrame, role: str, name: str | None) -> pd.Series:
    matches = [i for i, column in enumerate(cells.columns) if header_key(column) == header_key(name or role)]
    if len(matches) > 1:
        raise FairexplainError(f"{len(matches)} columns are named {name or role!r}. Rename all but one.")
    if not matches:
        found = ", ".join(value_in_words(column) for column in cells.columns) or "none"
        instead = "" if name or role != "group" else _WITHOUT_GROUPS
        raise FairexplainError(
            f"There is no {name or role!r} column; the table has {found}. Name the {role}'s with --{role}-column."
            f"{instead}"
        )
    return cells.iloc[:, matches[0]]


def has_column(cells: pd.DataFrame, name: str) -> bool:
    return header_key(name) in map(header_key, cells.columns)


def named_like(cells: pd.DataFrame, role: str) -> list[str]:
    return [column for column in cells.columns if header_key(column) in _LIKELY_NAMES[role]]


def suggest_time(cells: pd.DataFrame) -> str | None:
    """By name, if its cells look like dates."""
    named = (column for column in cells.columns if _TIME_NAME.search(header_key(column)))
    return next((column for column in named if cells[column].head(20).str.match(r"\d{4}-\d\d-\d\d").all()), None)


def suggest_columns(cells: pd.DataFrame) -> dict[str, str | None]:
    """A guess for each role, by name and then by content, for the user to confirm."""
    sample = cells.loc[:, ~cells.columns.duplicated()].head(1000)
    free = list(sample.columns)
    suggested: dict[str, str | None] = {}
    is_a_log = False  # with a model's scores, and no labels
    for role in ROLES:
        named = sorted(free, key=lambda column: header_key(column) != role)
        suggested[role] = next((column for column in named if header_key(column) in _LIKELY_NAMES[role]), None)
        free = [column for column in free if column != suggested[role]]
    if header_key(suggested["label"] or "") == "score" and _has_fractions(sample[suggested["label"]]):
        suggested["label"], is_a_log = None, True
    if not suggested["text"] and free:
        suggested["text"] = max(free, key=lambda column: sample[column].str.len().sum())
    categories = (
        column
        for column in free
        if column not in (suggested["text"], suggest_time(sample)) and not _is_a_score(sample[column])
    )
    few_values = (column for column in categories if 2 <= sample[column].nunique() <= 20)
    return {
        role: None if role == "label" and is_a_log else column or next(few_values, None)
        for role, column in suggested.items()
    }


def suggest_members(cells: pd.DataFrame, roles: Mapping[str, str | None]) -> list[str]:
    """Where no column is named like a group, two or more of zeros and ones are likely one for each group."""
    if header_key(roles["group"] or "") in _LIKELY_NAMES["group"]:
        return []
    found = [name for name in _shares(cells, roles) if not _SCORE_NAME.search(header_key(name))]
    return found if len(found) > 1 else []


def suggest_score(cells: pd.DataFrame, roles: Mapping[str, str | None]) -> list[str]:
    return [name for name in _shares(cells, roles) if _SCORE_NAME.search(header_key(name))][:1]


def _is_a_score(column: pd.Series) -> bool:
    return bool(_SCORE_NAME.search(header_key(str(column.name))) or _has_fractions(column))


def _has_fractions(column: pd.Series) -> bool:
    return bool((as_numbers(column) % 1 > 0).any())


def _shares(cells: pd.DataFrame, roles: Mapping[str, str | None]) -> list[str]:
    """The columns, text and label aside, whose first cells are all from 0 to 1."""
    sample = cells.head(1000).drop(columns=[roles["text"], roles["label"]], errors="ignore")
    filled = {name: column[column.str.strip() != ""] for name, column in sample.items()}
    return [str(name) for name, column in filled.items() if len(column) and as_numbers(column).between(0, 1).all()]
