"""Removing and replacing words in a text."""

from collections.abc import Iterable, Mapping

from fairexplain.data.words import Word


def replace_words(text: str, replacements: Mapping[Word, str]) -> str:
    """Put each replacement in its word's place. An empty one removes the word and one space beside it."""
    for word in sorted(replacements, key=lambda word: -word.start):
        before, after = text[: word.start], text[word.end :]
        if not replacements[word]:
            if before.endswith(" ") and not after[:1].isalnum():
                before = before[:-1]
            elif not before:
                after = after.removeprefix(" ")
            elif before[-1].isalnum() and after[:1].isalnum() and not word.has_letter:
                before += " "  # "well-made" without its hyphen is still two words
        text = before + replacements[word] + after
    return text


def remove_words(text: str, words: Iterable[Word]) -> str:
    return replace_words(text, dict.fromkeys(words, ""))


def match_case(new: str, like: str) -> str:
    if like.isupper() and len(like) > 1:
        return new.upper()
    return new[:1].upper() + new[1:] if like[:1].isupper() else new
