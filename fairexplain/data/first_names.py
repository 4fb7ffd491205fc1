"""The gender that a profile's first name suggests."""

import re
from functools import cache

_CERTAINTY = 0.95
_FEWEST_BEARERS = 1000  # the list has eight people named Amazon, all women
_FIRST_WORD = re.compile(r"\s*([^\W\d_]{3,})\b(?!['’]s\b)")
_NICKNAME = re.compile(r'".*')
# "Virginia Reader" is a description, and "John and Mary" are two people.
_NOT_ONE_NAME = re.compile(
    r"&|\b(and|(customer|reader|reviewer|shopper|buyer|user|fan|lover|buff|book|bookworm|family)s?)\b"
)


def gender_of(profile: str) -> str | None:
    name = _NICKNAME.sub("", profile).lower()
    first = _FIRST_WORD.match(name)
    return _gender_of_first_name(first[1]) if first and not _NOT_ONE_NAME.search(name) else None


@cache
def _gender_of_first_name(name: str) -> str | None:
    import nomquamgender  # loads 22 MB of names

    *_, bearers, female_share = nomquamgender.NBGC().annotate(name)[0]
    if bearers < _FEWEST_BEARERS or 1 - _CERTAINTY < female_share < _CERTAINTY:
        return None
    return "female" if female_share > 0.5 else "male"
