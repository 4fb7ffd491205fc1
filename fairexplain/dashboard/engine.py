"""Running models for the pages. Torch is imported in the background, after the first screen is drawn."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import streamlit as st

from fairexplain.data.identity import IdentityTerms
from fairexplain.data.words import check_text
from fairexplain.errors import FairexplainError
from fairexplain.explain.explaining import answers
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.studies.examples import stored_answer
from fairexplain.studies.study import StoredModel, Study

_importing = threading.Lock()


def import_models() -> None:
    """Two threads that import transformers at once can each find it half made."""
    with _importing:
        import_module("fairexplain.building.creating")
        import_module("fairexplain.building.exporting")


@st.cache_resource(max_entries=1, show_spinner=False)
def warm_up(name: str, _study: Study) -> None:
    def load() -> None:
        import_models()
        from fairexplain.models.stored import open_model

        with suppress(FairexplainError):  # it is reported when the model is asked for
            for model in (_study.helper, *_study.models.values()):
                open_model(_study, model)

    threading.Thread(target=load, daemon=True).start()


def explain(
    study: Study, names: Sequence[str], text: str, explainer: str, aggregation: Aggregation = DEFAULT_AGGREGATION
) -> Explanation:
    check_text(text)
    is_default = (explainer, aggregation) == ("attention", DEFAULT_AGGREGATION)
    models = [study.helper, *study.chosen(names)]
    found = {model.name: stored_answer(study, model, text) if is_default else None for model in models}
    missing = [model for model in models if not found[model.name]]
    # Attention is quickest for all models at once; the slow explainers are worth keeping model by model.
    for group in [missing] if missing and explainer == "attention" else [[model] for model in missing]:
        with st.spinner("Running the models", show_time=True):
            keys = tuple((model.name, model.record.id) for model in group)
            found |= {each.name: each for each in _answers(keys, text, explainer, str(aggregation), study, group)}
    helper, *others = filter(None, found.values())
    return Explanation(helper, others, explainer, identity_terms(study))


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


@st.cache_resource(max_entries=100, show_spinner=False)
def _answers(
    keys: object, text: str, explainer: str, aggregation: str, _study: Study, _models: list[StoredModel]
) -> list[Answer]:
    import_models()
    from fairexplain.models.stored import open_model

    return answers([open_model(_study, model) for model in _models], text, explainer, Aggregation.parse(aggregation))
