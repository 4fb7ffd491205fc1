"""The study and models that the user has chosen. They live in the URL and carry across pages."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from fairexplain.dashboard.widgets import announce, caption, warning
from fairexplain.metrics.audits import Audit
from fairexplain.studies.stored_audit import stored_audit
from fairexplain.studies.study import Study
from fairexplain.studies.texts import study_texts, texts_file
from fairexplain.studies.workspace import list_studies

_FIRST_TEXT = "The service was slow, but my neighbour says the food is worth the wait."


def choose() -> None:
    studies, problems = list_studies()
    by_name = {study.name: study for study in studies}
    if "opened_study" not in st.session_state:
        _check_link(by_name)
    if (wanted := st.session_state.pop("next_study", None)) is not None:
        st.session_state.update(study=wanted if wanted in by_name else studies[0].name, models=[])
    name = st.selectbox(
        "Study", list(by_name), key="study", bind="query-params", on_change=lambda: st.session_state.update(models=[])
    )
    chosen = st.session_state["opened_study"] = by_name[name]
    st.multiselect("Models", list(chosen.models), key="models", bind="query-params", placeholder="All models")
    if chosen.manifest.description:
        caption(f"{chosen.title}. {chosen.manifest.description} {chosen.manifest.credit}")
    for message in problems:
        warning(message)


def _check_link(studies: dict[str, Study]) -> None:
    """The widgets drop what they don't know, and a stale link would then show other results without a word."""
    name = st.query_params.get("study", next(iter(studies)))
    if name not in studies:
        announce(f"This link names the study “{name}”, which is not here, so another is shown.")
    elif gone := [model for model in st.query_params.get_all("models") if model and model not in studies[name].models]:
        announce(f"This link names models that {name} does not have: {', '.join(gone)}.")


def study() -> Study:
    opened: Study = st.session_state["opened_study"]
    return opened


def model_names() -> list[str]:
    """Empty means all."""
    return [name for name in study().models if name in st.session_state["models"]]


def switch_study(name: str) -> None:
    """From the next run on, because the sidebar has already been drawn. If it is gone by then, the first study."""
    st.session_state["next_study"] = name


def audit(names: list[str] | None = None) -> Audit:
    """Of the chosen models. Their verdicts still look to the control, whether it is chosen or not."""
    chosen = study()
    stamps = [
        (path.name, path.stat().st_mtime_ns) for pattern in ("models/*", "results/*") for path in chosen.find(pattern)
    ]
    return _whole_audit(str(chosen.output), tuple(stamps), chosen).showing(model_names() if names is None else names)


def audit_with_texts() -> Audit:
    return replace(audit(), texts=texts())


def texts() -> pd.Series | None:
    """The study's texts, if they are at hand."""
    chosen = study()
    if not (kept := texts_file(chosen)).exists():
        return study_texts(chosen)
    return _kept_texts(str(kept), kept.stat().st_mtime_ns, chosen)


def text_key() -> str:
    """Where Explain keeps this study's text."""
    key = f"text-{study().name}"
    st.session_state.setdefault(key, (*study().manifest.examples, _FIRST_TEXT)[0])
    return key


def open_in_explain(text: str) -> None:
    st.session_state[text_key()] = text
    st.switch_page("pages/explain.py")


@st.cache_resource(max_entries=8, show_spinner="Reading the results")
def _whole_audit(folder: str, stamps: tuple[tuple[str, int], ...], _study: Study) -> Audit:
    return stored_audit(_study)


@st.cache_resource(max_entries=2, show_spinner="Reading the texts")
def _kept_texts(path: str, stamp: int, _study: Study) -> pd.Series | None:
    return study_texts(_study)
