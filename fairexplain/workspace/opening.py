"""From whatever a user gives, or a study has stored, to a predictor. Torch is imported only for one that needs it."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairexplain.audit.calls import ANY_CALLS, Calls
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Correction, corrected
from fairexplain.install import require
from fairexplain.models.code import Code
from fairexplain.models.estimators import Estimator
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.predictor import Predictor
from fairexplain.models.replies import Hints
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.results import StudyStore
from fairexplain.workspace.study import StoredModel, StoredStudy

if TYPE_CHECKING:
    from fairexplain.models.networks.classifier import Classifier

# A model in memory that is no network can't be stored, so a study can run it only in the process that was given it.
_lent: dict[str, Predictor] = {}


def open_given(given: Any, hints: Hints | None = None) -> Predictor:
    """A hub name, a folder, FILE.py:NAME, FIX.json, a pipeline, a pair, an estimator or a function."""
    code = Code.parse(given)
    if code and code.is_correction:
        fix = read_record(code.path, Correction)
        return corrected(code.path.stem, FunctionPredictor.around(model_of(fix, code.path)), fix)
    model = code.load() if code else given
    if isinstance(made := getattr(model, "_predictor", None), FunctionPredictor):  # what `api.correct` returns
        return renamed(made.afresh(), code.name) if code else made.afresh()
    if isinstance(model, FunctionPredictor):
        return replace(model, hints=hints) if hints else model
    if isinstance(model, Predictor):
        return model
    if is_in_memory_function(model):
        return FunctionPredictor.of(model, code.name if code else None, hints, code.key if code else None)
    require("A Hugging Face model")
    from fairexplain.models.networks.loading import as_classifier

    return as_classifier(model)


def model_of(fix: Correction, path: Path) -> Predictor:
    """The model that a saved correction names. A file is sought beside the correction's."""
    if fix.study:
        study = open_study(fix.study)
        return open_stored(study, study.model(str(fix.model)))
    if fix.model:
        code = Code.parse(beside := path.parent / fix.model)
        if code and code.path == path:
            raise FairexplainError(f"{path.name} names itself as the model to correct.")
        return open_given(str(beside) if code or beside.exists() else fix.model)
    if fix.id not in _lent:
        raise FairexplainError(
            f'{path.name} corrects a model that was in memory. Name it in the file, as in "model": "FILE.py:NAME", or '
            "load the fix with api.load_fix(path, model)."
        )
    return _borrowed(fix.id)


def is_in_memory_function(given: Any) -> bool:
    """Whether it is an estimator or a function, and not a network or the name of a model."""
    packages = {kind.__module__.partition(".")[0] for kind in type(given).__mro__}
    return not (given is None or isinstance(given, str | PathLike | tuple) or packages & {"transformers", "peft"})


def open_all(givens: Sequence[Any], hints: Hints | None = None, calls: Calls = ANY_CALLS) -> list[Predictor]:
    """Under names that differ, so that no two in memory share a cache."""
    models = [open_given(given, hints) for given in givens]
    names = [model.name for model in models]
    models = [renamed(m, f"{m.name} {n}") if names.count(m.name) > 1 else m for n, m in enumerate(models, 1)]
    return [calls.metered(model, given, len(givens)) for model, given in zip(models, givens, strict=True)]


def open_helper(given: Any) -> "Classifier":
    helper: Any = open_given(given)
    if not helper.is_network:
        raise FairexplainError("A helper must be a Hugging Face model. An audit needs none, so you can leave it out.")
    return helper


def lend(model_id: str, function: Predictor) -> None:
    _lent[model_id] = function


def _borrowed(model_id: str) -> Predictor:
    """It may have been refitted in place since it was lent."""
    model = _lent[model_id]
    return model.afresh() if isinstance(model, FunctionPredictor) else model


def why_not_runnable(model: StoredModel) -> str | None:
    if model.record.kind == "scores":
        return f"{model.name} is a column of scores, so there is no model to run."
    if model.record.kind == "correction":
        return why_not_runnable(model.around) if model.around else f"The model that {model.name} corrects is gone."
    if model.record.kind == "function" and model.record.id not in _lent and not model.code:
        return (
            f"{model.name} is a function whose code is not part of the study, so it can't be run here. "
            "Name its file on the dashboard's Manage page."
        )
    return None


def open_stored(study: StoredStudy, model: StoredModel) -> Predictor:
    if reason := why_not_runnable(model):
        raise FairexplainError(reason)
    if model.around:
        inner = FunctionPredictor.around(open_stored(study, model.around))
        return corrected(model.name, inner, model.correction).aligned(study.labelling)
    if model.record.kind == "function":
        opened = open_code(study, model, code) if (code := model.code) else _borrowed(model.record.id)
        return renamed(_read_as_stored(opened, StudyStore.of(study, model)), model.name)
    require(f"Running {model.name}")
    from fairexplain.workspace.networks import open_model

    return open_model(study, model)


def open_code(study: StoredStudy, model: StoredModel, code: Code) -> Predictor:
    hints = replace(Hints.given(None, study.threshold(None)), scale=model.record.scale)
    return open_given(str(code), hints).aligned(study.labelling, model.record.label_map)


def _read_as_stored(model: Predictor, store: StudyStore) -> Predictor:
    """A threshold may explain an estimator's `predict` on a few texts, where none did on all of the study's."""
    if not (isinstance(model, FunctionPredictor) and isinstance(model.responder.source, Estimator)):
        return model
    if (stored := store.load()) and not stored.responses.outputs.rules.graded:
        return replace(model, hints=replace(model.hints, follows_no_threshold=True))
    return model


def open_metered(study: StoredStudy, model: StoredModel, calls: Calls, among: int = 1) -> Predictor:
    opened = open_stored(study, model)
    given = model.record.id if opened.is_network else model.code and str(model.code)
    metered = calls.metered(opened, given, among)
    return metered if metered is opened or isinstance(opened, FunctionPredictor) else metered.aligned(study.labelling)


def renamed(model: Predictor, name: str) -> Predictor:
    twin = copy.copy(model)
    object.__setattr__(twin, "name", name)  # most are frozen
    return twin
