"""Removing and replacing words in a text."""

from collections.abc import Iterable, Mapping

from fairexplain.data.words import Word, gap_between, is_term, is_unspaced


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
