"""Telling a study where one of its functions is defined now."""

from fairexplain import files
from fairexplain.errors import FairexplainError
from fairexplain.models.code import Code
from fairexplain.models.identity import answers_alike, noise_between
from fairexplain.workspace.catalog import writing
from fairexplain.workspace.opening import open_code
from fairexplain.workspace.results import StudyStore
from fairexplain.workspace.study import CODE_FILE, StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts


def keep_code(study: StoredStudy, model: StoredModel, given: str) -> None:
    """Refuses a function that answers otherwise, whose heatmaps would stand beside another's results."""
    if model.record.kind != "function":
        raise FairexplainError(f"{model.name} is no function, so it has no file.")
    if not (code := Code.parse(given)):
        raise FairexplainError("Name the file and the function in it, as in FILE.py:NAME.")
    opened = open_code(study, model, code)
    if stored := StudyStore.of(study, model).load():
        rows = stored.responses.rows
        again = stored.responses.again
        noise = 0 if again is None else noise_between(rows.loc[again.index].to_numpy(float), again.to_numpy(float))
        if not answers_alike(opened, rows_with_texts(study)["text"], rows, noise=noise):
            raise FairexplainError(
                f"{given} does not give the answers that are stored for {model.name}, so it is another model. "
                "Make a new study to audit it."
            )
    with writing(), files.staged(model.folder / CODE_FILE) as draft:
        draft.write_text(str(code), encoding="utf-8")
