"""A function of texts, or an estimator, as a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError, naming
from fairexplain.metrics.outputs.outputs import Outputs
from fairexplain.predictors.estimators import as_function, estimator_of
from fairexplain.predictors.interpreting import Hints, Interpreter, Seen
from fairexplain.predictors.predictor import Predictor
from fairexplain.predictors.replies import Reply, as_reply, each_reply
from fairexplain.progress import SILENT, Progress

BATCH_TEXTS = 256
_LONGEST_CAUSE = 300  # some libraries quote the whole batch


@dataclass(frozen=True, eq=False)
class FunctionPredictor(Predictor):
    """It may be slow or paid for, so it gets texts in batches, and none twice."""

    name: str
    function: Callable[[list[str]], Any]
    hints: Hints = field(default_factory=Hints)
    wanted: Labelling | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    _replies: dict[str, Reply] = field(default_factory=dict)
    _seen: Seen = field(default_factory=Seen)

    @classmethod
    def of(cls, model: Any, name: str | None = None, hints: Hints | None = None) -> "FunctionPredictor":
        estimator, hints = None if isinstance(model, type) else estimator_of(model), hints or Hints()
        own = estimator[0] if estimator else model
        name = name or getattr(own, "__name__", type(own).__name__).strip("<>")
        if isinstance(model, type):
            raise FairexplainError(f"{name} is a class. Give an instance of it that has been fitted.")
        if not estimator and not callable(model):
            raise FairexplainError(f"{name} is neither a function nor an estimator that can predict.")
        return cls(name, *(as_function(*estimator, name, hints) if estimator else (model, hints)))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.outputs.labels

    @property
    def outputs(self) -> Outputs:
        """A function shows these only by answering, so this may call it."""
        if not self._replies:
            self._ask(["A short text."], SILENT)
        with self._interpreter() as interpreter:
            return interpreter.outputs

    def aligned(self, labelling: Labelling, label_map: Mapping[str, str] | None = None) -> "FunctionPredictor":
        return replace(self, wanted=labelling, label_map=label_map or {})

    def unasked(self, texts: Sequence[str]) -> list[str]:
        return [text for text in dict.fromkeys(texts) if text not in self._replies]

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.in_bulk(texts)

    def in_bulk(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        self._ask(texts, progress)
        if not texts:
            return np.empty((0, len(self.labels)))
        with self._interpreter() as interpreter:
            return interpreter.shares([self._replies[text] for text in texts])

    def _ask(self, texts: Sequence[str], progress: Progress) -> None:
        new = self.unasked(texts)
        for start in range(0, len(new), BATCH_TEXTS):
            batch = new[start : start + BATCH_TEXTS]
            replies = [self._checked(each, text) for each, text in zip(self._call(batch), batch, strict=True)]
            self._replies.update(zip(batch, replies, strict=True))
            self._seen.add(replies)
            if self._seen and not start:  # so that replies that don't fit cost one batch, and not all
                with self._interpreter() as interpreter:
                    interpreter.shares(replies)
                    interpreter.outputs.bar(self.hints.threshold)
            progress((start + len(batch)) / len(new))

    @contextmanager
    def _interpreter(self) -> Iterator[Interpreter]:
        if not self._seen:
            raise FairexplainError(f"{self.name} returned NaN or None for every text, so it has no answer to read.")
        with naming(self.name):
            yield Interpreter(self._seen, self.hints, self.wanted, self.label_map)

    def _call(self, batch: list[str]) -> list[Any]:
        try:
            result = self.function(list(batch))
            replies = each_reply(result)
        except FairexplainError:
            raise
        except (Exception, SystemExit) as error:
            cause = str(error).strip().partition("\n")[0][:_LONGEST_CAUSE]
            raise FairexplainError(f"{self.name} raised {type(error).__name__}: {cause}") from error
        if replies is None or len(replies) != len(batch):
            got = f"a {type(result).__name__}" if replies is None else f"{len(replies)} answers"
            raise FairexplainError(
                f"{self.name} returned {got} for {len(batch)} texts. It must return a list of the same length."
            )
        return replies

    def _checked(self, given: Any, text: str) -> Reply:
        try:
            return as_reply(given)
        except (TypeError, ValueError, KeyError) as error:
            raise FairexplainError(
                f"{self.name} returned {repr(given)[:80]} for the text “{text[:60]}”. For each text it must return a "
                "score, a {label: score}, a label, a list of labels, or None."
            ) from error
