"""Running models for the pages. Torch is imported in the background, after the first screen is drawn."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

import streamlit as st

from fairexplain.data.identity import IdentityTerms
from fairexplain.data.words import check_text
from fairexplain.errors import FairexplainError
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation, Explainer
from fairexplain.studies import results
from fairexplain.studies.examples import stored_answer
from fairexplain.studies.study import StoredModel, Study

_importing = threading.Lock()


def import_models() -> None:
    """Two threads that import transformers at once can each find it half made."""
    with _importing:
        import_module("fairexplain.workflows.creating")
        import_module("fairexplain.workflows.exporting")
        import_module("fairexplain.workflows.explaining")


@st.cache_resource(max_entries=1, show_spinner=False)
def warm_up(name: str, _study: Study) -> None:
    def load() -> None:
        import_models()
        from fairexplain.workflows.stored_models import open_model

        with suppress(FairexplainError):  # it is reported when the model is asked for
            for model in (_study.helper, *_study.models.values()):
                open_model(_study, model)

    threading.Thread(target=load, daemon=True).start()


def usual_explainer(study: Study, names: Sequence[str]) -> Explainer:
    """The one that the models were measured with: occlusion, if any is causal or has no attention."""
    if study.bundled:
        return "attention"
    measured = (results.load_measurement(study, model.record.id) for model in study.chosen(names))
    return "occlusion" if any(each and each.explainer == "occlusion" for each in measured) else "attention"


def explain(
    study: Study,
    names: Sequence[str],
    text: str,
    explainer: Explainer,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
) -> Explanation:
    check_text(text)
    is_default = (explainer, aggregation) == ("attention", DEFAULT_AGGREGATION)
    answers = []
    with st.spinner("Running the models", show_time=True):
        for model in (study.helper, *study.chosen(names)):
            stored = stored_answer(study, model, text) if is_default else None
            answer = stored or _answer(model.record.id, text, explainer, str(aggregation), study, model)
            answers.append(replace(answer, name=model.name))
    return Explanation(answers[0], answers[1:], explainer, identity_terms(study))


def identity_terms(study: Study) -> tuple[str, ...]:
    """The list as the user has edited it on the Proxy words page."""
    return tuple(st.session_state.get(f"identity-{study.name}", IdentityTerms(study.manifest.groups).terms))


@st.cache_resource(max_entries=1, show_spinner="Reading the model")
def outputs_of(model: str) -> tuple[str, ...]:
    import_models()
    from fairexplain.models.loading import as_classifier

    return as_classifier(model).head.outputs


def device_name() -> str:
    import_models()
    from fairexplain.models import device

    return device.device_name()


@st.cache_resource(max_entries=400, show_spinner=False)
def _answer(
    model_id: str, text: str, explainer: Explainer, aggregation: str, _study: Study, _model: StoredModel
) -> Answer:
    import_models()
    from fairexplain.workflows.explaining import answer
    from fairexplain.workflows.stored_models import open_model

    return answer(open_model(_study, _model), text, explainer, Aggregation.parse(aggregation))
