"""A corrected model, as it is served, saved and loaded."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fairexplain.api.options import Location
from fairexplain.api.outputs import check_outputs, input_paths, is_stream, write_output
from fairexplain.audit.responses import read_answers
from fairexplain.audit.targets import Target, no_rows, own_targets
from fairexplain.data.values import category_key
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Correction, corrected, in_its_shape
from fairexplain.fixes.exporting import as_source, is_export
from fairexplain.fixes.thresholds import Bill
from fairexplain.models.code import Code, forget_files_run
from fairexplain.models.estimators import estimator_of, text_column
from fairexplain.models.functions import FunctionPredictor
from fairexplain.report import documents, notes
from fairexplain.report.comparison import who_pays_table
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.opening import model_of, open_given


class FixedModel:
    """A model with a correction around it: a fitted scikit-learn classifier, which takes what its model takes.

    Called with texts, it answers in its model's own shape. It holds no text, and pickles if its model does.
    """

    def __init__(
        self,
        correction: Correction,
        given: Any = None,  # the model as its user has it; without one, that which the correction names
        opened: FunctionPredictor | None = None,  # the same, known to be the correction's own
        bill: Bill | None = None,  # on rows that had no say in it
        inputs: Sequence[Path] = (),  # what it was made from, which it never writes over
    ) -> None:
        self.correction, self.given, self.bill, self.inputs = correction, given, bill, tuple(inputs)
        self.notes = opened.notes if opened else []  # of how it was asked
        if opened:
            self.model = opened.afresh()

    def __call__(self, texts: Any) -> Any:
        """As the model answers: an estimator by `predict_proba`, and a Hugging Face model in a frame of labels."""
        if hasattr(self._estimator, "feature_names_in_"):
            return self.predict_proba(texts)
        return in_its_shape(self._loaded, self.model, self.correction)(self._texts(texts))

    def predict_proba(self, texts: Any) -> np.ndarray:
        """A column for each of `classes_`. Of a model with several heads, those are the target and its opposite."""
        return self._answers(self._texts(texts))[0]

    def predict(self, texts: Any) -> np.ndarray:
        """At the threshold that the fix was made for. A text that the model does not answer gets None."""
        shares, places = self._answers(self._texts(texts))
        is_silent = np.isnan(shares).any(axis=1)
        return np.where(is_silent, np.array(None), self.classes_[places]) if is_silent.any() else self.classes_[places]

    @cached_property
    def classes_(self) -> np.ndarray:
        if self._estimator:
            return np.asarray(self._estimator.classes_)
        labels = np.asarray(self._target.labels)
        return labels.astype(int) if all(label.removeprefix("-").isdecimal() for label in labels) else labels

    def score(self, texts: Any, labels: Any) -> float:
        """Its accuracy."""
        pairs = zip(self.predict(texts), labels, strict=True)
        return float(np.mean([category_key(str(given)) == category_key(str(label)) for given, label in pairs]))

    def fit(self, *_: Any, **__: Any) -> Self:
        """Changes nothing, as with scikit-learn's FrozenEstimator. `correct` makes a new fix."""
        return self

    def save(self, path: Location) -> None:
        """As plain JSON, which `load_fix` and `--model` take. A study's network is written beside it."""
        check_outputs({"The fix": Path(path)}, self.inputs)
        save_fix(self.correction, Path(path))

    def export(self, path: Location, texts: Iterable[str] = ()) -> None:
        """As one Python file with `correct(texts, scores)`. It is checked against the fix, on `texts` too."""
        check_export(Path(path), self.inputs)
        write_output(Path(path), as_source(self.correction, list(texts)).encode())

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain correct --json` prints."""
        return documents.fix(self.correction, self.bill)

    def table(self) -> pd.DataFrame:
        """Who pays: each group's false alarms and misses on the test rows, before and after."""
        return who_pays_table(self.bill.comparison if self.bill else None).frame()

    @cached_property
    def model(self) -> FunctionPredictor:
        """Without the correction. Any other model than the correction's own is refused."""
        opened = model_of(self.correction, Path("fix.json").resolve()) if self.given is None else open_given(self.given)
        opened = FunctionPredictor.around(opened)
        self.correction.fingerprint.check(opened.responder)
        return opened.afresh()

    def __repr__(self) -> str:
        return f"FixedModel({notes.paragraph(self.correction.summary)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        fix, given = self.correction, self.given
        if given is None and fix.study and (code := open_study(fix.study).model(str(fix.model)).code):
            fix, given = fix.model_copy(update={"study": None, "model": str(code)}), str(code)
        return FixedModel, (fix, given)

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # a second to import

        texts = InputTags(string=True, one_d_array=True)
        return Tags("classifier", TargetTags(required=False), classifier_tags=ClassifierTags(), input_tags=texts)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def set_params(self) -> Self:
        return self

    @property
    def _predictor(self) -> FunctionPredictor:
        return corrected(f"{self.model.name}-corrected", self.model, self.correction)

    @cached_property
    def _loaded(self) -> Any:
        code = Code.parse(self.given)
        loaded = code.load() if code and code.name else self.given
        return None if isinstance(loaded, FixedModel) else loaded

    @cached_property
    def _estimator(self) -> Any:
        """The model, if it is one with classes of its own."""
        estimator, _ = estimator_of(self._loaded) or (None, "")
        return estimator if hasattr(estimator, "classes_") and not self.correction.reading.independent else None

    @cached_property
    def _target(self) -> Target:
        fix, question = self.correction, self.correction.question
        if self._estimator:
            label = next(name for name, sign in fix.reading.signs.items() if sign == 1)
            return Target(no_rows(), list(map(str, self._estimator.classes_)), label, ())
        if question:
            return Target(no_rows(), question.classes, question.label, (), question.threshold, fix.target)
        outputs = self._in_its_labels().outputs
        named = [name for name, sign in fix.reading.signs.items() if sign == 1 and name in outputs.labels]
        return own_targets(self.model.name, outputs, (named or outputs.labels)[-1])[0]

    def _in_its_labels(self) -> FunctionPredictor:
        """A new one each time, since a predictor keeps the texts that it is asked about."""
        fix = self.correction
        predictor = corrected(self.model.name, self.model, fix, is_checked=True)
        labelling = fix.question.labelling if fix.question and not self._estimator else None
        return predictor.aligned(labelling) if labelling else predictor

    def _answers(self, texts: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """[texts, classes], and each answer's place among the classes."""
        if strange := [text for text in texts if not isinstance(text, str)]:
            raise FairexplainError(f"Each text must be a string, and one is {type(strange[0]).__name__}.")
        predictor, target = self._in_its_labels(), self._target
        shares = pd.DataFrame(predictor.in_bulk(texts), columns=predictor.labels)
        answers = read_answers(shares, predictor.outputs, target)
        if predictor.outputs.rules.independent:
            shares = pd.DataFrame({target.label: answers["yes"], target.opposite: answers["no"]})
        return shares[list(target.labels)].to_numpy(), answers["label"].to_numpy()

    def _texts(self, given: Any) -> list[Any]:
        if isinstance(given, str | bytes) or not hasattr(given, "__iter__"):
            raise FairexplainError("Give a list of texts.")
        if hasattr(given, "columns"):
            own = [name for name in getattr(self._estimator, "feature_names_in_", ()) if name in given.columns]
            column = text_column(self._estimator, self.model.name) if own else None
            if column is None and len(given.columns) != 1 and "text" not in given.columns:
                raise FairexplainError("Give a frame of one column, or with one named text.")
            return list(given[column or ("text" if "text" in given.columns else given.columns[0])])
        if getattr(given, "ndim", 1) == 2 and given.shape[1] == 1:
            given = given[:, 0]
        return [str(text) if isinstance(text, np.str_) else text for text in given]


def load_fix(path: Location, model: Any = None) -> FixedModel:
    """A saved correction, around the model that it names or the one that is given. Any other model is refused."""
    forget_files_run()
    fix = read_record(path := Path(path).expanduser().resolve(), Correction)
    opened = FunctionPredictor.around(model_of(fix, path) if model is None else open_given(model))
    fix.fingerprint.check(opened.responder)
    inputs = input_paths([path, model]) + inputs_of(model)
    if fix.model and not fix.study:
        beside = path.parent / fix.model
        fix = fix.changed(model=reference(beside) if Code.parse(beside) or beside.exists() else fix.model)
    given = model if model is not None else None if fix.study else fix.model
    return FixedModel(fix, reference(given) or given, opened, inputs=inputs)


def save_fix(fix: Correction, path: Path) -> None:
    """A model in a file is named from where the fix is, so that the two can move together."""
    check_fix_name(path)
    place = path.expanduser().resolve()
    if fix.study:
        fix = _without_its_study(fix, path)
    if (model := Path(fix.model or "")).is_absolute() and model.drive == place.drive and not is_stream(path):
        fix = fix.changed(model=Path(os.path.relpath(model, place.parent)).as_posix())
    write_output(path, f"{fix.model_dump_json(indent=1)}\n".encode())


def check_fix_name(path: Path) -> None:
    if path.suffix.lower() != ".json" and not is_stream(path):
        raise FairexplainError(f"A fix is JSON, so its name must end in .json, and {path.name} does not.")


def check_export(path: Path, inputs: Sequence[Path]) -> None:
    """The modules beside a model's file count as its inputs, but an earlier export among them may be replaced."""
    if path.suffix.lower() != ".py" and not is_stream(path):
        raise FairexplainError(f"An export is Python, so its name must end in .py, and {path.name} does not.")
    is_earlier = path.is_file() and not is_stream(path) and is_export(path.read_bytes())
    check_outputs({"The export": path}, () if is_earlier else inputs)


def inputs_of(model: Any) -> tuple[Path, ...]:
    return model.inputs if isinstance(model, FixedModel) else ()


def reference(given: Any) -> str | None:
    """How a model that is given by name can be found from anywhere."""
    if code := Code.parse(given):
        return str(code)
    if not isinstance(given, str | Path):
        return None
    return str(Path(given).expanduser().resolve() if Path(given).expanduser().exists() else given)


def _without_its_study(fix: Correction, path: Path) -> Correction:
    """Naming a function's own file, or a network that is written beside the fix."""
    study = open_study(str(fix.study)).about(fix.target)
    start = study.model(str(fix.model))
    if not start.record.is_network:
        code = start.code and str(start.code)
        return fix.model_copy(update={"study": None, "model": code, "id": start.record.id})
    if is_stream(path):
        raise FairexplainError(f"{start.name} is written beside its fix, so the fix needs the name of a file.")
    from fairexplain.api.exporting import export_with_fix

    return export_with_fix(study, start, fix, path.expanduser().resolve())
