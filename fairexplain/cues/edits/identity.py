"""Swapping each identity term for its twin."""

import random
from collections.abc import Iterator

from fairexplain.cues.edits.edit import Edit, EditKind, Material
from fairexplain.data.identity import IdentityTerms

_CHARACTERS = 30_000


def _plan(material: Material) -> Iterator[Edit]:
    identity = IdentityTerms(material.groups, material.suite.language)
    placebos = [term for term in material.suite.placebos if material.suite.size_of(term) == 1]

    def swaps(row: int) -> list[Edit]:
        text = material.texts[row]
        changes, draw = (
            {old: new for old, new in identity.changes(text).items() if old.text != new},
            random.Random(text),
        )
        if not changes or not placebos:
            return []
        others = {word: draw.choice(placebos) for word in material.ordinary_words(row, len(changes))}
        return [Edit(row, changes), Edit(row, others, placebo=True)]

    return material.within(_CHARACTERS, swaps)


KIND = EditKind(
    "identity", "Identity terms are swapped: he for she, and so on. Its placebo replaces as many other words.", _plan
)
