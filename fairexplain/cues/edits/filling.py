"""Filling the slot of a probe's sentences."""

from collections.abc import Iterator

from fairexplain.cues.edits.edit import Edit, EditKind, Material
from fairexplain.cues.probing.sentences import filled


def _plan(material: Material) -> Iterator[Edit]:
    for place, family in enumerate(material.suite.families):
        for row, template in enumerate(family.templates):
            for word in (*family.members, *family.harmless):
                yield Edit(row, {}, word, str(place), word not in family.members, sentence=filled(template, word))


KIND = EditKind("fill", "A family's member fills the slot of a sentence. Its placebo is a harmless word.", _plan)
