"""Explaining one text with some models and, if there is one, a helper."""

from collections.abc import Sequence

import numpy as np

from fairexplain.data.identity import IdentityTerms
from fairexplain.data.languages.identifying import languages_of
from fairexplain.data.languages.language import Language
from fairexplain.errors import FairexplainError
from fairexplain.explain.registry import default_explainer, read
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.metrics.targets import Target, own_targets
from fairexplain.predictors.predictor import Predictor


def explain_text(
    text: str,
    helper: Predictor | None,
    models: Sequence[Predictor],
    explainer: str | None = None,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    target: str | None = None,
) -> Explanation:
    readers = [helper, *models] if helper else models
    explainer = explainer or default_explainer(*readers)
    asked = [_own_target(model, text, target) if target and model is not helper else None for model in readers]
    found = answers(readers, text, explainer, aggregation, asked)
    identity = IdentityTerms(helper.labels if helper else (), Language(languages_of([text]))).terms
    return Explanation(found[0] if helper else None, found[bool(helper) :], explainer, identity)


def answers(
    models: Sequence[Predictor], text: str, explainer: str, aggregation: Aggregation, targets: Sequence[Target | None]
) -> list[Answer]:
    """Each model is asked about its own target. With two classes, the answer itself is what is explained."""

    def about(model: Predictor, target: Target | None) -> int | None:
        if not target or (len(model.labels) == 2 and not model.outputs.rules.independent):
            return None
        return model.outputs.position(target.name, target.label)

    asked = list(zip(models, targets, strict=True))
    if explainer == "attention" and (panel := models[0].panel_with(models[1:], text)):
        readings = read(panel, [text] * len(models), explainer, aggregation)
    else:
        readings = [read(model, [text], explainer, aggregation, about(model, target))[0] for model, target in asked]
    found = [
        Answer(model.name, model.outputs, own, target) for (model, target), own in zip(asked, readings, strict=True)
    ]
    if silent := [each.name for each in found if np.isnan(each.reading.probabilities).any()]:
        raise FairexplainError(f"{silent[0]} gave no answer for this text, so there is nothing to explain.")
    return found


def _own_target(model: Predictor, text: str, name: str) -> Target:
    model.probabilities([text])  # a function names its labels by answering
    return own_targets(model.name, model.outputs, name)[0]
