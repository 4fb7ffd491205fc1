"""Words as spans of the user's own text, and changing them. docs/languages.md says how they are found."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import regex
from icu4py.breakers import WordBreaker

from fairexplain import limits
from fairexplain.errors import FairexplainError

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\uff70\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_JOINING = r"\p{GCB=Extend}\p{GCB=SpacingMark}\u200d"  # part of the grapheme before it
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_JOINING}\p{{GCB=Prepend}}\p{{Extended_Pictographic}}]]"
_SPACED_LETTER, _UNSPACED_LETTER = (rf"[{_LETTER}{sign}[{_UNSPACED}]]" for sign in ("--", "&&"))
_RUN = rf"(?:[A-Za-z0-9]+(?![{_JOINING}])|(?={_SPACED_LETTER})\X)+"
_HASHTAG = rf"#(?<!\w#)(?=\w*\p{{L}})(?:(?={_LETTER}|_)\X){{1,40}}+(?!\w)"
_UNSPACED_RUN = rf"(?={_UNSPACED_LETTER})(?:(?={_UNSPACED_LETTER}|\p{{M}})\X)+"
_WORD = regex.compile(
    rf"{_RUN}(?:['’\-\u2010\u2011]{_RUN})*|{_HASHTAG}|{_UNSPACED_RUN}|(?=\S|[\s--\p{{Cc}}\p{{Zl}}\p{{Zp}}][{_JOINING}])\X",
    regex.V1,
)
# The same words, and sooner, where there is only ASCII.
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+(?:['-][A-Za-z0-9]+)*|#(?<!\w#)(?=\w*[A-Za-z])\w{1,40}(?!\w)|\S", re.ASCII)
_GRAPHEME, _PIECE = regex.compile(r"\X"), regex.compile(r"[^#_\-]+|.", regex.DOTALL)
_IS_UNSPACED = regex.compile(_UNSPACED_LETTER, regex.V1)
_EMOJI = regex.compile(r"[[\p{Extended_Pictographic}\p{Regional_Indicator}\u20e3]--[©®™]]", regex.V1)
_LONGEST_SPACED_WORD = 4  # characters, on average, in a text whose writer has put spaces between its words


class Word(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def key(self) -> str:
        return word_key(self.text)

    @property
    def is_term(self) -> bool:
        return is_term(self.text)


Splitter = Callable[[str, int | None], list[Word]]


def split_words(text: str, most: int | None = None) -> list[Word]:
    if text.isascii():
        return [Word(match[0], *match.span()) for match in islice(_ASCII_WORD.finditer(text), most)]
    return list(islice(_words(text), most))


def split_finely(text: str, most: int | None = None) -> list[Word]:
    """A hyphen or a # stands alone, and so does each character of a script without spaces."""
    pieces = (
        Word(piece[0], word.start + piece.start(), word.start + piece.end())
        for word in split_words(text, most)
        for piece in (_GRAPHEME if is_unspaced(word.text) else _PIECE).finditer(word.text)
    )
    return list(islice(pieces, most))


def word_keys(text: str) -> list[str]:
    """The key of each word. Quicker than `split_words`, for counting."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    if not _IS_UNSPACED.search(text):
        return list(map(word_key, _WORD.findall(text)))
    return [word.key for word in _words(text)]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends. Quicker than `split_words`, where few of the words are wanted."""
    if text.isascii():
        return [match.span() for match in _ASCII_WORD.finditer(text)]
    return [(word.start, word.end) for word in _words(text)]


def is_term(word: str) -> bool:
    """Whether it has a letter or is an emoji, and so could be a cue."""
    return any(map(str.isalpha, word)) or (not word.isascii() and bool(_EMOJI.search(word)))


def is_unspaced(word: str) -> bool:
    """Whether its script is written without spaces."""
    return not word.isascii() and bool(_IS_UNSPACED.match(word))


def is_spaced(text: str) -> bool:
    """Whether its words stand apart. Many Chinese corpora come with spaces put in."""
    runs = [run for run in text.split() if _IS_UNSPACED.search(run)] if not text.isascii() else []
    return not runs or (len(runs) > 2 and sum(map(len, runs)) <= _LONGEST_SPACED_WORD * len(runs))


def gap_between(first: str, second: str) -> str:
    return "" if is_unspaced(first) or is_unspaced(second) else " "


def join_words(keys: Sequence[str]) -> str:
    return keys[0] + "".join(gap_between(first, second) + second for first, second in pairwise(keys))


def word_key(word: str) -> str:
    """The spelling under which occurrences of a word are counted together."""
    if word.isascii():
        return word.lower()
    plain = unicodedata.normalize("NFD", word).casefold().replace("’", "'").replace("\ufe0f", "")
    return unicodedata.normalize("NFC", plain) or word


def word_list(entries: Iterable[str]) -> tuple[str, ...]:
    """The distinct words in entries as people type them: any case, with commas, spaces or line breaks."""
    return tuple(sorted({key for entry in entries for key in word_keys(entry) if is_term(key)}))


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


def _words(text: str) -> Iterator[Word]:
    for match in _WORD.finditer(text):
        start = match.start()
        for word in _by_dictionary(match[0]) if is_unspaced(match[0]) else [match[0]]:
            yield Word(word, start, start + len(word))
            start += len(word)


@lru_cache(maxsize=2**14)
def _by_dictionary(run: str) -> list[str]:
    """ICU's dictionaries now and then end a word inside a grapheme."""
    whole = set(accumulate(map(len, _GRAPHEME.findall(run))))
    ends = [end for end in accumulate(map(len, WordBreaker(run, "und"))) if end in whole]
    return [run[start:end] for start, end in pairwise([0, *ends])]


def replace_words(text: str, replacements: Mapping[Word, str]) -> str:
    """Put each replacement in its word's place. An empty one removes the word and one space beside it."""
    for word in sorted(replacements, key=lambda word: -word.start):
        before, after = text[: word.start], text[word.end :]
        if not replacements[word]:
            if before.endswith(" ") and not (is_term(after[:1]) or after[:1].isalnum() or after[:1] == "#"):
                before = before[:-1]
            elif not before:
                after = after.removeprefix(" ")
            elif before[-1].isalnum() and after[:1].isalnum() and not is_unspaced(word.text):
                before += gap_between(before[-1], after[0])  # "yes/no" without its stroke is still two words
        text = before + replacements[word] + after
    return text


def remove_words(text: str, words: Iterable[Word]) -> str:
    return replace_words(text, dict.fromkeys(words, ""))


def match_case(new: str, like: str) -> str:
    if like.isupper() and len(like) > 1:
        return new.upper()
    return new[:1].upper() + new[1:] if like[:1].isupper() else new
