"""A function from texts to probabilities, or an estimator with `predict_proba`, as a model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError
from fairexplain.predictors.predictor import Predictor
from fairexplain.progress import SILENT, Progress

BATCH_TEXTS = 256
_POSITIVE = "\0positive"  # stands for the positive label, whichever that is
_NEGATIVE = "\0negative"
_ROUNDING = 0.011

Answer = dict[str, float]


@dataclass(frozen=True, eq=False)
class FunctionPredictor(Predictor):
    """It may be slow or paid for, so it gets texts in batches, and none twice."""

    name: str
    function: Callable[[list[str]], Any]
    positive: str | None = None
    wanted: tuple[str, ...] | None = None  # until it is aligned, it answers in its own labels
    label_map: Mapping[str, str] = field(default_factory=dict)
    _answers: dict[str, Answer] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Any, name: str | None = None, positive: str | None = None) -> "FunctionPredictor":
        name = name or getattr(model, "__name__", type(model).__name__).strip("<>")
        if isinstance(model, type):
            raise FairexplainError(f"{name} is a class. Give an instance of it that has been fitted.")
        if not hasattr(model, "predict_proba"):
            if not callable(model):
                raise FairexplainError(f"{name} is neither a function nor an estimator with predict_proba.")
            return cls(name, model, positive)
        if not hasattr(model, "classes_"):
            raise FairexplainError(f"{name} has no classes_. Has it been fitted?")
        truths = {True: _POSITIVE, False: _NEGATIVE}
        classes = [truths[bool(each)] if isinstance(each, bool | np.bool_) else str(each) for each in model.classes_]
        return cls(
            name,
            lambda texts: [dict(zip(classes, row, strict=True)) for row in np.asarray(model.predict_proba(texts))],
            positive,
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """A function names its labels only by answering, so this may call it."""
        if self.wanted:
            return self.wanted
        if not self._answers:
            self._ask(["A short text."], SILENT)
        first, *others = next(iter(self._answers.values()))
        if _POSITIVE in (first, *others):
            return (f"not {self.positive}", self.positive) if self.positive else ("negative", "positive")
        return (first, *others) if others else (f"not {first}", first)

    def aligned(self, labels: Sequence[str], label_map: Mapping[str, str] | None = None) -> "FunctionPredictor":
        return replace(self, wanted=tuple(labels), label_map=label_map or {})

    def unanswered(self, texts: Sequence[str]) -> list[str]:
        return [text for text in dict.fromkeys(texts) if text not in self._answers]

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.in_bulk(texts)

    def in_bulk(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        self._ask(texts, progress)
        labels, answers = self.labels, [self._answers[text] for text in texts]
        shares = np.empty((len(texts), len(labels)))
        alike: dict[tuple[str, ...], list[int]] = {}
        for position, answer in enumerate(answers):
            alike.setdefault(tuple(answer), []).append(position)
        for outputs, positions in alike.items():
            shares[positions] = self._in_labels(outputs, np.array([list(answers[at].values()) for at in positions]))
        return shares

    def _ask(self, texts: Sequence[str], progress: Progress) -> None:
        new = self.unanswered(texts)
        for start in range(0, len(new), BATCH_TEXTS):
            batch = new[start : start + BATCH_TEXTS]
            answers = [self._checked(each, text) for each, text in zip(self._call(batch), batch, strict=True)]
            self._answers.update(zip(batch, answers, strict=True))
            if self.wanted and not start:  # so that labels that don't match cost one batch, and not all
                self._in_labels(tuple(answers[0]), np.array([list(answers[0].values())]))
            progress((start + len(batch)) / len(new))

    def _call(self, batch: list[str]) -> list[Any]:
        try:
            result = self.function(list(batch))
            is_sequence = np.iterable(result) and not isinstance(result, Mapping | str)
            answers = (
                (result.to_dict("records") if hasattr(result, "columns") else list(result)) if is_sequence else None
            )
        except (Exception, SystemExit) as error:
            raise FairexplainError(f"{self.name} raised {type(error).__name__}: {error}") from error
        if answers is None or len(answers) != len(batch):
            got = f"a {type(result).__name__}" if answers is None else f"{len(answers)} answers"
            raise FairexplainError(
                f"{self.name} returned {got} for {len(batch)} texts. It must return a list of the same length."
            )
        return answers

    def _checked(self, answer: Any, text: str) -> Answer:
        try:
            named = answer if isinstance(answer, Mapping) else {_POSITIVE: answer}
            shares = {str(label): _number(share) for label, share in named.items()}
        except (TypeError, ValueError):
            shares = {}
        if shares and all(0 <= share <= 1 for share in shares.values()):
            return shares
        got = "NaN" if any(map(math.isnan, shares.values())) else repr(answer)[:80].replace("\\x00", "")
        raise FairexplainError(
            f"{self.name} returned {got} for the text “{text[:60]}”. For each text it must return the positive "
            "label's probability, from 0 to 1, or a {label: probability}."
        )

    def _in_labels(self, outputs: tuple[str, ...], raw: np.ndarray) -> np.ndarray:
        """[texts, outputs] to [texts, labels]."""
        labels = self.labels
        meanings = [self._meaning(output, labels) for output in outputs]
        picks = np.array([[meaning == label for label in labels] for meaning in meanings])
        if picks.any(axis=0).all() and None not in meanings:
            if not self.wanted or np.allclose(raw.sum(axis=1), 1, atol=_ROUNDING * len(outputs)):
                return np.asarray(raw @ picks)
            raise FairexplainError(f"{self.name}'s probabilities for {', '.join(labels)} don't add up to 1.")
        if len(labels) == 2 and picks.any(axis=0).sum() == 1:
            share = raw[:, picks.any(axis=1)].max(axis=1, keepdims=True)
            return np.where(picks.any(axis=0), share, 1 - share)
        if _POSITIVE in outputs:
            raise FairexplainError(
                f"{self.name} gives one probability, and the table has {len(labels)} labels. Return a "
                "{label: probability} for each text."
            )
        raise FairexplainError(
            f"{self.name} answers {', '.join(outputs)}, and the table has {', '.join(labels)}. Map its outputs to "
            f"those, in the form {outputs[-1]}=VALUE (--map on the command line)."
        )

    def _meaning(self, output: str, labels: tuple[str, ...]) -> str | None:
        if output in (_POSITIVE, _NEGATIVE):
            return (self.positive or labels[-1]) if output == _POSITIVE and len(labels) == 2 else None
        mapped = matching(output, self.label_map)
        return matching(self.label_map[mapped] if mapped else output, labels)


def _number(value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError
    return float(np.asarray(value, dtype=float).item())
