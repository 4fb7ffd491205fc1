"""Explaining one text with some models and, if there is one, a helper."""

from collections.abc import Sequence

from fairexplain.data.identity import IdentityTerms
from fairexplain.explain.registry import default_explainer, read
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.predictors.predictor import Predictor


def explain_text(
    text: str,
    helper: Predictor | None,
    models: Sequence[Predictor],
    explainer: str | None = None,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
) -> Explanation:
    readers = [helper, *models] if helper else models
    explainer = explainer or default_explainer(*readers)
    found = answers(readers, text, explainer, aggregation)
    identity = IdentityTerms(helper.labels if helper else ()).terms
    return Explanation(found[0] if helper else None, found[bool(helper) :], explainer, identity)


def answers(models: Sequence[Predictor], text: str, explainer: str, aggregation: Aggregation) -> list[Answer]:
    if explainer == "attention" and (panel := models[0].panel_with(models[1:], text)):
        readings = read(panel, [text] * len(models), explainer, aggregation)
    else:
        readings = [read(model, [text], explainer, aggregation)[0] for model in models]
    return [Answer(model.name, model.labels, reading) for model, reading in zip(models, readings, strict=True)]
