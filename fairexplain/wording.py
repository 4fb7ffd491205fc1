"""Small pieces of English."""

from collections.abc import Callable, Sequence
from typing import Any

GAP_NAMES: dict[Any, str] = {"risk_difference": "Risk difference", "tpr_gap": "TPR gap", "fpr_gap": "FPR gap"}
GAP_TITLES: dict[Any, str] = {  # for readers who don't know those names
    "risk_difference": "Gap in giving the label",
    "tpr_gap": "Gap in misses",
    "fpr_gap": "Gap in false alarms",
}
_MOST_WORDS_QUOTED, _MOST_BYTES_QUOTED = 4, 40


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def in_ten(share: float) -> str:
    """As in "3 in 10", or "37 in 100" where tenths would be over a point and a half out."""
    if 0.09 <= share <= 0.91 and abs(share - round(share, 1)) <= 0.015:
        return f"{round(10 * share)} in 10"
    if 0 < min(share, 1 - share) < 0.0095:
        return f"{min(max(round(1000 * share), 1), 999)} in 1,000"
    return f"{round(100 * share)} in 100"


def shares_in_ten(shares: Sequence[float]) -> list[str]:
    """As `in_ten`, but all out of the same number, and one that tells them apart."""
    least = max(int(in_ten(share).rpartition(" ")[2].replace(",", "")) for share in shares)
    wholes = [whole for whole in (10, 100, 1000, 10_000) if whole >= least]
    whole = next((each for each in wholes if len({round(each * s) for s in shares}) == len(set(shares))), wholes[-1])
    return [f"{round(whole * share):,} in {whole:,}" for share in shares]


def counted(count: int, noun: str) -> str:
    """As in "1 cue" and "1,200 cues"."""
    return f"{count:,} {noun}{'s' if count != 1 else ''}"


def value_in_words(value: str, form: Callable[[str], str] = repr) -> str:
    """A cell or a reply, for an error. One that may be a row's text is not quoted, since a gate's log may be public."""
    is_prose = len(value.split()) > _MOST_WORDS_QUOTED or len(value.encode()) > _MOST_BYTES_QUOTED
    return f"a text of {len(value):,} characters" if is_prose else form(value)


def gap_in_words(kind: str) -> str:
    """Its name in the middle of a sentence."""
    return GAP_TITLES[kind].lower()


def listed(things: Sequence[str], most: int | None = None) -> str:
    """As in "a, b and c", or "a, b and 3 more"."""
    *first, last = [*things[:most], f"{len(things) - most:,} more"] if most and len(things) > most else things
    return f"{', '.join(first)} and {last}" if first else last


def points(share: float, spec: str = ".0f") -> str:
    """A difference of two shares, as in "1 point" and "+2.5 points"."""
    number = format(100 * share, spec)
    return f"{number} point{'s' if number.lstrip('+-') != '1' else ''}"


def moves(share: float, *, plural: bool = False) -> str:
    """As in "rises by 2.5 points"."""
    if not round(100 * share, 1):
        return "do not change" if plural else "does not change"
    return f"{'rise' if share > 0 else 'fall'}{'' if plural else 's'} by {points(abs(share), '.1f')}"


def quoted(words: Sequence[str], most: int | None = None) -> str:
    return listed([f"“{word}”" for word in words], most)


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
