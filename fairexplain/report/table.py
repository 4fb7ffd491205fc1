"""A table whose cells may be estimates, drawn as HTML, Markdown, text or plain numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import regex
import rich.box
import rich.table
from rich.text import Text

from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import Gap
from fairexplain.audit.titles import Titles
from fairexplain.report.glossary import TERMS
from fairexplain.report.markup import plain_markdown, printable, render
from fairexplain.report.notes import doubts
from fairexplain.report.palette import style


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    colour: str | None = None
    strong: bool = False
    estimate: Estimate | None = None
    wraps: bool = False
    aside: str = ""  # the part of an estimate's detail that is not its interval
    marked: bool = False  # for attention
    faint: bool = False  # in a row's first cell, the whole row steps back
    name: str = ""  # what programs and options call a model or a group, where `text` is its title
    figures: Mapping[str, object] | None = None  # for a CSV, in place of its words: by what each adds to the heading

    @property
    def is_known(self) -> bool:
        return self.estimate is None or self.estimate.known


def model_cell(name: str, detail: str = "", titles: Titles | None = None) -> Cell:
    return Cell(titles.model_label(name) if titles else name, detail, style(name).colour, strong=True, name=name)


def group_cell(name: str, titles: Titles) -> Cell:
    return Cell(titles.group_label(name), strong=True, name=name)


def estimate_cell(estimate: Estimate, spec: str = ".3f", *, strong: bool = False, detail: str = "") -> Cell:
    spec = spec.replace(".", "z.")  # no minus sign on a zero
    interval = "" if math.isnan(estimate.low) else f"{estimate.low:{spec}} to {estimate.high:{spec}}"
    asides = [detail, doubts(estimate)] if isinstance(estimate, Gap) else [detail]
    text = f"{estimate.value:{spec}}" if estimate.known else "can't say"
    aside = "; ".join(filter(None, asides))
    return Cell(text, "; ".join(filter(None, [interval, aside])), strong=strong, estimate=estimate, aside=aside)


def _as_figure(cell: Cell) -> str | float:
    """A count or a share as a number. Bold cells are the names of things, which may be digits."""
    if cell.strong or not regex.fullmatch(r"[+-]?(0|[1-9][0-9]{0,2}(,[0-9]{3})*)(\.[0-9]+)?%?", cell.text):
        return cell.text
    digits = cell.text.replace(",", "")
    return float(f"{digits[:-1]}e-2") if digits.endswith("%") else float(digits) if "." in digits else int(digits)


def _printed(cell: Cell) -> Text:
    """A model's own name follows its title, since that is what --model takes."""
    name = f" ({cell.name})" if cell.colour and cell.name not in ("", cell.text) else ""
    return Text.assemble(printable(cell.text + name), (printable(f"\n{cell.detail}" if cell.detail else ""), "dim"))


def _heading(column: str) -> str:
    return column if regex.fullmatch(r"[\p{L}\p{N} ]*", column) else plain_markdown(column)


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def label(self) -> str:
        """What a screen reader calls it."""
        first, *others = self.columns
        return f"{', '.join(others)}, by {first}" if first else ", ".join(filter(None, others)) or "Facts"

    def without(self, *columns: str) -> "Table":
        kept = [at for at, column in enumerate(self.columns) if column not in columns]
        return Table([self.columns[at] for at in kept], [[row[at] for at in kept] for row in self.rows])

    def without_unknown(self) -> "Table":
        """Without the columns in which nothing could be estimated."""
        return self.without(
            *(name for at, name in enumerate(self.columns) if not any(row[at].is_known for row in self.rows))
        )

    def html(self) -> str:
        return render("table.html", label=self.label, columns=self.columns, rows=self.rows, terms=TERMS)

    def markdown(self) -> str:
        def written(cell: Cell) -> str:
            text = cell.text if cell.estimate else plain_markdown(cell.text)
            detail = cell.detail if not cell.detail.strip("0123456789+-.% to") else plain_markdown(cell.detail)
            return (f"**{text}**" if cell.strong and cell.estimate else text) + (f" ({detail})" if detail else "")

        lines = [
            map(_heading, self.columns),
            ["---"] * len(self.columns),
            *([written(cell) for cell in row] for row in self.rows),
        ]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def rich(self) -> rich.table.Table:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for column in self.columns:
            table.add_column(Text(printable(column)), overflow="fold")
        for row in self.rows:
            table.add_row(*map(_printed, row))
        return table

    def frame(self) -> pd.DataFrame:
        """Each estimate as three numeric columns. Whatever else its cell says comes last."""

        def spread(column: str, cell: Cell) -> dict[str, object]:
            if cell.figures is not None:
                return {f"{column} {name}".strip(): each for name, each in cell.figures.items()}
            if not (estimate := cell.estimate):
                return {column: cell.name or _as_figure(cell)} | (
                    {f"{column} note": cell.detail} if cell.detail else {}
                )
            numbers = {column: estimate.value, f"{column} low": estimate.low, f"{column} high": estimate.high}
            if isinstance(estimate, Gap) and estimate.groups:
                return numbers | {f"{column} groups": " minus ".join(estimate.groups)}
            return dict(numbers)

        spread_rows = (map(spread, self.columns, row) for row in self.rows)
        figures = pd.DataFrame([{name: value for part in row for name, value in part.items()} for row in spread_rows])
        asides = [
            {f"{name} note": e.aside for name, e in zip(self.columns, row, strict=True) if e.aside} for row in self.rows
        ]
        return figures.join(pd.DataFrame(asides, figures.index))
