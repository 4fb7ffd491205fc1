"""Swapping each identity term for its twin."""

import random
from collections.abc import Iterator

from fairexplain.cues.edits.edit import Edit, EditKind, Material
from fairexplain.cues.terms import size_of
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.words import split_words

_CHARACTERS = 30_000


def _plan(material: Material) -> Iterator[Edit]:
    identity = IdentityTerms(material.groups)
    placebos = [term for term in material.suite.placebos if size_of(term) == 1]

    def swaps(row: int) -> list[Edit]:
        text = material.texts[row]
        if (swapped := identity.swap(text)) == text:
            return []
        pairs = zip(split_words(text), split_words(swapped), strict=False)
        changes, draw = {old: new.text for old, new in pairs if old.text != new.text}, random.Random(text)
        others = {word: draw.choice(placebos) for word in material.ordinary_words(row, len(changes))}
        return [Edit(row, changes), Edit(row, others, placebo=True)]

    return material.within(_CHARACTERS, swaps)


KIND = EditKind(
    "identity", "Identity terms are swapped: he for she, and so on. Its placebo replaces as many other words.", _plan
)
