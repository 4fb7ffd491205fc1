"""Explaining one text with a helper and some models."""

from collections.abc import Sequence

from fairexplain.data.identity import IdentityTerms
from fairexplain.explain.explainers import default_explainer, read
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation, Explainer
from fairexplain.models.classifier import Classifier


def explain_text(
    text: str,
    helper: Classifier,
    models: Sequence[Classifier],
    explainer: Explainer | None = None,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
) -> Explanation:
    explainer = explainer or default_explainer(helper, *models)
    answers = [answer(model, text, explainer, aggregation) for model in (helper, *models)]
    return Explanation(answers[0], answers[1:], explainer, IdentityTerms(helper.labels).terms)


def answer(model: Classifier, text: str, explainer: Explainer, aggregation: Aggregation) -> Answer:
    return Answer(model.name, model.labels, read(model, [text], explainer, aggregation)[0])
