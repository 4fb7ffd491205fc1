"""How a study's data and models came to be, in words."""

from collections.abc import Sequence

from fairexplain.mitigations.registry import known_mitigations
from fairexplain.studies.manifest import Source
from fairexplain.studies.study import StoredModel, Study
from fairexplain.wording import gap_in_words


def provenance(study: Study, names: Sequence[str], data: str) -> dict[str, str]:
    manifest = study.manifest
    facts, models = {"Data": f"{data}. {manifest.credit}".strip()}, study.chosen(names)
    if manifest.recipe.helper:
        settings, split = manifest.recipe.settings, "{}% training, {}% validation, {}% test"
        grouped = f"; of the rows with a group, {split.format(*manifest.group_shares)}" if manifest.group_shares else ""
        cut = f", which cuts {manifest.cut_share:.0%} of the texts" if manifest.cut_share is not None else ""
        facts |= {
            "Split": f"{split.format(*manifest.shares)}, by a hash of each text{grouped}",
            "Backbone": _source(manifest.backbone),
            "Token limit": f"{settings.max_tokens} in training{cut}; {settings.reading_limit} once trained",
        }
        models = [study.helper, *models]
    return facts | {f"Model {model.name}": describe(study, model) for model in models}


def describe(study: Study, model: StoredModel) -> str:
    record, settings = model.record, model.record.settings
    if record.kind in ("function", "scores"):
        return "a function or an estimator" if record.kind == "function" else "a column of past answers"
    aimed = f" on {record.target}" * bool(record.target)
    if mended := record.mended:
        origin, goal = study.name_of(record.start_id) or "a deleted model", gap_in_words(mended.goal.gap)
        if limits := mended.goal.limits:
            what = f"the last layer of {origin}, refitted" if record.is_network else f"{origin}, corrected by its words"
            guessed = " and a group guessed from them" * record.guesses_group
            return f"{what}{guessed} to lower the worst-off group's {limits.error.replace('-', ' ')}{aimed}"
        return f"the last layer of {origin}, refitted for the {goal}{aimed}, with {len(mended.held_out)} cues held out"
    if not settings:
        return f"brought as it is: {_source(record.base)}"
    start = f"from {study.name_of(record.start_id) or 'a deleted model'}" if record.start_id else "from the backbone"
    used = filter(None, (each.summary(settings) for each in known_mitigations(record.method).values()))
    paired = ["paired on the helper's top word"] * record.paired_on_helper
    kind = "LoRA" if record.kind == "adapter" else "full fine-tuning"
    return ", ".join(
        [f"{record.method} {start}{aimed}", kind, *used, *paired, f"{record.steps} steps", f"seed {settings.seed}"]
    )


def _source(source: Source) -> str:
    return source.name + (f" at {source.revision[:10]}" if source.revision else "")
