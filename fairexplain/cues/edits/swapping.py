"""Swapping a text's clearest cue for another group's."""

import random
from collections.abc import Iterator

from fairexplain.cues.edits.edit import Edit, EditKind, Material
from fairexplain.cues.suite import Cue
from fairexplain.data.edits import match_case

_CHARACTERS = 45_000


def _plan(material: Material) -> Iterator[Edit]:
    """Evidence is neither taken out nor put in, since that would change what the text means."""
    suite = material.suite
    cues = [cue for cue in suite.tested if not cue.evidence and not cue.added]

    def swaps(row: int) -> list[Edit]:
        held, draw = material.cues_in(row), random.Random(material.texts[row])
        if not (own := next((cue for cue in cues if cue.term in held), None)):
            return []
        absent = [cue for cue in cues if cue.term not in held]
        other = like(own, [cue for cue in absent if cue.group != own.group], draw)
        same = like(own, [cue for cue in absent if cue.group == own.group], draw)
        spelled = {new.term: suite.spelled(new.term) for new in (other, same) if other and new}
        return [
            Edit(
                row, {span: match_case(new, span.text) for span in held[own.term]}, own.term, term, placebo=bool(place)
            )
            for place, (term, new) in enumerate(spelled.items())
        ]

    return material.within(_CHARACTERS, swaps)


def like(cue: Cue, choices: list[Cue], draw: random.Random) -> Cue | None:
    """Direct for direct and indirect for indirect, where there is one, drawn by how common it is."""
    choices = [each for each in choices if each.direct == cue.direct] or choices
    return draw.choices(choices, [max(each.texts, 1) for each in choices])[0] if choices else None


KIND = EditKind("swap", "A cue is replaced by another group's. Its placebo is another cue of the same group.", _plan)
