"""What gives a model's raw replies. A cap, a cache and a correction each wrap one, and are one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fairexplain.errors import FairexplainError
from fairexplain.models.masking import without_any, without_quotations
from fairexplain.models.replies import Reply, as_reply, each_reply
from fairexplain.records import Note

BATCH_TEXTS = 256
_LONGEST_CAUSE = 300  # some libraries quote the whole batch


class Part(NamedTuple):
    replies: Mapping[str, Reply]  # by text
    is_final: bool = True  # a call that kept failing is worth another run


class Responder(ABC):
    @abstractmethod
    def replies(self, texts: Sequence[str], *, again: bool = False) -> Iterator[Part]:
        """To distinct texts, as they come. With `again`, a second reply is wanted, to measure the model's noise."""

    @abstractmethod
    def as_function(self) -> Callable[[list[str]], Any]:
        """What gives the answers in the model's own shape, with no cap or cache."""

    @property
    @abstractmethod
    def source(self) -> "Source": ...

    @abstractmethod
    def rewrapped(self, wrap: "Callable[[Source], Responder]") -> "Responder":
        """The same model, with `wrap` in place of any cap and cache."""

    @property
    def max_calls(self) -> int | None:
        return None

    @property
    def calls_left(self) -> int | None:
        return None

    def unasked(self, texts: Sequence[str], *, again: bool = False) -> list[str]:
        """Those that would cost a call."""
        return list(texts)

    def notes(self, model: str) -> list[Note]:
        return []


@dataclass(eq=False, kw_only=True)
class Source(Responder):
    """The model itself."""

    name: str
    key: str | None = None  # what its cache is filed under, where a file describes it
    is_paid: bool = False
    repeats: int = 0  # rows to ask about twice, to learn its own noise
    outputs: tuple[str, ...] | None = None  # their names, where those are known before it answers
    asks_for_scores: bool | None = None  # of a server, which may then withhold them

    @property
    def source(self) -> "Source":
        return self

    def rewrapped(self, wrap: "Callable[[Source], Responder]") -> Responder:
        return wrap(self)

    @property
    def silence(self) -> str:
        """Why it has given no answer at all."""
        return f"{self.name} returned NaN or None for every text, so it has no answer to read."


@dataclass(eq=False)
class Function(Source):
    """A function of a list of texts. It gets them in batches."""

    function: Callable[[list[str]], Any]

    def replies(self, texts: Sequence[str], *, again: bool = False) -> Iterator[Part]:
        for start in range(0, len(texts), BATCH_TEXTS):
            batch = list(texts[start : start + BATCH_TEXTS])
            yield Part(dict(zip(batch, self._replies_to(batch), strict=True)))

    def as_function(self) -> Callable[[list[str]], Any]:
        return self.function

    def _replies_to(self, batch: list[str]) -> list[Reply]:
        return list(map(self._checked, self._call(self.function, batch), batch))

    def _call(self, function: Callable[[list[str]], Any], batch: list[str]) -> list[Any]:
        try:
            result = function(list(batch))
            replies = each_reply(result)
        except FairexplainError:
            raise
        except (Exception, SystemExit) as error:
            cause = without_any(str(error).strip().partition("\n")[0][:_LONGEST_CAUSE], batch)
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
            said = without_quotations(repr(given)[:80], text)
            raise FairexplainError(
                f"{self.name} returned {said} for a text. For each text it must return a score, a "
                "{label: score}, a label, a list of labels, or None."
            ) from error


@dataclass(eq=False)
class Wrapper(Responder):
    """Leaves everything to the responder inside."""

    inner: Responder

    def as_function(self) -> Callable[[list[str]], Any]:
        return self.inner.as_function()

    @property
    def source(self) -> Source:
        return self.inner.source

    def rewrapped(self, wrap: Callable[[Source], Responder]) -> Responder:
        return self.inner.rewrapped(wrap)

    @property
    def max_calls(self) -> int | None:
        return self.inner.max_calls

    @property
    def calls_left(self) -> int | None:
        return self.inner.calls_left

    def unasked(self, texts: Sequence[str], *, again: bool = False) -> list[str]:
        return self.inner.unasked(texts, again=again)

    def notes(self, model: str) -> list[Note]:
        return self.inner.notes(model)


@dataclass(eq=False)
class Capped(Wrapper):
    most: int
    _made: int = 0

    @property
    def max_calls(self) -> int:
        return self.most

    @property
    def calls_left(self) -> int:
        return self.most - self._made

    def replies(self, texts: Sequence[str], *, again: bool = False) -> Iterator[Part]:
        if len(texts) > self.calls_left:
            raise FairexplainError(
                f"{self.source.name} would need more than the {self.most:,} calls that it is allowed."
            )
        self._made += len(texts)
        yield from self.inner.replies(texts, again=again)
