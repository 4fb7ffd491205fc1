"""Where a study gets its pretrained weights from: its backbone, and a classifier that a user brings."""

import time
from pathlib import Path
from typing import Any

from fairexplain.models.classifier import Backbone, Classifier
from fairexplain.models.loading import current_revision, is_adapter
from fairexplain.studies import files
from fairexplain.studies.manifest import ModelRecord, Source
from fairexplain.studies.study import MODEL_FILE, Study


def source_of(given: Any, backbone: Backbone, study_folder: Path) -> Source:
    """A hub model is named with its revision. Anything else is copied in, so that the study stands alone."""
    if isinstance(given, str) and not Path(given).expanduser().exists() and not is_adapter(given):
        return Source(name=given, revision=current_revision(given))
    with files.scratch(study_folder / "bases") as scratch:
        backbone.save(scratch / "copy")
        copy_id = files.weights_digest(scratch / "copy")
        if not (study_folder / "bases" / copy_id).exists():
            files.publish(scratch / "copy", study_folder / "bases" / copy_id)
    return Source(name=_plain_name(given), copy_id=copy_id)


def add_brought(study: Study, model: Classifier, given: Any) -> None:
    base = source_of(given, model.backbone, study.folder)
    record = ModelRecord(
        id=files.digest(repr(base), repr(model.head.label_map)),
        method="brought",
        kind="pretrained",
        base=base,
        labels=model.labels,
        label_map=dict(model.head.label_map or {}),
        created=time.time(),
    )
    name = _plain_name(given)
    name = f"{name}-model" if name.casefold() in study.taken_names() else name
    files.write_record(study.new_model_folder(name) / MODEL_FILE, record)


def _plain_name(given: Any) -> str:
    return files.plain_name(Path(given).resolve().name if isinstance(given, str | Path) else "")
