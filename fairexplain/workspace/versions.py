"""Which model a report is about: where it came from, and its version where it has one."""

import hashlib
from os import PathLike
from pathlib import Path
from typing import Any

from fairexplain.models.code import Code
from fairexplain.models.predictor import Predictor
from fairexplain.workspace.study import StoredModel, StoredStudy

_DIGITS = 10


def given_version(given: Any, model: Predictor) -> str:
    """Files go by their names alone, since a report is passed around."""
    if code := Code.parse(given):
        checksum = hashlib.sha256(code.path.read_bytes()).hexdigest()[:_DIGITS]
        return f"From the file {code.path.name}, whose SHA-256 starts {checksum}."
    if not isinstance(given, str | PathLike):
        return "Given in memory, so it has no version of its own."
    if revision := getattr(getattr(model, "backbone", None), "revision", None):
        return f"{given} on Hugging Face, at revision {revision[:_DIGITS]}."
    return f"From the folder {Path(given).resolve().name}." if Path(given).is_dir() else f"From {given}."


def stored_version(study: StoredStudy, model: StoredModel) -> str:
    record, base = model.record, model.record.base
    if record.kind == "scores":
        return ""
    if record.start_id:
        origin = f"Made from {study.titles.model(study.name_of(record.start_id) or 'a deleted model')}."
    elif record.kind == "function":
        origin = f"From the file {code.path.name}." if (code := model.code) else "Given in memory."
    elif record.settings:
        origin = f"Trained for this study, from {base.name}."
    else:
        origin = f"{base.name}, at revision {base.revision[:_DIGITS]}." if base.revision else f"From {base.name}."
    return f"{origin} In the study {study.name}, it is {model.name}, version {record.id[:_DIGITS]}."
