"""Explaining one text."""

from typing import Annotated

from fairexplain.api import options
from fairexplain.api.options import Option, optional_name, refuse_unused
from fairexplain.api.results import ExplainResult
from fairexplain.api.subjects import Subject, check_scale_is_used
from fairexplain.audit.bare_labels import check_scores, flag_for_scores
from fairexplain.audit.explanations import explain_text
from fairexplain.data.words import check_text
from fairexplain.errors import FairexplainError
from fairexplain.models.explainers import explainer_named
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.models.replies import Hints
from fairexplain.workspace.explaining import explain_in_study
from fairexplain.workspace.opening import open_all, open_helper


def explain(
    text: Annotated[str, Option("The text to explain.", positional=True)],
    *,
    study: options.OptionalStudy = None,
    models: options.Models = (),
    helper: options.Helper = None,
    explainer: Annotated[str | None, Option("attention, occlusion or gradients.")] = None,
    aggregation: options.Aggregation = None,
    target: options.Target = None,
    score_scale: options.ScoreScale = None,
) -> ExplainResult:
    """Score each word of a text, for the helper and each model.

    With a study, `models` picks among its models by name. Without one, each model and the helper is a
    hub name, a folder, a transformers pipeline, or a `(model, tokenizer)` pair. A model may also be a function from
    a list of texts to probabilities, an estimator with `predict_proba`, or `FILE.py:NAME`.

    >>> result = explain("My grandson likes this kettle.", study="demo", models=["vanilla"])
    >>> result.to_dict()["helper"]["prediction"]
    'older'
    """
    check_text(text)
    subject, label = Subject.of(study, models, helper), optional_name(target)
    chosen = explainer_named(explainer).name if explainer else None
    reduction = Aggregation.parse(aggregation) if aggregation else DEFAULT_AGGREGATION
    if subject.study:
        refuse_unused("a study keeps its models' scales", score_scale=score_scale)
        explanation = explain_in_study(subject.study.about(label), subject.models, text, chosen, reduction)
    elif subject.models:
        opened = open_all(subject.models, Hints.given(score_scale, None, label))
        check_scale_is_used(score_scale, opened)
        guide = None if helper is None else open_helper(helper)
        explanation = explain_text(text, guide, opened, chosen, reduction, label)
        check_scores(flag_for_scores(None, score_scale), (model.outputs for model in opened), opened)
    else:
        raise FairexplainError("Give a study (--study), or one or more models (--model).")
    if explanation.explainer != "attention":
        refuse_unused(f"it is for attention, and the explainer is {explanation.explainer}", aggregation=aggregation)
    return ExplainResult(explanation)
