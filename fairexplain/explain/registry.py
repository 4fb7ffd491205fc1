"""Every explainer, and one way to call them."""

from collections.abc import Sequence

from fairexplain.errors import FairexplainError
from fairexplain.explain import attention, gradients, occlusion
from fairexplain.explain.explainer import Explainer
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation, Reading
from fairexplain.predictors.predictor import Predictor

EXPLAINERS = {
    each.name: each
    for each in (
        attention.EXPLAINER,
        occlusion.EXPLAINER,
        gradients.EXPLAINER,
    )
}


def explainer_named(name: str) -> Explainer:
    if name.strip().lower() not in EXPLAINERS:
        raise FairexplainError(f"{name!r} is not an explainer. Use {', '.join(EXPLAINERS)}.")
    return EXPLAINERS[name.strip().lower()]


def read(
    model: Predictor,
    texts: Sequence[str],
    explainer: str = "attention",
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    about: int | None = None,
) -> list[Reading]:
    """Signed scores are `about` one of the model's labels, or else about its likeliest."""
    chosen = explainer_named(explainer)
    if not chosen.suits(model):
        raise FairexplainError(f"{model.name} has no {chosen.needs} to read. Use the occlusion explainer.")
    return chosen.read(model, texts, aggregation, *[about] * chosen.signed)


def default_explainer(*models: Predictor) -> str:
    """In a causal model early words collect attention by position alone."""
    return "attention" if all(model.can("attention") and not model.causal for model in models) else "occlusion"


def explainer_help() -> str:
    return " ".join(each.description for each in EXPLAINERS.values())
