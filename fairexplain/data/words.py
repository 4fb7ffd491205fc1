"""Words as spans of the user's own text, found without any model's tokenizer."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import NamedTuple

import regex

from fairexplain import limits
from fairexplain.errors import FairexplainError

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_LETTER_OR_DIGIT = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_RUN = rf"{_LETTER_OR_DIGIT}[{_LETTER_OR_DIGIT}\p{{M}}\u200c\u200d]*"
_WORD = regex.compile(rf"{_RUN}(?:['’]{_RUN})*|(?=\S)\X", regex.V1)
_UNSPACED_START = regex.compile(f"[{_UNSPACED}]")


class Word(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def key(self) -> str:
        return word_key(self.text)

    @property
    def has_letter(self) -> bool:
        return any(character.isalpha() for character in self.text)

    @property
    def is_content(self) -> bool:
        return self.has_letter and is_content(self.key)


def split_words(text: str, most: int | None = None) -> list[Word]:
    return [Word(match[0], *match.span()) for match in islice(_WORD.finditer(text), most)]


def word_keys(text: str) -> list[str]:
    """The words of a text that is already in lower case. Quicker than `split_words`, for counting."""
    return _WORD.findall(text)


def is_content(key: str) -> bool:
    return key.split("'")[0] not in _stop_words()


def is_unspaced(word: str) -> bool:
    """Whether its script is written without spaces."""
    return not word.isascii() and bool(_UNSPACED_START.match(word))


def word_key(word: str) -> str:
    """The spelling under which occurrences of a word are counted together."""
    return word.casefold().replace("’", "'")


def word_list(entries: Iterable[str]) -> tuple[str, ...]:
    """The distinct words in entries as people type them: any case, with commas, spaces or line breaks."""
    return tuple(sorted({word.key for entry in entries for word in split_words(entry) if word.has_letter}))


def check_text(text: object) -> None:
    if isinstance(text, tuple | list | dict):
        raise FairexplainError("Give one text, as a string. Pairs and lists of texts are not supported.")
    if not isinstance(text, str):
        raise FairexplainError(f"The text must be a string, not {type(text).__name__}.")
    if not text.strip():
        raise FairexplainError("The text is empty. Type or paste something to explain.")
    limits.check(len(text), limits.TEXT_CHARACTERS, "characters of text")
    if regex.search(r"\p{Surrogate}", text):
        raise FairexplainError("The text holds bytes that are not valid Unicode. Pass it as UTF-8.")


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # a second to import

    negated = ("don", "doesn", "didn", "isn", "aren", "wasn", "weren", "couldn", "wouldn", "shouldn", "ain")
    return ENGLISH_STOP_WORDS | frozenset(negated)
