"""Which models a call is about, and how often they may be asked."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from fairexplain.api.options import refuse_unused
from fairexplain.audit.calls import Calls
from fairexplain.errors import FairexplainError
from fairexplain.models.code import forget_files_run
from fairexplain.models.predictor import Predictor
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.study import StoredStudy

is_counting = ContextVar("is_counting", default=False)  # set by `count_calls`


@dataclass(frozen=True)
class Subject:
    """A study and some of its models' names, or models from elsewhere, with or without a helper."""

    study: StoredStudy | None
    models: Sequence[Any] = ()
    helper: Any = None

    @classmethod
    def of(cls, study: str | None, models: Any, helper: Any = None) -> "Subject":
        forget_files_run()
        is_pair = isinstance(models, tuple) and len(models) == 2 and hasattr(models[1], "tokenize")
        if is_pair or not isinstance(models, list | tuple):
            models = [] if models is None else [models]
        if study and helper is not None:
            raise FairexplainError("A study has its own helper. Give a study, or models with a helper.")
        return cls(open_study(study) if study else None, list(models), helper)


def allowed_calls(max_calls: int | None, cache: bool | str | None) -> Calls:
    return Calls(max_calls, cache, is_counting.get())


def check_scale_is_used(scale: object, models: Sequence[Predictor]) -> None:
    if all(model.is_network for model in models):
        refuse_unused("no model here gives scores on a scale of its own", score_scale=scale)
