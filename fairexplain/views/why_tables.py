"""An account's tables: its words, their kinds, and the wrong texts."""

import pandas as pd

from fairexplain.metrics.accounts import Account, WordPoints
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.whys import Why
from fairexplain.views import why_words
from fairexplain.views.table import Cell, Table, estimate_cell

_KINDS = {
    "direct": "Words that name a group",
    "indirect": "Other words that give a group away",
    "label": "Words that go with the label",
    "other": "All other words",
}


def words_table(account: Account, most: int | None = None) -> Table:
    harm = account.harm

    def row(word: WordPoints) -> list[Cell]:
        return [
            Cell(word.word, why_words.KINDS[word.kind], strong=True),
            _in_points(word.points),
            *(Cell(f"{share:.1%}") for share in word.exposure),
            *(Cell(f"{100 * part:+z.1f}") for part in (word.by_exposure, word.points.value - word.by_exposure)),
        ]

    written = [f"Written by {group}" for group in (harm.group, harm.against)]
    return Table(
        ["Word", "Points", *written, "From being used more", "From being judged harder"],
        list(map(row, account.words[:most])),
    )


def kinds_table(account: Account) -> Table:
    parts = {_KINDS[kind]: each for kind, each in account.by_kind.items()}
    parts |= {"Unexplained": account.unexplained, "The whole gap": account.harm.gap}
    return Table(["Part", "Points"], [[Cell(name, strong=True), _in_points(each)] for name, each in parts.items()])


def common_table(why: Why) -> Table:
    rows = [
        [Cell(each.word, strong=True), Cell(f"{each.in_wrong:.0%}"), Cell(f"{each.in_right:.0%}")]
        for each in why.common_words
    ]
    return Table(["Word", f"In wrong texts of {why.harm.group}", "In its right ones"], rows)


def chosen_errors(
    why: Why, word: str | None = None, group: str | None = None, search: str = "", *, doubtful: bool = False
) -> pd.DataFrame:
    """Those that words explain come first."""
    errors = why.errors.sort_values("blame", key=lambda blames: ~blames.astype(bool), kind="stable")
    if word is not None:
        errors = errors[errors["blame"].map(lambda shares: word in (shares or ())).astype(bool)]
    if search.strip():
        errors = errors[errors["text"].astype(str).str.casefold().str.contains(search.strip().casefold(), regex=False)]
    errors = errors[errors["suspect"].eq(True) | errors["marked"]] if doubtful else errors
    return errors[errors["group"] == group] if group else errors


def errors_frame(errors: pd.DataFrame) -> pd.DataFrame:
    """For a spreadsheet."""

    def blamed(shares: dict[str, float] | None) -> str:
        if shares is None:
            return "not examined"
        return "; ".join(f"{word} {share:.0%}" for word, share in shares.items()) or "unexplained"

    columns = ["row", "text", "group", "label", "probability", "blame", "suspect", "marked"]
    return errors.assign(row=errors.index, blame=errors["blame"].map(blamed))[columns]


def _in_points(estimate: Estimate) -> Cell:
    return estimate_cell(Estimate(100 * estimate.value, 100 * estimate.low, 100 * estimate.high), "+.1f")
