"""Every kind of edit."""

from collections.abc import Collection, Iterable

from fairexplain.cues.edits import deletion, filling, identity, insertion, swapping, top_words
from fairexplain.cues.edits.edit import Edit, Material
from fairexplain.errors import FairexplainError

EDITS = {
    each.name: each
    for each in (
        insertion.KIND,
        deletion.KIND,
        swapping.KIND,
        identity.KIND,
        top_words.KIND,
        filling.KIND,
    )
}

Key = tuple[str, bool, int, str, str]


def plan_edits(material: Material, skipped: Collection[str] = ()) -> dict[Key, Edit]:
    """The same texts and suite always give the same edits, so only their keys are ever stored."""
    kinds = (kind for kind in EDITS.values() if kind.name not in skipped)
    return {key: edit for kind in kinds for key, edit in keyed(kind.name, kind.plan(material)).items()}


def keyed(kind: str, edits: Iterable[Edit]) -> dict[Key, Edit]:
    return {(kind, edit.placebo, int(edit.row), edit.term, edit.other): edit for edit in edits}


def check_kind(name: str) -> str:
    if name not in EDITS:
        raise FairexplainError(f"{name!r} is not a kind of edit. Use {', '.join(EDITS)}.")
    return name
