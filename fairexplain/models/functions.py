"""A function of texts, or an estimator, as a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.audit.targets import Target
from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.cache import Cache
from fairexplain.models.estimators import as_function, estimator_of
from fairexplain.models.outputs import OutputPlaces, Outputs
from fairexplain.models.predictor import Predictor
from fairexplain.models.replies import Hints, Interpreter, Reply, Seen, as_reply, each_reply
from fairexplain.progress import SILENT, Progress

BATCH_TEXTS = 256
_AGAIN = "\0again\0"  # before a text whose second answer is kept
_LONGEST_CAUSE = 300  # some libraries quote the whole batch


@dataclass(frozen=True, eq=False)
class FunctionPredictor(Predictor):
    """It may be slow or paid for, so it gets texts in batches, and none twice."""

    name: str
    function: Callable[[list[str]], Any]
    hints: Hints = field(default_factory=Hints)
    wanted: Labelling | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    cache: Cache | None = None
    max_calls: int | None = None
    repeats: int = 0  # rows to ask about twice, to learn its own noise
    guesses_group: bool = False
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

    @classmethod
    def around(cls, model: Predictor) -> "FunctionPredictor":
        """Any model, asked as a function is."""
        if isinstance(model, FunctionPredictor):
            return model
        return cls(model.name, _as_frames(model), Hints(independent=model.outputs.rules.independent))

    def as_function(self) -> Callable[[list[str]], Any]:
        """What gives its answers as they come."""
        return self.function

    def reading(self, target: Target) -> OutputPlaces:
        """Where a target stands in the answers that it has given."""
        with self._interpreter() as interpreter:
            return interpreter.reading(target)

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
        return replace(self, wanted=labelling, label_map={**self.label_map, **(label_map or {})})

    @property
    def calls_left(self) -> int | None:
        """Answers from the cache count too, so that a run that is resumed plans just what the first one did."""
        return None if self.max_calls is None else self.max_calls - len(self._replies)

    def unasked(self, texts: Sequence[str], *, again: bool = False) -> list[str]:
        """Those that would cost a call."""
        new = [text for text in dict.fromkeys(_AGAIN * again + each for each in texts) if text not in self._replies]
        kept = self.cache.read(new) if self.cache else {}
        return [text for text in new if text not in kept]

    def asked_again(self, texts: Sequence[str]) -> np.ndarray:
        return self.in_bulk([_AGAIN + text for text in texts])

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.in_bulk(texts)

    def in_bulk(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        self._ask(texts, progress)
        if not texts:
            return np.empty((0, len(self.labels)))
        with self._interpreter() as interpreter:
            return interpreter.shares([self._replies[text] for text in texts])

    def _ask(self, texts: Sequence[str], progress: Progress) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self._replies]
        if self.calls_left is not None and len(new) > self.calls_left:
            raise FairexplainError(f"{self.name} would need more than the {self.max_calls:,} calls that it is allowed.")
        self._keep(self.cache.read(new) if self.cache else {})
        new, done = [text for text in new if text not in self._replies], 0
        for start in range(0, len(new), BATCH_TEXTS):
            batch = {text.removeprefix(_AGAIN): text for text in new[start : start + BATCH_TEXTS]}
            for part, is_final in self._replies_to(list(batch)):
                replies, done = {batch[text]: reply for text, reply in part.items()}, done + len(part)
                if self.cache and is_final:
                    self.cache.write(replies)
                self._keep(replies)
                progress(min(done / len(new), 1))
            if self._seen and not start:  # so that replies that don't fit cost one batch, and not all
                with self._interpreter() as interpreter:
                    interpreter.shares([self._replies[text] for text in batch.values()])
                    interpreter.outputs.bar(self.hints.threshold)

    def _keep(self, replies: Mapping[str, Reply]) -> None:
        self._replies.update(replies)
        self._seen.add(replies.values())

    def _replies_to(self, batch: list[str]) -> Iterator[tuple[Mapping[str, Reply], bool]]:
        """A part at a time, each with whether it may be kept for good."""
        yield {text: self._checked(each, text) for each, text in zip(self._call(batch), batch, strict=True)}, True

    @property
    def _silence(self) -> str:
        return f"{self.name} returned NaN or None for every text, so it has no answer to read."

    @contextmanager
    def _interpreter(self) -> Iterator[Interpreter]:
        if not self._seen:
            raise FairexplainError(self._silence)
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
            raise FairexplainError(
                f"Given a list of texts, {self.name} raised {type(error).__name__}: {cause}"
            ) from error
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


def _as_frames(model: Predictor) -> Callable[[list[str]], pd.DataFrame]:
    return lambda texts: pd.DataFrame(np.reshape(model.in_bulk(texts), (-1, len(model.labels))), columns=model.labels)
