"""Users' text, kept as text in HTML, Markdown, chart labels, terminals and spreadsheets."""

import html
from functools import cache
from typing import Any

import jinja2
import pandas as pd
import regex
from markupsafe import Markup, escape

from fairexplain.paths import app_root
from fairexplain.report.glossary import model_meaning

_RIGHT_TO_LEFT = regex.compile(r"[\p{bc=R}\p{bc=AL}](?:[^“”\p{bc=L}(),;:<>\u2068\u2069]*[\p{bc=R}\p{bc=AL}])?\p{M}*")

# All punctuation but what is never markup where it stands, so that a model card's source reads well too.
_MARKUP = regex.compile(r"(?<=^\d+)[.)]|(?![,%'.();/]|: |(?<=\w)-\w)[!-/:-@\[-`{-~]")


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def stylesheet(name: str) -> str:
    return (app_root() / "assets" / "styles" / f"{name}.css").read_text(encoding="utf-8")


def isolated(text: str) -> str:
    """Unmarked, two right-to-left quotations in an English sentence change places, and take its numbers with them."""
    return text if text.isascii() or "\u2068" in text else _RIGHT_TO_LEFT.sub("\u2068\\g<0>\u2069", text)


def plain_html(text: str) -> str:
    return html.escape(isolated(text))


def plain_markdown(text: object) -> str:
    """Escapes what can be markup. Links and :shortcodes: are found after escaping, so those are broken too."""
    unlinked = regex.sub(r"(?<=:)(?=\S)|(?<=@)|(?<=\bwww)(?=\.)|(?<=[-<>=])(?=[->=])", "\u2060", str(text))
    return regex.sub(_MARKUP, r"\\\g<0>", isolated(" ".join(unlinked.split())))


def plain_label(text: object) -> str:
    """For Plotly, which reads some HTML in labels and %{...} in hover text."""
    return html.escape(isolated(str(text)), quote=False).replace("%{", "%\u2060{").replace("$", "&#36;")


def printable(text: str) -> str:
    """A control character would be a command to a terminal. Each becomes a space, so that positions hold."""
    return regex.sub(r"[^\P{Cc}\n]", " ", text)


def safe_csv(table: pd.DataFrame) -> bytes:
    """A spreadsheet runs a cell that starts with = + - or @, unless it starts with an apostrophe."""

    def defused(cell: object) -> object:
        return (
            f"'{cell}"
            if isinstance(cell, str) and regex.match(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]", cell)
            else cell
        )

    return str(table.map(defused).rename(columns=defused).to_csv(index=False, quoting=2)).encode("utf-8-sig")


def _as_typed(text: str) -> Markup:
    """Streamlit dedents the HTML that it is given, so line breaks are written as entities."""
    return escape(text).replace("\r", Markup("&#13;")).replace("\n", Markup("&#10;"))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fairexplain.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: isolated(value) if type(value) is str else value,  # a user's own text is `Markup`
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"as_typed": _as_typed, "markdown": plain_markdown, "meaning": model_meaning}
    environment.globals["stylesheet"] = lambda name: Markup(stylesheet(name))
    return environment
