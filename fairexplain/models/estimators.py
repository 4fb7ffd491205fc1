"""An estimator in scikit-learn's manner, as a responder. It is known by what it can do, so nothing is imported."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import MARGIN, PROBABILITY
from fairexplain.models.replies import Decided, Hints, Reply, Seen
from fairexplain.models.responders import Function
from fairexplain.wording import value_in_words

_METHODS = ("predict_proba", "decision_function", "predict")
# Those of scikit-learn's own whose `predict` can differ from the highest score.
_OVERRULING = {"SVC", "NuSVC", "DummyClassifier", "FixedThresholdClassifier", "TunedThresholdClassifierCV"}
_JUST_PAST = 1e-6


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


def responder_for(given: Any, estimator: Any, method: str, name: str, hints: Hints) -> tuple[Function, Hints]:
    """`given` is the estimator, whose `predict` then decides, or else one of its methods."""
    ask, classes = getattr(estimator, method), getattr(estimator, "classes_", None)
    if classes is None:
        if hasattr(estimator, "fit") or method == "predict_proba":
            raise FairexplainError(f"{name} has no classes_. Has it been fitted?")
        return Function(ask, name=name), hints
    column, decider = text_column(estimator, name), _decider(estimator)
    # MultiOutputClassifier has classes for each label column, and OneVsRestClassifier numbers the columns.
    is_multi = np.ndim(classes[0]) > 0 or bool(getattr(decider, "multilabel_", False))

    def result_of(asked: Callable[[Any], Any], texts: list[str]) -> np.ndarray:
        result = asked(pd.DataFrame({column: texts}) if column else texts)
        if isinstance(result, list) and is_multi and np.ndim(result[0]) > 1:
            return np.column_stack([each[:, -1] for each in result])
        return np.asarray(result.toarray() if hasattr(result, "toarray") else result)

    def function(texts: list[str]) -> Any:
        result = result_of(ask, texts)
        if method == "predict":
            return result.astype(int if is_multi else str)
        if is_multi:
            return result
        scores = np.column_stack([np.zeros(len(result)), result]) if result.ndim == 1 else result
        return dict(zip(map(str, classes), scores.T, strict=True))

    def predict(texts: list[str]) -> np.ndarray:
        """[texts, outputs] of 1 and 0."""
        result = result_of(estimator.predict, texts)
        if is_multi:
            return np.asarray(result == [own[-1] if np.ndim(own) else 1 for own in classes], dtype=int)
        places = pd.Index(list(classes), dtype=object).get_indexer(result.ravel().astype(object))
        if (places < 0).any():
            raise FairexplainError(
                f"{name} predicts {value_in_words(str(result.ravel()[places.argmin()]))}, which is none of its "
                f"classes_. Give its predict or its {method} as the model."
            )
        return np.eye(len(classes), dtype=int)[places]

    parts = getattr(decider, "estimators_", ()) if is_multi else [decider]
    own = {
        str(place) if is_multi else _positive(part): bar
        for place, part in enumerate(map(_decider, parts))
        if (bar := _threshold(part)) is not None
    }
    scale = MARGIN if method == "decision_function" else hints.scale
    hints = replace(hints, scale=scale, own_thresholds=own, independent=is_multi)
    if method == "predict" and not is_multi:  # it may never predict a rare class
        return Function(function, name=name, outputs=tuple(map(str, classes))), hints
    if given is not estimator or method == "predict" or not hasattr(estimator, "predict"):
        return Function(function, name=name), hints
    if not all(map(_is_scikit_learns, _layers(estimator))):
        return Estimator(function, predict, name=name), hints
    if _threshold(decider) is not None:
        return Function(function, name=name), hints
    if _may_overrule(decider):
        return Estimator(function, predict, name=name), hints
    return PlainEstimator(function, _middle(hints), is_multi, name=name), hints


@dataclass(eq=False)
class Estimator(Function):
    """Only asking shows what its `predict` makes of its scores."""

    predict: Callable[[list[str]], np.ndarray]

    def _replies_to(self, batch: list[str]) -> list[Reply]:
        both = zip(super()._replies_to(batch), self._call(self.predict, batch), strict=True)
        return [
            Decided(scores, dict(zip(scores, said.tolist(), strict=True))) if isinstance(scores, dict) else scores
            for scores, said in both
        ]


@dataclass(eq=False)
class PlainEstimator(Function):
    """Its `predict` is the highest score, so it need not be asked. But on a tie, as trees have, it says no."""

    middle: float
    is_multi: bool

    def _replies_to(self, batch: list[str]) -> list[Reply]:
        return [
            self._decided(each) if isinstance(each, dict) and self._is_tied(each) else each
            for each in super()._replies_to(batch)
        ]

    def _is_tied(self, scores: dict[str, float]) -> bool:
        if self.is_multi:
            return self.middle in scores.values()
        return len(scores) == 2 and len(set(scores.values())) == 1

    def _decided(self, scores: dict[str, float]) -> Decided:
        if self.is_multi:
            return Decided(scores, {name: int(score > self.middle) for name, score in scores.items()})
        return Decided(scores, dict(zip(scores, (1, 0), strict=True)))


@dataclass
class Decisions:
    """What `predict` has said so far, and whether thresholds on the scores explain it."""

    said: Seen = field(default_factory=Seen)
    _highest_no: dict[str, float] = field(default_factory=dict)  # by output
    _lowest_yes: dict[str, float] = field(default_factory=dict)
    _takes_highest: bool = True

    def add(self, replies: Iterable[Reply]) -> None:
        for scores, said in (each for each in replies if isinstance(each, Decided)):
            self.said.add([said])
            for name, score in scores.items():
                no, yes = self._highest_no.get(name, -math.inf), self._lowest_yes.get(name, math.inf)
                self._highest_no[name] = no if said[name] else max(no, score)
                self._lowest_yes[name] = min(yes, score) if said[name] else yes
                if said[name] and score < max(scores.values()):
                    self._takes_highest = False

    def thresholds(self, hints: Hints) -> Mapping[str, float] | None:
        """By output. None if no thresholds give what it said, and the user has set none of their own."""
        if not (names := list(self._highest_no)):
            return hints.own_thresholds
        if hints.follows_no_threshold:
            return None
        if not hints.independent and len(names) > 2:
            return {} if self._takes_highest or hints.threshold is not None else None
        found = {}
        for name in names if hints.independent else names[-1:]:
            bar = self._explaining(name, hints.own_thresholds.get(name, _middle(hints)))
            if bar is None and hints.threshold is None:
                return None
            if bar is not None and bar != _middle(hints):
                found[name] = bar
        return found

    def _explaining(self, name: str, expected: float) -> float | None:
        no, yes = self._highest_no[name], self._lowest_yes[name]
        if no >= yes:
            return None
        if no < expected <= yes:
            return expected
        if math.isinf(yes):
            return no + _JUST_PAST
        return yes if math.isinf(no) else (no + yes) / 2


def _middle(hints: Hints) -> float:
    scale = hints.scale or PROBABILITY
    return 0 if scale.margin else (scale.low + scale.high) / 2


def _is_scikit_learns(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.") and "predict" not in vars(estimator)


def _may_overrule(part: Any) -> bool:
    """Of an estimator, or of any setting of one, which may hold others."""
    if isinstance(part, list | tuple):
        return any(map(_may_overrule, part))
    if isinstance(part, type) or not hasattr(part, "predict"):
        return False
    if not _is_scikit_learns(part) or type(part).__name__ in _OVERRULING:
        return True
    return any(map(_may_overrule, part.get_params(deep=False).values()))


def _layers(estimator: Any) -> Iterator[Any]:
    """From the whole to the part that gives the answer: a pipeline's last step, or a search's best estimator."""
    yield estimator
    if steps := getattr(estimator, "steps", None):
        yield from _layers(steps[-1][1])
    elif hasattr(estimator, "best_estimator_"):
        yield from _layers(estimator.best_estimator_)


def _decider(estimator: Any) -> Any:
    return list(_layers(estimator))[-1]


def _threshold(decider: Any) -> float | None:
    """Of a FixedThresholdClassifier or a TunedThresholdClassifierCV."""
    own = getattr(decider, "best_threshold_", getattr(decider, "threshold", None))
    return float(own) if hasattr(decider, "response_method") and isinstance(own, int | float | np.floating) else None


def _positive(decider: Any) -> str:
    scorer = getattr(decider, "_curve_scorer", None)  # a tuned one keeps its positive label nowhere else
    label = scorer._get_pos_label() if scorer else decider.pos_label
    return str(decider.classes_[-1] if label is None else label)


def text_column(estimator: Any, name: str) -> str | None:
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
