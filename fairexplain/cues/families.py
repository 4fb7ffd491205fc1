"""A family of cues, such as countries, and the sentences that its members take turns in."""

from fairexplain.records import Record

SLOT = "{}"
FEWEST_TEMPLATES, FEWEST_HARMLESS = 6, 10


def filled(template: str, word: str) -> str:
    sentence = template.replace(SLOT, word)
    return sentence[0].upper() + sentence[1:] if template.startswith(SLOT) else sentence


class Family(Record):
    name: str
    source: str
    members: dict[str, str]  # each with its group, or with none
    templates: tuple[str, ...]
    harmless: tuple[str, ...]  # words that fit the same slot
    own_texts: bool = False  # whether its templates are a user's texts
