"""A study's model as a plain Hugging Face folder."""

from pathlib import Path

from fairexplain import files
from fairexplain.audit.targets import no_rows
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Correction, Question
from fairexplain.fixes.fingerprints import Fingerprint
from fairexplain.models.functions import FunctionPredictor
from fairexplain.report.model_card import model_card
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.networks import open_private
from fairexplain.workspace.opening import open_given
from fairexplain.workspace.study import StoredModel, StoredStudy


def export_model(study: StoredStudy, stored: StoredModel, folder: Path) -> None:
    model = open_private(study, stored)
    backbone = model.backbone
    backbone.merge_adapter()
    if not stored.record.label_map:
        backbone.config.id2label = dict(enumerate(model.labels))
        backbone.config.label2id = {label: index for index, label in enumerate(model.labels)}
        backbone.config.problem_type = "multi_label_classification" if model.head.sigmoid else None
    backbone.tokenizer.model_max_length = model.token_limit
    backbone.save(folder)
    (folder / "README.md").write_text(model_card(study, stored, model.token_limit), encoding="utf-8")


def export_with_fix(study: StoredStudy, stored: StoredModel, fix: Correction, path: Path) -> Correction:
    """Writes the model beside `path`, and gives the fix in the terms of that folder, which may have its own labels."""
    folder = path.with_name(f"{path.stem}-model")
    if folder.exists() and not (path.is_file() and read_record(path, Correction).model == folder.name):
        raise FairexplainError(f"The model would be written to {folder}, which already exists. Use another name.")
    with files.staged(folder) as draft:
        export_model(study, stored, draft)
        if folder.exists():  # it came with the fix that is being replaced
            files.discard(folder)
    model = FunctionPredictor.around(open_given(str(folder))).aligned(study.labelling, stored.record.label_map)
    fingerprint, target = Fingerprint.of(model.responder, list(fix.words)), study.target(no_rows())
    model.in_bulk(list(fingerprint.answers))
    question = Question(
        classes=tuple(target.labels), label=target.label, threshold=target.threshold, labelling=study.labelling
    )
    fix = fix.changed(model=str(folder), reading=model.reading(target), fingerprint=fingerprint, question=question)
    return fix.model_copy(update={"study": None})
