"""A correction of one text classifier's scores, written by fairexplain.

    corrected = correct(texts, scores)  # the model's probabilities of FIX["target"], in and out

Use it only with the model that it was made for. It needs nothing but Python's standard library, unless FIX["by_icu"]:
the words of a language without spaces are found by ICU's dictionaries (pip install icu4py).
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

FIX: dict[str, Any] = {}

_HANDLE_OR_LINK = re.compile(r"(?i:https?://\S+|\bwww\.\S+|\burl\b)|@\w+")
_UNSPACED = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "HALFWIDTH KATAKANA",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
    "TIBETAN",
)
# Over the kinds that `_kind` gives: a word and its hyphens, a hashtag, a run with no spaces, a flag, or another sign.
_WORD = re.compile(
    r"(?:[a1][msz]*)+(?:j(?:[a1][msz]*)+)*|(?<![a1umz_])#(?=[1mz_]*[au])(?:[a1u_][msz]*){1,40}(?![a1umz_])|(?:u[msz]*)+"
    r"|ff|[^ ](?:[ms]|ze?)*| (?:[ms]|ze?)+"
)


def correct(texts: Iterable[str], scores: Iterable[float]) -> list[float]:
    corrected = []
    for text, score in zip(texts, scores, strict=True):
        if score < 0 or score > 1.001:
            raise ValueError(f"A score must be a probability, from 0 to 1, and not {score!r}.")
        odds = min(score, 1) * math.exp(shift(text))
        corrected.append(float(odds / (odds + 1 - min(score, 1))))
    return corrected


def shift(text: str) -> float:
    """What is added to the log-odds. Each word counts once."""
    held = set(words(text))
    total = sum(FIX["words"].get(word, 0) for word in sorted(held))
    for group, weight in FIX["groups"].items():  # times the chance that the text is that group's
        guess = FIX["guesses"][group]
        odds = guess["bias"] + sum(guess["words"].get(word, 0) for word in held)
        total += weight * (1 + math.tanh(odds / 2)) / 2
    return float(max(-FIX["bound"], min(total, FIX["bound"])) + FIX["offset"])


def words(text: str) -> Iterator[str]:
    """In lower case, without handles and links."""
    letters = "".join("x" if _kind(each) in "mz" else each for each in text)  # `re` takes no mark for part of a word
    for link in reversed(list(_HANDLE_OR_LINK.finditer(letters))):
        text = f"{text[: link.start()]}. {text[link.end() :]}"
    for found in _WORD.finditer("".join(map(_kind, text))):
        run = text[found.start() : found.end()]
        for word in _by_dictionary(run) if FIX["by_icu"] and found[0][0] == "u" else [run]:
            plain = unicodedata.normalize("NFD", word).casefold().replace("’", "'").replace("\ufe0f", "")
            yield unicodedata.normalize("NFC", plain)


@lru_cache(maxsize=4096)
def _kind(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] == "M" or character == "\u200c":
        return "m"  # part of the sign before it
    if "\U0001f3fb" <= character <= "\U0001f3ff":
        return "s"  # a skin tone
    if category[0] in "LN":
        return "u" if unicodedata.name(character, "").startswith(_UNSPACED) else "a" if category[0] == "L" else "1"
    if character in "'’-\u2010\u2011":
        return "j"
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return "f"
    return " " if character.isspace() else {"#": "#", "_": "_", "\u200d": "z"}.get(character, "e")


def _by_dictionary(run: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    found: list[str] = []
    for piece in WordBreaker(run, "und"):
        if found and _kind(piece[0]) == "m":
            found[-1] += piece
        else:
            found.append(piece)
    return found
