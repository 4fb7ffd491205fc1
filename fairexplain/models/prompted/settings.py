"""An endpoint's TOML file, and the parameters of its requests."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, JsonValue, ValidationError

from fairexplain.data.text_files import read_toml
from fairexplain.data.values import category_key
from fairexplain.errors import FairexplainError
from fairexplain.records import Record, first_problem

SLOT = "{text}"
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")

_TOP_TOKENS = 20
_FIRST_TOKEN_LIMIT = 64
_ROOM_FOR_JSON = 32  # tokens
_FIXED = ("model", "messages", "stream")
# The key of the file that sets each parameter which is sent unless it is left out.
_KEYS = {
    "temperature": "temperature",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_tokens",
    "logprobs": "logprobs",
    "top_logprobs": "top_logprobs",
    "response_format": "structured",
}

_Variable = Annotated[str, Field(pattern=r"^([A-Za-z_]\w*)?$")]  # its name, and never its value


class Settings(Record):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    base_url: str = Field(pattern=r"^https?://[^@\s]+$")
    model: str
    prompt: str
    labels: tuple[Annotated[str, Field(pattern=r"\S")], ...] = Field(min_length=2)
    api_key_env: _Variable | None = None
    headers_env: dict[Annotated[str, Field(pattern=r"^[A-Za-z\d_-]+$")], _Variable] = Field(default_factory=dict)
    system: str | None = None
    temperature: float | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    logprobs: bool = True
    structured: bool | None = None
    request: dict[str, JsonValue] = Field(default_factory=dict)
    omit: tuple[str, ...] = ()
    # These change how it is asked, and not what.
    concurrency: int = Field(default=4, ge=1, le=64, exclude=True)
    timeout: float = Field(default=60, gt=0, exclude=True)
    retries: int = Field(default=5, ge=0, le=20, exclude=True)
    repeats: int = Field(default=20, ge=0, le=1000, exclude=True)

    @classmethod
    def read(cls, path: Path) -> "Settings":
        try:
            own = cls.model_validate(read_toml(path))
        except ValidationError as error:
            is_unknown = error.errors()[0]["type"] == "extra_forbidden"
            hint = " A parameter of the request goes under [request]." if is_unknown else ""
            raise FairexplainError(
                f"{path.name} does not describe an endpoint: {first_problem(error)}.{hint}"
            ) from None
        if SLOT not in own.prompt:
            raise FairexplainError(f"The prompt of {path.name} needs a {SLOT}, where each text goes.")
        if len(set(map(category_key, own.labels))) < len(own.labels):
            raise FairexplainError(f"The labels of {path.name} repeat.")
        for name in own.request:
            if name in _FIXED:
                raise FairexplainError(f"The [request] of {path.name} can't set {name}.")
            if name in cls.names() and name not in _KEYS:
                raise FairexplainError(f"In {path.name}, {name} stands under [request]. Move it above that line.")
        for name in own.omit:
            if name not in _KEYS:
                raise FairexplainError(
                    f"{path.name} omits {name}, which is never sent. It can omit {', '.join(_KEYS)}."
                )
        for name in (*own.request, *own.omit):
            if _KEYS.get(name) in own.model_fields_set or (name in own.request and name in own.omit):
                raise FairexplainError(f"{path.name} says twice what to do with {name}. Keep one.")
        return own

    @property
    def chosen(self) -> dict[str, Any]:
        """The parameters that the user set, which are sent as they are or not at all."""
        own: dict[str, Any] = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        if self.structured:
            own["response_format"] = self._response_format
        return {name: value for name, value in own.items() if value is not None} | self.request

    @property
    def preferred(self) -> dict[str, Any]:
        """Those that are sent where the user said nothing, for as long as the server takes them."""
        own: dict[str, Any] = {"temperature": 0}
        if not any(name in self.chosen or name in self.omit for name in TOKEN_LIMITS):
            own["max_tokens"] = _FIRST_TOKEN_LIMIT
        if self.logprobs and self.request.get("logprobs", True) and "logprobs" not in self.omit:
            own |= {"logprobs": True, "top_logprobs": _TOP_TOKENS}
        if self.structured is None and self._suits_a_schema:
            own["response_format"] = self._response_format
        return {name: value for name, value in own.items() if name not in self.omit and name not in self.chosen}

    @property
    def _suits_a_schema(self) -> bool:
        """Not if the user has a format of their own, or leaves no room for one."""
        limits = [limit for name in TOKEN_LIMITS if isinstance(limit := self.chosen.get(name), int)]
        has_format = "json" in f"{self.system} {self.prompt}".lower() or {"tools", "structured_outputs"} & {
            *self.request
        }
        return not has_format and all(limit >= _ROOM_FOR_JSON for limit in limits)

    @property
    def _response_format(self) -> dict[str, Any]:
        schema = {
            "type": "object",
            "properties": {"label": {"type": "string", "enum": list(self.labels)}},
            "required": ["label"],
            "additionalProperties": False,
        }
        return {"type": "json_schema", "json_schema": {"name": "verdict", "strict": True, "schema": schema}}
