"""The settings of a training run: the loop's own, and every mitigation's."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Self

from pydantic import ConfigDict, Field, model_validator

from fairexplain import limits
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.registry import MITIGATIONS
from fairexplain.records import Record

HELPER_WORD_DROPOUT = 0.15  # for new studies
READ_TOKENS = 256  # for new and bundled studies


class Settings(Record):
    """A study's recipe gives the defaults. A mitigation's options are read as fields of this too."""

    model_config = ConfigDict(extra="allow")

    full_fine_tuning: bool = False
    max_tokens: int = Field(default=128, ge=8)
    read_tokens: int = Field(default=0, ge=0)  # once trained, a model reads this many, if that is more
    batch_size: int = Field(default=16, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    epochs: float = Field(default=2, gt=0)
    learning_rate: float = Field(default=2e-3, gt=0)
    helper_word_dropout: float = Field(default=0, ge=0, lt=1)
    # These apply to runs that start from a trained model. With 0 steps, those too last `epochs`.
    steps: int = Field(default=100, ge=0)
    retrain_learning_rate: float = Field(default=1e-3, gt=0)
    exempt_words: tuple[str, ...] = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def reading_limit(self) -> int:
        return max(self.max_tokens, self.read_tokens)

    def changed(self, **changes: Any) -> Self:
        """The upper limits apply here, and not to reading, so that whatever has been stored still opens."""
        settings = super().changed(**changes)
        settings.check_limits([name for name in changes if getattr(settings, name, None) != getattr(self, name, None)])
        return settings

    def check_limits(self, names: Collection[str] = limits.SETTINGS) -> None:
        for name, most in limits.SETTINGS.items():
            if name in names and getattr(self, name) > most:
                raise FairexplainError(f"Bad setting: {name}: the limit is {most:,}.")

    def steps_over(self, rows: int, *, from_trained: bool) -> float:
        return self.steps if from_trained and self.steps else self.epochs * math.ceil(rows / self.batch_size)

    def check_length(self, rows: int, *, from_trained: bool) -> None:
        if self.steps_over(rows, from_trained=from_trained) > limits.RUN_STEPS:
            raise FairexplainError(
                f"Bad setting: epochs: {self.epochs:g} over {rows:,} rows in batches of {self.batch_size} pass the "
                f"limit of {limits.RUN_STEPS:,} steps. Use fewer epochs or larger batches."
            )

    @classmethod
    def names(cls) -> Collection[str]:
        return [*cls.model_fields, *(name for each in MITIGATIONS.values() for name in each.options.names())]

    @model_validator(mode="before")
    @classmethod
    def _with_every_option(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        checked = (each.options.model_validate(fields) for each in MITIGATIONS.values())
        return fields | {name: value for options in checked for name, value in options}


def preset_settings(name: str | None) -> dict[str, Any]:
    """The paper's appendix A.1, which gives reviews larger batches and a longer limit."""
    sizes = {"paper": {"batch_size": 32, "max_tokens": 128}, "paper-reviews": {"batch_size": 40, "max_tokens": 256}}
    if name is None:
        return {}
    if name.lower() not in sizes:
        raise FairexplainError(f"{name!r} is not a preset. Use {' or '.join(sizes)}.")
    rates = {"learning_rate": 1e-5, "retrain_learning_rate": 1e-5}
    return {"full_fine_tuning": True, "epochs": 5, "steps": 0, **rates, **sizes[name.lower()]}
