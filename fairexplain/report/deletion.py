"""What a user should know before deleting a model."""

from fairexplain.workspace.study import StoredModel, StoredStudy


def losses(study: StoredStudy, model: StoredModel) -> list[str]:
    found = []
    if model.record.method == "brought":
        found.append(f"{model.name} is the classifier that you brought. To audit it again you would need a new study.")
    if list(study.models) == [model.name]:
        after = "until a build trains Vanilla" if study.manifest.recipe.helper else "and this study can't train another"
        found.append(f"It is the study's only model. Without it there are no results, {after}.")
    return found
