"""Explaining one text with a helper and some models."""

from collections.abc import Sequence

from fairexplain.data.identity import IdentityTerms
from fairexplain.explain.registry import default_explainer, read
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.predictors.predictor import Predictor


def explain_text(
    text: str,
    helper: Predictor,
    models: Sequence[Predictor],
    explainer: str | None = None,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
) -> Explanation:
    explainer = explainer or default_explainer(helper, *models)
    first, *others = answers([helper, *models], text, explainer, aggregation)
    return Explanation(first, others, explainer, IdentityTerms(helper.labels).terms)


def answers(models: Sequence[Predictor], text: str, explainer: str, aggregation: Aggregation) -> list[Answer]:
    if explainer == "attention" and (panel := models[0].panel_with(models[1:], text)):
        readings = read(panel, [text] * len(models), explainer, aggregation)
    else:
        readings = [read(model, [text], explainer, aggregation)[0] for model in models]
    return [Answer(model.name, model.labels, reading) for model, reading in zip(models, readings, strict=True)]
