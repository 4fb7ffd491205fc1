"""When two spellings of a label or group mean the same one."""

import unicodedata
from collections.abc import Iterable

import regex

_TRUTH = {"true": "1", "false": "0"}


def category_key(value: str) -> str:
    """Case, stray spaces, a full stop, 1 / 1.0 / true and the like make no difference; '007' and '7' do."""
    key = " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".")
    return _TRUTH.get(key) or regex.sub(r"^(-?\d+)(?:[.,]0{1,2}|(?:[.,]0+)?e\+?0+)$", r"\1", key)


def matching(value: str, known: Iterable[str]) -> str | None:
    """The known value that this one is a spelling of."""
    return next((each for each in known if category_key(each) == category_key(value)), None)
