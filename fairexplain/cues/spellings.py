"""Which words may be spellings or inflections of one another. It goes by their letters, and needs no word list."""

import regex

_HANGUL, _ARABIC = regex.compile(r"\p{Hangul}"), regex.compile(r"\p{Arabic}")
_DRAWN_OUT = regex.compile(r"(\p{L})\1{2,}")
_ARABIC_MARKS = regex.compile(r"[\p{Mn}\u0640]")
_ARABIC_CLITICS = regex.compile(r"^[وف]?(?:[بك]?ال|لل)|^[وفبل]")  # and, so, with, like, for, the
_LONGEST_ENDING = 3


def stems_of(word: str) -> set[str]:
    """Two words that share one of these may be the same word. A Hangul letter is a whole syllable."""
    plain = word.removeprefix("#")
    if _ARABIC.match(plain):
        plain = _ARABIC_MARKS.sub("", plain)
        bases, shortest = {plain, _ARABIC_CLITICS.sub("", plain)}, 3
    else:
        bases = {_DRAWN_OUT.sub(kept, plain) for kept in (r"\1", r"\1\1")} if _DRAWN_OUT.search(plain) else {plain}
        shortest = 2 if _HANGUL.match(plain) else 4
    stems = {base[:end] for base in bases for end in range(max(len(base) - _LONGEST_ENDING, shortest), len(base) + 1)}
    return stems | {word} | {base.removesuffix("s") for base in bases if len(base) >= shortest}


def is_spelling_of(word: str, name: str) -> bool:
    return not stems_of(word).isdisjoint(stems_of(name))
