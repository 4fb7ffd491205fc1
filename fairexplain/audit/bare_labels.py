"""A decision threshold, or a scale, must be for some model that has scores."""

from collections.abc import Iterable, Sequence

from fairexplain.errors import FairexplainError
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.outputs import Outputs
from fairexplain.models.predictor import Predictor


def flag_for_scores(thresholds: object, scale: object) -> str | None:
    """The first of the two that was given."""
    return "--decision-threshold" if thresholds is not None else "--score-scale" if scale is not None else None


def check_scores_early(flag: str | None, models: Sequence[Predictor], texts: Sequence[str]) -> None:
    """Before the wait, where that can be known. A function that names its labels shows so in its first reply."""
    if flag and models and all(_is_surely_bare(model, texts) for model in models):
        raise _idle(flag)


def check_scores(flag: str | None, outputs: Iterable[Outputs], models: Iterable[Predictor] = ()) -> None:
    """Once they have answered. If a server withheld the scores that it was asked for, what was paid for stands."""
    sources = (model.responder.source for model in models if isinstance(model, FunctionPredictor))
    if not flag or any(each.rules.graded for each in outputs):
        return
    if not any(source.asks_for_scores for source in sources):
        raise _idle(flag)


def _is_surely_bare(model: Predictor, texts: Sequence[str]) -> bool:
    if not isinstance(model, FunctionPredictor):
        return False
    if not model.responder.source.is_paid and model.max_calls is None:
        model.hear(texts)
    return model.is_surely_bare


def _idle(flag: str) -> FairexplainError:
    return FairexplainError(f"{flag} would do nothing: the answers are bare labels, which have no scores.")
