"""A decision threshold must be for some model that has scores."""

from collections.abc import Iterable, Sequence

from fairexplain.audit.targets import Thresholds
from fairexplain.errors import FairexplainError
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.outputs import Outputs
from fairexplain.models.predictor import Predictor

_IDLE = "--decision-threshold would do nothing: the answers are bare labels, which have no scores."


def check_threshold_early(thresholds: Thresholds, models: Sequence[Predictor], texts: Sequence[str]) -> None:
    """Before the wait, where that can be known. A function that names its labels shows so in its first reply."""
    if thresholds is not None and models and all(_is_surely_bare(model, texts) for model in models):
        raise FairexplainError(_IDLE)


def check_threshold(thresholds: Thresholds, outputs: Iterable[Outputs], models: Iterable[Predictor] = ()) -> None:
    """Once they have answered. If a server withheld the scores that it was asked for, what was paid for stands."""
    sources = (model.responder.source for model in models if isinstance(model, FunctionPredictor))
    if thresholds is None or any(each.rules.graded for each in outputs):
        return
    if not any(source.asks_for_scores for source in sources):
        raise FairexplainError(_IDLE)


def _is_surely_bare(model: Predictor, texts: Sequence[str]) -> bool:
    if not isinstance(model, FunctionPredictor):
        return False
    if not model.responder.source.is_paid and model.max_calls is None:
        model.hear(texts)
    return model.is_surely_bare
