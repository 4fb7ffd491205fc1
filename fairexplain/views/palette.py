"""One visual language. Hues are from the Okabe-Ito and Tol sets, and dashes and symbols repeat what they say."""

import zlib
from typing import NamedTuple

HELPER_HUE = "#9b7fe0"
MODEL_HUE = "#f0952b"
AGAINST_HUE = "#4ba3e3"
NEUTRAL = "#8a8f98"
INK = "#16181d"


class Style(NamedTuple):
    colour: str
    dash: str = "solid"
    symbol: str = "circle"


_STYLES = {
    "vanilla": Style("#d55e00"),
    "control": Style("#8c8c8c", "solid", "square"),
    "resampling": Style("#e69f00", "dashdot", "triangle-up"),
    "dropout": Style("#b5a642", "longdash", "triangle-down"),
    "ad": Style("#56b4e9", "solid", "star-triangle-up"),
    "ad+cbe": Style("#aa4499", "longdash", "x"),
    "ad+ibm": Style("#0072b2", "dashdot", "star"),
    "ibm": Style("#009e73", "solid", "diamond"),
    "pairing": Style("#cc79a7", "solid", "cross"),
    "resampling+cbe": Style("#a6761d", "longdashdot", "hourglass"),
    "resampling+ibm": Style("#44aa99", "longdashdot", "bowtie"),
    "helper": Style(HELPER_HUE),
}
_SPARE_COLOURS = ("#4477aa", "#ee6677", "#228833", "#66ccee", "#aa3377", "#999933", "#7a68c9")
_SPARE_DASHES = ("dash", "longdash", "dashdot")
_SPARE_SYMBOLS = ("pentagon", "star-square", "triangle-left", "triangle-right", "diamond-tall")


def style(model: str) -> Style:
    """By name alone, so that a model looks the same on every page and in every report."""
    number = zlib.crc32(model.encode())
    spares = (_SPARE_COLOURS, _SPARE_DASHES, _SPARE_SYMBOLS)
    return _STYLES.get(model) or Style(*(choices[number % len(choices)] for choices in spares))


def tint(hue: str, strength: float) -> str:
    """An opaque blend from near white to the hue, so that dark text reads on it in either theme."""
    share = 0.16 + 0.84 * strength
    return "#" + "".join(f"{round(255 - (255 - channel) * share):02x}" for channel in bytes.fromhex(hue[1:]))
