"""How a group stands to its texts, in words: it wrote them, is mentioned in them, or was inferred."""

from fairexplain.audit.targets import Target
from fairexplain.data.groups import Relation

_HEADINGS: dict[Relation, str] = {
    "author": "Written by {}",
    "mentioned": "Mentioning {}",
    "inferred": "Inferred to be {}",
}
_MEANINGS: dict[Relation | None, str] = {
    "author": "A text's group is its author's.",
    "mentioned": "A text's group is whom it mentions, not who wrote it.",
    "inferred": "A text's group was inferred, and may be wrong.",
}


def texts_heading(target: Target, group: str) -> str:
    """For a column about a group's texts."""
    side = target.sides.get(group)
    relation = side.attribute.relation if side else None
    if side and side.kind == "rest" and relation == "mentioned":
        return "Mentioning none"
    return _HEADINGS[relation].format(group) if relation else f"In texts for {target.titles.group(group)}"


def relation_in_words(target: Target) -> str:
    """Empty unless all of its groups stand alike."""
    relations = {each.relation for each in target.attributes if not each.crossed}
    return _MEANINGS.get(relations.pop(), "") if len(relations) == 1 else ""
