"""One visual language. Hues are from the Okabe-Ito and Tol sets, and dashes and symbols repeat what they say."""

import zlib
from typing import NamedTuple

HELPER_HUE = "#9b7fe0"
MODEL_HUE = "#f0952b"
AGAINST_HUE = "#4ba3e3"
NEUTRAL = "#8a8f98"
INK = "#16181d"
PICK = "pick"  # the selection that a click on a chart makes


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
    "ad-output": Style("#4477aa", "solid", "star-triangle-down"),
    "ad-output+cbe": Style("#882255", "longdash", "x"),
    "ad-output+ibm": Style("#7a68c9", "dashdot", "hexagram"),
    "parity+ibm": Style("#ee3377", "solid", "star-diamond"),
    "mend": Style("#228833", "dash", "hexagon"),
    "corrected": Style("#0072b2", "dash", "pentagon"),
    "threshold": Style("#4477aa", "dash", "square"),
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
    """From near white to the hue. INK reads on all of them."""
    return _blend("#ffffff", hue, 0.16 + 0.84 * strength)


def shade(hue: str, strength: float) -> str:
    """From near black toward the hue, as far as white reads on it."""
    return _blend(INK, hue, 0.16 + 0.46 * strength)


def highlight(hue: str, strength: float) -> str:
    """A CSS colour that stands out more as strength grows, in a light theme and in a dark one."""
    return f"light-dark({tint(hue, strength)}, {shade(hue, strength)})"


def _blend(ground: str, hue: str, share: float) -> str:
    channels = zip(bytes.fromhex(ground[1:]), bytes.fromhex(hue[1:]), strict=True)
    return "#" + bytes(round(under + share * (over - under)) for under, over in channels).hex()
