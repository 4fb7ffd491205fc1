"""Deleting the words that the helper ranks highest."""

import random
from collections.abc import Iterator

from fairexplain.cues.edits.edit import Edit, EditKind, Material
from fairexplain.data.words import split_words

_CHARACTERS = 20_000
_WORDS = 2


def _plan(material: Material) -> Iterator[Edit]:
    def removals(row: int) -> list[Edit]:
        text = material.texts[row]
        keys = material.ranked(text) if material.ranked else []
        if not (count := min(_WORDS, len(keys) // 2)):
            return []
        # A word's repeats go with it, or they would hide what the first one does.
        return [
            Edit(row, {word: "" for word in split_words(text) if word.key in chosen}, placebo=placebo)
            for placebo, chosen in ((False, keys[:count]), (True, random.Random(text).sample(keys[count:], count)))
        ]

    return material.within(_CHARACTERS, removals)


KIND = EditKind("top", "The helper's top two words are deleted. Its placebo deletes as many other words.", _plan)
