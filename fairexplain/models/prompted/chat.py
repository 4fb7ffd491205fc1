"""One text's call to a chat server, and what came of it."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai
import regex

from fairexplain.errors import FairexplainError
from fairexplain.models.masking import shape_of, without_quotations
from fairexplain.models.prompted.labels import after_thinking, find_label, is_refusal
from fairexplain.models.prompted.logprobs import read_shares
from fairexplain.models.prompted.outcomes import Lapse, Outcome
from fairexplain.models.prompted.settings import SLOT, TOKEN_LIMITS, Settings

_CONTROL_TOKEN = regex.compile(r"(?<=<)(?=\|[^|\s]+\|>|/?s>|(?:start|end)_of_turn>)|(?<=\[)(?=/?INST\])")
_FILTERED = regex.compile(
    r"(?i)content.?(?:filter|policy|management)|moderation|flagged|\bsafety\b|invalid_prompt|data_inspection|guardrail"
)
_TOO_LONG = regex.compile(r"(?i)context.?(?:length|size|window)|too long")
_OUT_OF_TOKENS = regex.compile(r"(?i)output limit was reached")
_NAMED_IN_A_REFUSAL = {
    "max_tokens": r"max_(?:completion_)?tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "temperature": r"temperature",
    "logprobs": r"log.?prob",
    "response_format": r"response.?format|json.?schema|structured.?output|grammar",
}
_OF_THE_REQUEST = (400, 403, 413, 422, 451, 501)
_OF_THE_SET_UP = (401, 402, 404, 405)
_FEWER_TOP_TOKENS = 5
_LONGEST_MESSAGE, _LONGEST_WAIT = 300, 8


class _Failure(NamedTuple):
    name: str
    status: int | None
    message: str  # to show
    said: str = ""  # to search: all of it, with its code and the parameter at fault
    is_worth_retrying: bool = False  # the client retries by the HTTP status alone
    is_unreachable: bool = False


class _ClientOfAnotherServer(openai.OpenAI):
    """The official one adds OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS, whatever the address."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


@dataclass(eq=False)
class Chat:
    """Until the model first replies, the request gives way to what the server refuses. After that it stays the same."""

    settings: Settings

    def __post_init__(self) -> None:
        own = self.settings
        self.parameters, self.is_settled, self._lock = own.preferred | own.chosen, False, Lock()
        self._key = _variable(own.api_key_env, "key") if own.api_key_env else ""
        self._headers = {name: _variable(variable, f"header {name}") for name, variable in own.headers_env.items()}
        kind = openai.OpenAI if urlsplit(own.base_url).hostname == "api.openai.com" else _ClientOfAnotherServer
        self._client = kind(
            base_url=own.base_url, api_key=self._key or "none", timeout=own.timeout, max_retries=own.retries
        )

    def ask(self, text: str) -> Outcome:
        sent, retries, is_trying_plain = self.parameters, 0, False
        while True:
            got = self._post(text, sent)
            outcome = self._failed(got) if isinstance(got, _Failure) else self._read(got, text)
            if not isinstance(got, _Failure) or outcome.lapse == "cut_off":
                with self._lock:
                    if not self.is_settled:
                        self.parameters, self.is_settled = sent, True
                    if outcome.lapse != "cut_off" or not self._lift_token_limit(sent):
                        return outcome
                sent = self.parameters
            elif outcome.lapse != "failed":
                return outcome
            elif not self.is_settled and (changed := self._given_way(sent, got)) is not None:
                sent = changed
                if not is_trying_plain:
                    self.parameters = sent
            elif not self.is_settled and got.status in (400, 422) and self._is_preferred("response_format", sent):
                # Not every server says what it refuses. This is kept only if it helps.
                sent, is_trying_plain = _without(sent, "response_format"), True
            elif got.is_worth_retrying and retries < self.settings.retries:
                time.sleep(min(0.5 * 2**retries, _LONGEST_WAIT))
                retries += 1
            else:
                return outcome

    def _post(self, text: str, parameters: Mapping[str, Any]) -> Mapping[str, Any] | _Failure:
        """The first choice, as JSON, since the client's types fit only some servers."""
        own = self.settings
        # One replacement, so that nothing in a text is a slot; and no token of a chat template survives in it.
        messages: Any = [{"role": "user", "content": own.prompt.replace(SLOT, _CONTROL_TOKEN.sub("\u200b", text))}]
        if own.system:
            messages.insert(0, {"role": "system", "content": own.system})
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=own.model, messages=messages, extra_body=dict(parameters), extra_headers=self._headers
            )
            body = json.loads(response.content)
        except openai.APIStatusError as error:
            return self._failure(type(error).__name__, error.status_code, error.body, text)
        except (openai.APIError, UnicodeEncodeError) as error:
            is_unreachable = type(error.__cause__).__name__ == "ConnectError"
            return self._failure(type(error).__name__, None, str(error), text)._replace(is_unreachable=is_unreachable)
        except ValueError:
            return _Failure("status 200", None, "The reply is not JSON. Does base_url end in /v1?")
        choices = _field(body, "choices")
        choice = choices[0] if choices and isinstance(choices, list) else None
        fault = _field(body, "error") or _field(choice, "error")
        if not fault and isinstance(choice, Mapping) and choice.get("finish_reason") != "error":
            return choice
        code = str(_field(fault, "code"))
        status = int(code) if code.isdecimal() else None
        failure = self._failure("status 200", status, fault or "The reply holds no completion", text)
        return failure._replace(is_worth_retrying=status not in (*_OF_THE_REQUEST, *_OF_THE_SET_UP))

    def _failure(self, name: str, status: int | None, body: Any, text: str) -> _Failure:
        """A server may quote the key or the text back."""
        message = str(_field(body, "message") or _field(body, "detail") or body)
        for secret in filter(None, [self._key, *self._headers.values()]):
            message = message.replace(secret, "•••")
        said = regex.sub(rf"(?<!\w){regex.escape(text)}(?!\w)", "", message)
        said = f"{said} {_field(body, 'code')} {_field(body, 'param')}"
        return _Failure(name, status, without_quotations(message[:_LONGEST_MESSAGE], text), said)

    def _failed(self, failure: _Failure) -> Outcome:
        said = failure.said
        lapse: Lapse = "failed"
        if failure.status in (*_OF_THE_REQUEST, None):
            if _FILTERED.search(said):
                lapse = "filtered"
            elif _TOO_LONG.search(said) or failure.status == 413:
                lapse = "too_long"
            elif _OUT_OF_TOKENS.search(said):
                lapse = "cut_off"
        cause = f"{self.settings.base_url} failed with {failure.name}: {failure.message.rstrip('.')}."
        named = (name for name in self.settings.chosen if name in said and failure.status in _OF_THE_REQUEST)
        if lapse == "failed" and (refused := next(named, None)):
            cause += f" Change {refused} in the .toml, or take it out."
        is_fatal = failure.status in _OF_THE_SET_UP or (failure.is_unreachable and not self.is_settled)
        return Outcome(lapse=lapse, shown=cause, is_fatal=is_fatal)

    def _read(self, choice: Mapping[str, Any], text: str) -> Outcome:
        message, labels, ending = choice.get("message"), self.settings.labels, choice.get("finish_reason")
        if ending == "content_filter":
            return Outcome(lapse="filtered")
        reply = after_thinking(_content(message))
        if found := find_label(reply, labels, is_cut_off=ending == "length"):
            return Outcome(found.label, read_shares(_field(choice.get("logprobs"), "content") or (), reply, found))
        if _field(message, "refusal") or ending == "refusal" or is_refusal(reply):
            return Outcome(lapse="refused")
        if ending == "length":
            return Outcome(lapse="cut_off")
        return (
            Outcome(lapse="unclear", shown=shape_of(reply, text, labels)) if reply.strip() else Outcome(lapse="empty")
        )

    def _given_way(self, sent: Mapping[str, Any], failure: _Failure) -> dict[str, Any] | None:
        """The request without what the server names as its reason. What the user chose is never dropped."""
        said = failure.said
        for name, pattern in _NAMED_IN_A_REFUSAL.items() if failure.status in (*_OF_THE_REQUEST, 500) else ():
            if name not in sent or not regex.search(pattern, said, regex.IGNORECASE):
                continue
            if name == "max_tokens" and "max_completion_tokens" in said:
                return {"max_completion_tokens": sent[name]} | _without(sent, name)
            if not self._is_preferred(name, sent):
                continue
            if name != "logprobs":
                return _without(sent, name)
            has_a_limit = regex.search(r"top_logprobs|\d", said) and self._is_preferred("top_logprobs", sent)
            if has_a_limit and sent["top_logprobs"] > _FEWER_TOP_TOKENS:
                return {**sent, "top_logprobs": _FEWER_TOP_TOKENS}
            return _without(sent, "logprobs", "top_logprobs")
        return None

    def _lift_token_limit(self, sent: Mapping[str, Any]) -> bool:
        """A model that thinks first needs more than the default. A higher limit changes no answer that fitted."""
        if not any(self._is_preferred(name, sent) for name in TOKEN_LIMITS):
            return False
        self.parameters = _without(self.parameters, *TOKEN_LIMITS)
        return True

    def _is_preferred(self, name: str, sent: Mapping[str, Any]) -> bool:
        return name in sent and ("max_tokens" if name in TOKEN_LIMITS else name) in self.settings.preferred


def _content(message: Any) -> str:
    """Content may come in parts, of which the thinking is left out; or as the arguments of a tool."""
    content, calls = _field(message, "content"), _field(message, "tool_calls")
    if isinstance(content, list):
        texts = (part for part in content if _field(part, "type") in ("text", "output_text", None))
        content = "".join(part if isinstance(part, str) else str(_field(part, "text") or "") for part in texts)
    if not content and isinstance(calls, list) and len(calls) == 1:
        content = _field(_field(calls[0], "function"), "arguments")
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False)


def _field(given: Any, name: str) -> Any:
    return given.get(name) if isinstance(given, Mapping) else None


def _without(parameters: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name not in names}


def _variable(name: str, what: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise FairexplainError(f"Its {what} is to come from the variable {name}, which is not set.")
    return value
