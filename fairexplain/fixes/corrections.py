"""A correction: a small table of words, and a model with one around it. docs/fixes.md has its file."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit, logit

from fairexplain.audit.rates import Error
from fairexplain.cues.terms import words_in
from fairexplain.data.labelling import Labelling
from fairexplain.fixes.fingerprints import Fingerprint, other_outputs
from fairexplain.fixes.ladders import Ladder, Limits
from fairexplain.models.estimators import estimator_of
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.outputs import PROBABILITY, OutputPlaces
from fairexplain.models.replies import UNNAMED, Hints, Reply, as_reply, without_decision
from fairexplain.models.responders import Part, Responder, Source, Wrapper
from fairexplain.records import FORMAT, Note, Record

_DOUBTS = ("nothing_offered", "guesses_group", "way_round", "harmless_untested")


class Guess(Record):
    """A logistic model of whether a text is one group's."""

    bias: float
    words: dict[str, float]

    def of(self, held: Collection[str]) -> float:
        return float(expit(self.bias + sum(self.words.get(word, 0) for word in held)))


class Table(Record):
    """A text's shift is `offset`, plus its words' and its guessed groups' as far as `bound` allows."""

    words: dict[str, float] = Field(default_factory=dict)
    groups: dict[str, float] = Field(default_factory=dict)  # each times the chance that the text is that group's
    bound: float = Field(default=0, ge=0)
    offset: float = 0

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.groups or self.offset)

    def shifts_of(self, held: Iterable[set[str]], guesses: Mapping[str, Guess]) -> np.ndarray:
        """Of texts that hold these words."""

        def total(own: set[str]) -> float:
            by_group = (shift * guesses[group].of(own) for group, shift in self.groups.items())
            return sum(self.words[word] for word in sorted(own & self.words.keys())) + sum(by_group)

        return np.clip(list(map(total, held)), -self.bound, self.bound) + self.offset


class Question(Record):
    """The target, as far as a fix needs it to give labels."""

    classes: tuple[str, ...]
    label: str
    threshold: float | None = None
    labelling: Labelling | None = None  # that the model's answers are read in


class Correction(Table):
    format: int = FORMAT
    kind: Literal["correction"] = "correction"
    model: str | None = None  # as `--model` takes it; None for one that was in memory
    study: str | None = None  # that holds the model, in a fix that has not been saved, or was saved in format 3
    id: str = ""
    target: str
    error: Error
    limits: Limits
    summary: tuple[Note, ...] = ()
    reading: OutputPlaces
    guesses: dict[str, Guess] = Field(default_factory=dict)
    question: Question | None = None
    fingerprint: Fingerprint = Fingerprint()

    @property
    def doubts(self) -> list[Note]:
        """What its user must not miss."""
        return [each for each in self.summary if each.kind in _DOUBTS]

    def shifts(self, texts: Iterable[object]) -> np.ndarray:
        """What is no text holds no word."""
        return self.shifts_of((words_in(text) if isinstance(text, str) else set() for text in texts), self.guesses)


class Traced(Record):
    """A ladder as it is stored."""

    format: int = FORMAT
    ladder: Ladder
    tables: tuple[Table, ...] = ()  # for each step, where the fix is a correction
    guesses: dict[str, Guess] = Field(default_factory=dict)


@dataclass(frozen=True)
class Corrected:
    """A function whose answers are shifted, and keep their shape."""

    function: Callable[[list[str]], Any]
    correction: Correction

    def __call__(self, texts: Sequence[str]) -> Any:
        texts = list(texts)
        return _shifted(self.function(texts), self.correction.shifts(texts), self.correction.reading)


@dataclass(eq=False)
class _Correcting(Wrapper):
    correction: Correction
    is_checked: bool = False  # that the model inside is the one that it was made for

    @property
    def calls_left(self) -> int | None:
        left = self.inner.calls_left
        return None if left is None else max(left - len(self._to_check), 0)

    def unasked(self, texts: Sequence[str], *, again: bool = False) -> list[str]:
        return self.inner.unasked([*([] if again else self._to_check), *texts], again=again)

    @property
    def _to_check(self) -> list[str]:
        return [] if self.is_checked else list(self.correction.fingerprint.answers)

    def replies(self, texts: Sequence[str], *, again: bool = False) -> Iterator[Part]:
        if not self.is_checked:
            self.correction.fingerprint.check(self.inner)
            self.is_checked = True
        for part in self.inner.replies(texts, again=again):
            yield part._replace(replies=self._shifted(part.replies))

    def as_function(self) -> Corrected:
        return Corrected(self.inner.as_function(), self.correction)

    def rewrapped(self, wrap: Callable[[Source], Responder]) -> Responder:
        return replace(self, inner=self.inner.rewrapped(wrap))

    def _shifted(self, replies: Mapping[str, Reply]) -> dict[str, Reply]:
        shifted: dict[str, Reply] = {}
        by_outputs: dict[tuple[str, ...], dict[str, list[float]]] = {}
        for text, reply in replies.items():
            if isinstance(scores := without_decision(reply), dict):
                by_outputs.setdefault(tuple(scores), {})[text] = list(scores.values())
            else:
                shifted[text] = reply
        for names, own in by_outputs.items():
            before = np.array(list(own.values()), float)
            after = _moved(list(names), before, self.correction.shifts(own), self.correction.reading).tolist()
            for text, row in zip(own, after, strict=True):
                shifted[text] = None if all(map(math.isnan, row)) else dict(zip(names, row, strict=True))
        return shifted


def corrected(
    name: str, model: FunctionPredictor, correction: Correction, *, is_checked: bool = False
) -> FunctionPredictor:
    own = correction.reading
    scale = None if own.scale == PROBABILITY else own.scale
    hints = Hints(scale=scale, own_thresholds=own.thresholds, independent=own.independent)
    responder, guesses = (
        _Correcting(model.responder, correction, is_checked),
        bool(correction.groups) or model.guesses_group,
    )
    return FunctionPredictor(name, responder, hints, label_map=own.label_map, guesses_group=guesses)


def in_its_shape(given: Any, model: FunctionPredictor, correction: Correction) -> Corrected:
    """An estimator is asked by its own method, whose columns have no names. One column is the last class's."""
    estimator, method = estimator_of(given) or (None, "")
    classes, own = getattr(estimator, "classes_", None), correction.reading
    if classes is None or np.ndim(classes[0]) or hasattr(estimator, "feature_names_in_"):
        return Corrected(model.as_function(), correction)
    places = {str(name): str(at) for at, name in enumerate(classes)}
    signs = {places.get(name, name): sign for name, sign in own.signs.items()}
    signs[UNNAMED] = signs.get(str(len(classes) - 1), -1)
    return Corrected(getattr(estimator, method), correction.changed(reading=own.changed(signs=signs, others=())))


def _shifted(answers: Any, shifts: np.ndarray, reading: OutputPlaces) -> Any:
    if isinstance(answers, pd.DataFrame | Mapping) and set(answers.keys()) == {"label", "score"}:
        rows = pd.DataFrame(_shifted(pd.DataFrame(answers).to_dict("records"), shifts, reading), columns=list(answers))
        return rows.set_axis(answers.index) if isinstance(answers, pd.DataFrame) else rows.to_dict("list")
    if isinstance(answers, pd.DataFrame):
        return pd.DataFrame(_shifted(dict(answers.items()), shifts, reading), answers.index)
    if isinstance(answers, Mapping):  # a list for each output
        moved = _moved(list(map(str, answers)), np.array(list(answers.values()), float).T, shifts, reading).T
        return {
            name: new.tolist() if isinstance(old, list) else new
            for (name, old), new in zip(answers.items(), moved, strict=True)
        }
    if hasattr(answers, "shape") and np.asarray(answers).dtype != object:
        scores = np.asarray(answers, float).reshape(len(shifts), -1 if len(shifts) else 1)
        names = [UNNAMED] if scores.shape[1] == 1 else list(map(str, range(scores.shape[1])))
        return _moved(names, scores, shifts, reading).reshape(answers.shape)
    return [_one(answer, shift, reading) for answer, shift in zip(answers, shifts, strict=True)]


def _one(answer: Any, shift: float, reading: OutputPlaces) -> Any:
    if not isinstance(reply := as_reply(answer), dict):
        return answer
    moved = _moved(list(reply), np.array([list(reply.values())], float), np.array([shift]), reading)[0].tolist()
    moved = [None if math.isnan(each) else each for each in moved]
    if isinstance(answer, Mapping):
        if answer.keys() != {"label", "score"}:
            return dict(zip(answer, moved, strict=True))
        rest = [name for name in (*reading.signs, *reading.others) if name not in reply]
        is_overtaken = len(rest) == 1 and moved[0] < 0.5 <= answer["score"]
        return {"label": rest[0], "score": 1 - moved[0]} if is_overtaken else {**answer, "score": moved[0]}
    if not np.iterable(answer):
        return moved[0]
    return [{**old, "score": new} if isinstance(old, Mapping) else new for old, new in zip(answer, moved, strict=True)]


def _moved(names: list[str], scores: np.ndarray, shifts: np.ndarray, reading: OutputPlaces) -> np.ndarray:
    """[texts, outputs], on the model's own scale."""
    if (known := {*reading.signs, *reading.others}).isdisjoint(names):
        raise other_outputs(known, names)
    signs = [reading.signs.get(name, -1 if len(names) == 1 and name in reading.others else 0) for name in names]
    by, scale = np.outer(shifts, signs), reading.scale
    if scale.margin:
        return np.asarray(scores + by)
    shares = scale.share(scores)
    if reading.independent or len(names) == 1:
        moved = expit(logit(shares) + by)
    else:
        moved = shares * np.exp(by) / (shares * np.exp(by)).sum(axis=1, keepdims=True)
    return np.where(by.any(axis=1, keepdims=True), scale.low + moved * (scale.high - scale.low), scores)
