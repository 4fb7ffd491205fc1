"""Running models for the pages. Torch is imported in the background, after the first screen is drawn."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import streamlit as st

from fairexplain.audit.explanations import Answer, Explanation
from fairexplain.dashboard import widgets
from fairexplain.errors import FairexplainError
from fairexplain.files import digest
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.models.replies import Hints
from fairexplain.workspace.examples import stored_answer
from fairexplain.workspace.explaining import explain_in_study, run_models
from fairexplain.workspace.opening import open_given, open_stored
from fairexplain.workspace.study import StoredModel, StoredStudy

_PATIENCE_SECONDS = 1
_importing = threading.Lock()


def import_models() -> None:
    """Two threads that import transformers at once can each find it half made."""
    with _importing:
        import_module("fairexplain.workspace.sources")
        import_module("fairexplain.api.exporting")


@st.cache_resource(max_entries=1, show_spinner=False)
def warm_up(name: str, _study: StoredStudy) -> None:
    def load() -> None:
        import_models()
        with suppress(FairexplainError):  # it is reported when the model is asked for
            for model in (_study.helper, *_study.networks):
                open_stored(_study, model)

    threading.Thread(target=load, daemon=True).start()


def explain(
    study: StoredStudy,
    names: Sequence[str],
    text: str,
    explainer: str,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    *,
    with_occlusion: bool = False,
) -> Explanation:
    return explain_in_study(
        study, names, text, explainer, aggregation, run=_kept_answers, with_occlusion=with_occlusion
    )


@st.cache_resource(max_entries=1, show_spinner="Reading the model")
def outputs_of(model: str, positive: str, scale: str | None, text: str) -> tuple[str, ...]:
    """A function names them by answering `text`. A lone score has no name."""
    import_models()
    opened = open_given(model, Hints.given(scale, None, positive))
    opened.probabilities([text])
    return opened.output_names.names


@st.cache_resource(show_spinner="Looking for a GPU")
def device_name() -> str:
    import_models()
    from fairexplain.models.networks import device

    return device.device_name()


def _kept_answers(
    study: StoredStudy, models: Sequence[StoredModel], text: str, explainer: str, aggregation: Aggregation
) -> list[Answer]:
    is_default = aggregation == DEFAULT_AGGREGATION
    found = {model.name: stored_answer(study, model, text, explainer) if is_default else None for model in models}
    missing = [model for model in models if not found[model.name]]
    # Attention is quickest for all models at once; the slow explainers are worth keeping model by model.
    groups = [missing] if missing and explainer == "attention" else [[model] for model in missing]
    cancel = f"cancel-{digest(explainer, text)}"
    if st.session_state.get(cancel):
        widgets.notice("Cancelled. Press Explain to go on.")
        st.stop()
    with (
        st.spinner("Running the models", show_time=True),
        widgets.progress_bar("", cancel, _PATIENCE_SECONDS) as progress,
    ):
        for place, group in enumerate(groups):
            progress.nth(place, len(groups), f"{group[0].name}, {place + 1} of {len(groups)}")(0)
            keys = (study.name, study.target_name, *((model.name, model.record.id) for model in group))
            found |= {each.name: each for each in _answers(keys, text, explainer, str(aggregation), study, group)}
    return list(filter(None, found.values()))


@st.cache_resource(max_entries=100, show_spinner=False)
def _answers(
    keys: object, text: str, explainer: str, aggregation: str, _study: StoredStudy, _models: list[StoredModel]
) -> list[Answer]:
    import_models()
    return run_models(_study, _models, text, explainer, Aggregation.parse(aggregation))
