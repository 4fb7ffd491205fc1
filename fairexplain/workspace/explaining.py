"""Explaining one text with a study's helper, models and cues."""

from collections.abc import Callable, Sequence

from fairexplain.audit.explanations import Answer, Explanation, answers
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.words import check_text, split_words
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.models.explainers import default_explainer
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.workspace.audits import attention_was_trained
from fairexplain.workspace.opening import open_stored, why_not_runnable
from fairexplain.workspace.results import judged_suite, load_judgements
from fairexplain.workspace.study import StoredModel, StoredStudy

MOST_WORDS_OCCLUDED = 80  # unasked; the work grows with the square of a text's length

Runner = Callable[[StoredStudy, Sequence[StoredModel], str, str, Aggregation], list[Answer]]


def run_models(
    study: StoredStudy, models: Sequence[StoredModel], text: str, explainer: str, aggregation: Aggregation
) -> list[Answer]:
    asked = [None if model.name == HELPER else study.target() for model in models]
    return answers([open_stored(study, model) for model in models], text, explainer, aggregation, asked)


def explain_in_study(
    study: StoredStudy,
    names: Sequence[str],
    text: str,
    explainer: str | None = None,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    *,
    run: Runner = run_models,
    with_occlusion: bool = True,
) -> Explanation:
    """Where a model's attention was trained, `with_occlusion` adds what occlusion finds in a short text."""
    check_text(text)
    manifest, chosen = study.manifest, study.chosen(names)
    # A correction has no attention or gradients, so unless it is named it joins in only for occlusion.
    chosen = [model for model in chosen if names or explainer == "occlusion" or not model.around]
    reasons = {model.name: reason for model in chosen if (reason := why_not_runnable(model))}
    models = [model for model in chosen if model.name not in reasons]
    if reasons and (names or not models):
        raise FairexplainError(" ".join(reasons.values()))
    readers = [*([study.helper] if manifest.recipe.helper else []), *models]
    explainer = explainer or default_explainer(*(open_stored(study, model) for model in readers))
    found = run(study, readers, text, explainer, aggregation)
    trained = [model for model in models if explainer == "attention" and attention_was_trained(study, model)]
    is_short = with_occlusion and len(split_words(text)) <= MOST_WORDS_OCCLUDED
    occluded = run(study, trained, text, "occlusion", DEFAULT_AGGREGATION) if trained and is_short else []
    suite, rulings = judged_suite(study), load_judgements(study).direct
    identity = {*IdentityTerms(manifest.groups, study.language).terms, *rulings} - {
        term for term in rulings if not rulings[term]
    }
    return Explanation(
        found[0] if manifest.recipe.helper else None,
        found[len(readers) - len(models) :],
        explainer,
        identity,
        cues={cue.term: cue for cue in suite.about(study.target().sides_of_labels).cues if cue.is_telling}
        if suite
        else {},
        trained_attention=dict.fromkeys(model.name for model in trained) | {each.name: each for each in occluded},
        guessing=[model.name for model in models if model.record.guesses_group],
        titles=study.titles,
    )
