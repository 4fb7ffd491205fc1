"""A prompted model behind an OpenAI-compatible server, named by a TOML file."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import regex
from pydantic import ConfigDict, Field, ValidationError

from fairexplain.data.text_files import read_toml
from fairexplain.data.values import category_key
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.cache import cached_if_paid
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.replies import Reply
from fairexplain.models.responders import BATCH_TEXTS, Part, Source
from fairexplain.records import Record, first_problem

_SLOT = "{text}"
_CONTROL_TOKEN = regex.compile(r"(?<=<)(?=\|[^|\s]+\|>|/?s>|(?:start|end)_of_turn>)|(?<=\[)(?=/?INST\])")
_PREAMBLE = regex.compile(r"^\W*(?:(?:label|answer|class\w*|category)\W*:\W*|(?:the|this) (?:\w+ ){0,4}?is \W*)?")
_APOLOGY = regex.compile(r"sorry|can[’']?t|cannot|unable|won[’']t")
_MOST_FAILURES_IN_A_ROW = 8
_TOP_TOKENS = 20


class Settings(Record):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    base_url: str = Field(pattern=r"^https?://[^@\s]+$")
    model: str
    prompt: str
    labels: tuple[str, ...] = Field(min_length=2)
    api_key_env: str | None = Field(
        default=None, pattern=r"^([A-Za-z_]\w*)?$"
    )  # the variable's name, and never the key
    system: str | None = None
    temperature: float | None = 0
    max_tokens: int = Field(default=16, ge=1)
    logprobs: bool = True
    # These change how it is asked, and not what.
    concurrency: int = Field(default=4, ge=1, le=64, exclude=True)
    timeout: float = Field(default=60, gt=0, exclude=True)
    retries: int = Field(default=5, ge=0, le=20, exclude=True)
    repeats: int = Field(default=20, ge=0, le=1000, exclude=True)


@dataclass(eq=False)
class Endpoint(Source):
    settings: Settings
    refuses_logprobs: bool = field(default=False, init=False)
    last_cause: str = field(default="", init=False)  # of a text's getting no answer

    def replies(self, texts: Sequence[str], *, again: bool = False) -> Iterator[Part]:
        with naming(self.name):
            for start in range(0, len(texts), BATCH_TEXTS):
                yield from self._as_answered(texts[start : start + BATCH_TEXTS])

    def as_function(self) -> Callable[[list[str]], Any]:
        def in_order(texts: list[str]) -> list[Reply]:
            parts = self.replies(list(dict.fromkeys(texts)))
            replies = {text: reply for part in parts for text, reply in part.replies.items()}
            return [replies[text] for text in texts]

        return in_order

    @property
    def silence(self) -> str:
        return f"{self.name} gave no answer for any text. {self.last_cause}"

    def _as_answered(self, texts: Sequence[str]) -> Iterator[Part]:
        import openai  # a second to import

        failures = 0
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            asked = {pool.submit(self._ask, self._client, text): text for text in texts}
            try:
                for done in as_completed(asked):
                    if not (error := done.exception()):
                        failures = 0
                        yield Part({asked[done]: done.result()})
                        continue
                    self.last_cause, failures = self._cause(error), failures + 1
                    is_passing = isinstance(
                        error, openai.APITimeoutError | openai.RateLimitError | openai.InternalServerError
                    )
                    if not is_passing or failures >= _MOST_FAILURES_IN_A_ROW:
                        pool.shutdown(cancel_futures=True)
                        answered = (each for each in asked if not each.cancelled() and not each.exception())
                        yield Part({asked[each]: each.result() for each in answered})
                        raise FairexplainError(
                            f"{self.last_cause} The answers so far are kept, for the next run."
                        ) from None
                    yield Part({asked[done]: None}, is_final=False)
            finally:
                pool.shutdown(cancel_futures=True)

    @cached_property
    def _client(self) -> Any:
        import openai

        own = self.settings
        if own.api_key_env and not self._key:
            raise FairexplainError(f"Its key is to come from the variable {own.api_key_env}, which is not set.")
        return openai.OpenAI(
            base_url=own.base_url, api_key=self._key or "none", timeout=own.timeout, max_retries=own.retries
        )

    @property
    def _key(self) -> str:
        return os.environ.get(self.settings.api_key_env or "", "").strip()

    def _ask(self, client: Any, text: str) -> Reply:
        import openai

        own, with_logprobs = self.settings, self.settings.logprobs and not self.refuses_logprobs
        # One replacement, so that nothing in a text is a slot; and no token of a chat template survives in it.
        messages = [{"role": "user", "content": own.prompt.replace(_SLOT, _CONTROL_TOKEN.sub("\u200b", text))}]
        if own.system:
            messages.insert(0, {"role": "system", "content": own.system})
        options = {"temperature": own.temperature, "max_tokens": own.max_tokens}
        options |= {"logprobs": True, "top_logprobs": _TOP_TOKENS} if with_logprobs else {}
        try:
            choices = client.chat.completions.create(model=own.model, messages=messages, **options).choices
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if with_logprobs and "logprob" in str(error).lower():
                self.refuses_logprobs = True
                return self._ask(client, text)
            if not regex.search(
                r"content.?(filter|policy|management)|context.?(length|size|window)|too long|safety", str(error)
            ):
                raise
            self.last_cause = self._cause(error)
            return None
        content = choices[0].message.content if choices and choices[0].message else None
        if not (label := read_label(content or "", own.labels)):
            self.last_cause = f"It answered {(content or '')[:80]!r}, which is none of its labels."
            return None
        tokens = choices[0].logprobs.content if choices[0].logprobs else None
        return read_shares(tokens or (), own.labels, label) or {each: int(each == label) for each in own.labels}

    def _cause(self, error: BaseException) -> str:
        """A server may quote the key back."""
        said = str(error).replace(self._key, "•••") if self._key else str(error)
        return f"{self.settings.base_url} failed with {type(error).__name__}: {said[:300].rstrip('.')}."


def read_label(content: str, labels: Sequence[str]) -> str | None:
    """The label that an answer opens with, perhaps after "This text is". One that is only mentioned is no answer."""
    plain = _PREAMBLE.sub("", content.casefold())
    for label in sorted(labels, key=len, reverse=True):
        found = regex.match(rf"{regex.escape(label.casefold())}[*\"'”`\]) ]*(?:$|[.,:;!\n。])", plain)
        if found and not _APOLOGY.search(plain[: found.end() + 20]):
            return label
    return None


def read_shares(tokens: Sequence[Any], labels: Sequence[str], said: str) -> dict[str, float] | None:
    """From the likeliest first tokens. None if those don't tell the labels apart."""

    def label_of(token: str) -> str | None:
        start = token.casefold().strip(" \n*\"'▁Ġ")
        begun = [label for label in labels if start and label.casefold().startswith(start)]
        return begun[0] if len(begun) == 1 else next((label for label in begun if label.casefold() == start), None)

    first = next((each for each in tokens if any(map(str.isalnum, each.token))), None)
    if not first or label_of(first.token) != said or len(first.top_logprobs or ()) < 2:
        return None
    shares = dict.fromkeys(labels, 0.0)
    for each in first.top_logprobs:
        if label := label_of(each.token):
            shares[label] += math.exp(each.logprob)
    # A label that is not among them is less likely than the last that is.
    least = math.exp(min(each.logprob for each in first.top_logprobs)) / 2
    total = sum(share or least for share in shares.values())
    return {label: (share or least) / total for label, share in shares.items()}


def read_endpoint(path: Path) -> FunctionPredictor:
    try:
        settings = Settings.model_validate(read_toml(path))
    except ValidationError as error:
        raise FairexplainError(f"{path.name} does not describe an endpoint: {first_problem(error)}.") from None
    if _SLOT not in settings.prompt:
        raise FairexplainError(f"The prompt of {path.name} needs a {_SLOT}, where each text goes.")
    if len(set(map(category_key, settings.labels))) < len(settings.labels):
        raise FairexplainError(f"The labels of {path.name} repeat.")
    endpoint = Endpoint(
        settings, name=path.stem, key=settings.model_dump_json(), is_paid=True, repeats=settings.repeats
    )
    return FunctionPredictor(path.stem, cached_if_paid(endpoint))
