"""An estimator in scikit-learn's manner, as a function. It is known by what it can do, so nothing is imported."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import MARGIN
from fairexplain.models.replies import Hints

_METHODS = ("predict_proba", "decision_function", "predict")


def estimator_of(given: Any) -> tuple[Any, str] | None:
    """The estimator, and the method to ask. One that is given as a bound method keeps to that method."""
    owner, name = getattr(given, "__self__", None), getattr(given, "__name__", None)
    if name in _METHODS and hasattr(owner, "classes_"):
        return owner, str(name)
    if not (methods := [each for each in _METHODS if hasattr(given, each)]):
        return None
    if callable(given) and not hasattr(given, "classes_") and methods == ["predict"]:
        return None
    decider = _decider(given)
    asked = getattr(decider, "response_method", None) if _threshold(decider) is not None else None
    return given, asked if asked in methods else methods[0]


def as_function(estimator: Any, method: str, name: str, hints: Hints) -> tuple[Callable[[list[str]], Any], Hints]:
    ask, classes = getattr(estimator, method), getattr(estimator, "classes_", None)
    if classes is None:
        if hasattr(estimator, "fit") or method == "predict_proba":
            raise FairexplainError(f"{name} has no classes_. Has it been fitted?")
        return ask, hints
    column, decider = _text_column(estimator, name), _decider(estimator)
    # MultiOutputClassifier has classes for each label column, and OneVsRestClassifier numbers the columns.
    is_multi = np.ndim(classes[0]) > 0 or bool(getattr(decider, "multilabel_", False))

    def function(texts: list[str]) -> Any:
        result = ask(pd.DataFrame({column: texts}) if column else texts)
        if isinstance(result, list) and is_multi:
            return np.column_stack([each[:, -1] for each in result])
        result = result.toarray() if hasattr(result, "toarray") else np.asarray(result)
        if method == "predict":
            return result.astype(int if is_multi else str)
        if is_multi:
            return result
        scores = np.column_stack([np.zeros(len(result)), result]) if result.ndim == 1 else result
        return dict(zip(map(str, classes), scores.T, strict=True))

    parts = getattr(decider, "estimators_", ()) if is_multi else [decider]
    own = {
        str(place) if is_multi else _positive(part): bar
        for place, part in enumerate(map(_decider, parts))
        if (bar := _threshold(part)) is not None
    }
    scale = MARGIN if method == "decision_function" else hints.scale
    return function, replace(hints, scale=scale, own_thresholds=own, independent=is_multi)


def _decider(estimator: Any) -> Any:
    """The part that gives the answer: a pipeline's last step, or a search's best estimator."""
    if steps := getattr(estimator, "steps", None):
        return _decider(steps[-1][1])
    return _decider(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def _threshold(decider: Any) -> float | None:
    """Of a FixedThresholdClassifier or a TunedThresholdClassifierCV."""
    own = getattr(decider, "best_threshold_", getattr(decider, "threshold", None))
    return float(own) if hasattr(decider, "response_method") and isinstance(own, int | float | np.floating) else None


def _positive(decider: Any) -> str:
    scorer = getattr(decider, "_curve_scorer", None)  # a tuned one keeps its positive label nowhere else
    label = scorer._get_pos_label() if scorer else decider.pos_label
    return str(decider.classes_[-1] if label is None else label)


def _text_column(estimator: Any, name: str) -> str | None:
    """Of a pipeline that was fitted to a frame."""
    columns = list(getattr(estimator, "feature_names_in_", ()))
    first = estimator.steps[0][1] if hasattr(estimator, "steps") else None
    used = [own for _, how, own in getattr(first, "transformers_", ()) if how != "drop"]
    columns = list(dict.fromkeys(used)) if used and all(isinstance(each, str) for each in used) else columns
    if len(columns) > 1:
        raise FairexplainError(
            f"{name} reads the columns {', '.join(map(str, columns[:8]))}, and gets only a text here."
        )
    return str(columns[0]) if columns else None
