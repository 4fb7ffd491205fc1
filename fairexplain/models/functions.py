"""A function of texts, an estimator or an endpoint, as a model: its raw replies, read in a table's labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.cache import cached_if_paid
from fairexplain.models.estimators import Decisions, estimator_of, responder_for
from fairexplain.models.outputs import OutputPlaces, Outputs
from fairexplain.models.predictor import OutputNames, Predictor, match
from fairexplain.models.replies import Decided, Hints, Interpreter, Question, Reply, Seen
from fairexplain.models.responders import BATCH_TEXTS as BATCH_TEXTS
from fairexplain.models.responders import Function, Responder, Source
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note


@dataclass
class _Heard:
    """The replies so far."""

    first: dict[str, Reply] = field(default_factory=dict)
    second: dict[str, Reply] = field(default_factory=dict)
    seen: Seen = field(default_factory=Seen)
    decisions: Decisions = field(default_factory=Decisions)

    def replies(self, *, again: bool) -> dict[str, Reply]:
        return self.second if again else self.first

    def add(self, replies: Mapping[str, Reply], *, again: bool) -> None:
        self.replies(again=again).update(replies)
        self.seen.add(replies.values())
        self.decisions.add(replies.values())


@dataclass(frozen=True, eq=False)
class FunctionPredictor(Predictor):
    """It may be slow or paid for, so it gets no text twice."""

    name: str
    responder: Responder
    hints: Hints = field(default_factory=Hints)
    wanted: Labelling | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    guesses_group: bool = False
    _heard: _Heard = field(default_factory=_Heard)

    @classmethod
    def of(
        cls, model: Any, name: str | None = None, hints: Hints | None = None, key: str | None = None
    ) -> "FunctionPredictor":
        estimator, hints = None if isinstance(model, type) else estimator_of(model), hints or Hints()
        own = estimator[0] if estimator else model
        name = name or getattr(own, "__name__", type(own).__name__).strip("<>")
        if isinstance(model, type):
            raise FairexplainError(f"{name} is a class. Give an instance of it that has been fitted.")
        if estimator:
            function, hints = responder_for(model, *estimator, name, hints)
        elif callable(model):
            function = Function(model, name=name)
        else:
            raise FairexplainError(f"{name} is neither a function nor an estimator that can predict.")
        return cls(name, replace(function, key=key), hints)

    @classmethod
    def around(cls, model: Predictor) -> "FunctionPredictor":
        """Any model, asked as a function is."""
        if isinstance(model, FunctionPredictor):
            return model
        function = Function(_as_frames(model), name=model.name)
        return cls(model.name, function, Hints(independent=model.outputs.rules.independent))

    def rewrapped(self, wrap: Callable[[Source], Responder]) -> "FunctionPredictor":
        """With `wrap` in place of any cap and cache."""
        return replace(self, responder=self.responder.rewrapped(wrap))

    def afresh(self) -> "FunctionPredictor":
        """For another command: without the replies, the cap and the cache of this one."""
        return replace(self.rewrapped(cached_if_paid), _heard=_Heard())

    def as_function(self) -> Callable[[list[str]], Any]:
        """What gives its answers as they come."""
        return self.responder.as_function()

    def reading(self, target: Question) -> OutputPlaces:
        """Where a target stands in the answers that it has given."""
        with self._interpreter() as interpreter:
            return interpreter.reading(target)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.outputs.labels

    @property
    def outputs(self) -> Outputs:
        """A function shows these only by answering, so this may call it."""
        if not self._heard.first:
            self._ask(["A short text."], SILENT)
        with self._interpreter() as interpreter:
            return interpreter.outputs

    @property
    def output_names(self) -> OutputNames:
        if known := self.responder.source.outputs:
            return OutputNames(known)
        return self._heard.seen.names

    @property
    def is_surely_bare(self) -> bool:
        """As far as is known without a call. A first 0 or 1 may yet be the low end of a scale."""
        seen = self._heard.seen
        return self.responder.source.asks_for_scores is False or bool(seen.labels or seen.has_lists)

    def aligned(self, labelling: Labelling, label_map: Mapping[str, str] | None = None) -> "FunctionPredictor":
        model, source = (
            replace(self, wanted=labelling, label_map={**self.label_map, **(label_map or {})}),
            self.responder.source,
        )
        if source.is_paid and source.outputs:  # labels that don't fit the table's cost no call
            with naming(self.name):
                match(source.outputs, False, labelling, model.label_map)
        return model

    @property
    def max_calls(self) -> int | None:
        return self.responder.max_calls

    @property
    def calls_left(self) -> int | None:
        return self.responder.calls_left

    @property
    def repeats(self) -> int:
        return self.responder.source.repeats

    @property
    def notes(self) -> list[Note]:
        return self.responder.notes(self.name)

    def unasked(self, texts: Sequence[str], *, again: bool = False) -> list[str]:
        """Those that would cost a call, among them the sample by which a cache is checked."""
        return self.responder.unasked(self._unheard(texts, again=again), again=again)

    def hear(self, texts: Sequence[str]) -> None:
        """Asks about them, and keeps the replies for when they are wanted."""
        self._ask(texts, SILENT)

    def asked_again(self, texts: Sequence[str]) -> np.ndarray:
        self._ask(texts, SILENT, again=True)
        return self._shares([self._heard.second[text] for text in texts])

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.in_bulk(texts)

    def in_bulk(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        self._ask(texts, progress)
        return self._shares([self._heard.first[text] for text in texts])

    def _unheard(self, texts: Sequence[str], *, again: bool) -> list[str]:
        heard = self._heard.replies(again=again)
        return [text for text in dict.fromkeys(texts) if text not in heard]

    def _ask(self, texts: Sequence[str], progress: Progress, *, again: bool = False) -> None:
        if not (new := self._unheard(texts, again=again)):
            return
        done, first_batch = 0, min(BATCH_TEXTS, len(new))
        for part in self.responder.replies(new, again=again):
            self._heard.add(part.replies, again=again)
            if done < first_batch <= done + len(part.replies) and self._heard.seen:
                self._refuse_misfits(new, again=again)
            done += len(part.replies)
            progress(done / len(new))

    def _refuse_misfits(self, texts: Sequence[str], *, again: bool) -> None:
        """So that replies that don't fit cost one batch, and not all."""
        heard = self._heard.replies(again=again)
        self._shares([heard[text] for text in texts if text in heard])
        if len(texts) >= BATCH_TEXTS:  # a few scores may not show their scale
            with self._interpreter() as interpreter:
                interpreter.outputs.bar(self.hints.threshold)

    def _shares(self, replies: Sequence[Reply]) -> np.ndarray:
        if not replies:
            return np.empty((0, len(self.labels)))
        with self._interpreter() as interpreter:
            if interpreter.seen is self._heard.decisions.said:
                replies = [each.said if isinstance(each, Decided) else None for each in replies]
            return interpreter.shares(replies)

    @contextmanager
    def _interpreter(self) -> Iterator[Interpreter]:
        """An estimator whose `predict` no threshold explains is read as giving bare labels."""
        if not self._heard.seen:
            raise FairexplainError(self.responder.source.silence)
        if (thresholds := self._heard.decisions.thresholds(self.hints)) is None:
            seen, hints = self._heard.decisions.said, replace(self.hints, scale=None, own_thresholds={})
        else:
            seen, hints = self._heard.seen, replace(self.hints, own_thresholds=thresholds)
        with naming(self.name):
            yield Interpreter(seen, hints, self.wanted, self.label_map)


def _as_frames(model: Predictor) -> Callable[[list[str]], pd.DataFrame]:
    return lambda texts: pd.DataFrame(np.reshape(model.in_bulk(texts), (-1, len(model.labels))), columns=model.labels)
