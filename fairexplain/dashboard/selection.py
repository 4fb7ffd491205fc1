"""The study and models that the user has chosen. They live in the URL and carry across pages."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from fairexplain.audit.audits import Audit
from fairexplain.audit.targets import GapKind
from fairexplain.dashboard import address
from fairexplain.dashboard.widgets import announce, caption, notice, warning
from fairexplain.records import note
from fairexplain.report.glossary import model_meaning
from fairexplain.report.notes import worded
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import OPENING_STUDY, list_studies
from fairexplain.workspace.examples import opening_text
from fairexplain.workspace.study import JUDGEMENTS_FILE, StoredStudy
from fairexplain.workspace.texts import study_texts, texts_file

_FIRST_TEXT = "The service was slow, but my neighbour says the food is worth the wait."


def choose() -> None:
    studies, problems = list_studies()
    by_name = {
        study.name: study
        for study in sorted(studies, key=lambda each: not (each.bundled and each.origin == OPENING_STUDY))
    }
    if "opened_study" not in st.session_state:
        _check_link(by_name)
    if (wanted := st.session_state.pop("next_study", None)) is not None:
        st.session_state.update(study=wanted if wanted in by_name else next(iter(by_name)), models=[])
    name = st.selectbox(
        "Study", list(by_name), key="study", bind="query-params", on_change=lambda: st.session_state.update(models=[])
    )
    chosen = by_name[name]
    if chosen.several_targets:
        chosen = chosen.about(_choose_target(chosen))
    st.session_state["opened_study"] = chosen
    st.multiselect("Models", list(chosen.models), key="models", bind="query-params", placeholder="All models")
    if meanings := {name: meaning for name in chosen.models if (meaning := model_meaning(name))}:
        with st.expander("What the models are"):
            for name, meaning in meanings.items():
                caption(f"{name}: {meaning}")
    if chosen.manifest.description:
        caption(f"{chosen.title}. {chosen.manifest.description} {chosen.manifest.caveat} {chosen.manifest.credit}")
    for each in chosen.models.values():
        if each.record.guesses_group:
            caption(worded(note("guessing_model", model=each.name)))
    for message in problems:
        warning(message)


def _choose_target(study: StoredStudy) -> str:
    names = list(study.labelling.targets)
    if (wanted := st.session_state.pop("next_target", None)) in names:
        st.session_state["target"] = wanted
    meaning = "The label or head that every page is about."
    return st.selectbox("Target", names, key="target", bind="query-params", help=meaning)


def switch_target(name: str) -> None:
    st.session_state["next_target"] = name


def _check_link(studies: dict[str, StoredStudy]) -> None:
    """The widgets drop what they don't know, and a stale link would then show other results without a word."""
    name = st.query_params.get("study", next(iter(studies)))
    if name not in studies:
        announce(f"This link names the study “{name}”, which is not here, so another is shown.")
    elif gone := [model for model in st.query_params.get_all("models") if model and model not in studies[name].models]:
        announce(f"This link names models that {name} does not have: {', '.join(gone)}.")


def study() -> StoredStudy:
    opened: StoredStudy = st.session_state["opened_study"]
    return opened


def model_names() -> list[str]:
    """Empty means all."""
    return [name for name in study().models if name in st.session_state["models"]]


def switch_study(name: str) -> None:
    """From the next run on, because the sidebar has already been drawn. If it is gone by then, the first study."""
    st.session_state["next_study"] = name


def audit(names: list[str] | None = None, gap: GapKind | None = None) -> Audit:
    """Of the chosen models. Their verdicts still look to the control, whether it is chosen or not."""
    chosen = study()
    stamps = [
        (path.name, path.stat().st_mtime_ns)
        for pattern in ("models/*", "results/*", JUDGEMENTS_FILE)
        for path in chosen.find(pattern)
    ]
    shown = tuple(model_names() if names is None else names)
    return _shown_audit(str(chosen.output), tuple(stamps), chosen.focus, shown, gap, chosen)


def stop_without_helper(what: str) -> None:
    if not study().manifest.recipe.helper:
        notice(f"This audit trained nothing, so it has no helper, which {what} needs. Make a study that trains one.")
        st.stop()


def audit_with_texts() -> Audit:
    return audit().with_texts(texts())


def audit_with_cues(gap: GapKind | None = None) -> Audit:
    """Each model's cues are weighed at their first use, which with many models is a wait worth naming."""
    found = audit(gap=gap)
    with st.spinner("Weighing the cues", show_time=True):
        for model in found.models:
            found.verdict(model)
    return found.with_texts(texts())


def texts() -> pd.Series | None:
    """The study's texts, if they are at hand."""
    chosen = study()
    if not (kept := texts_file(chosen)).exists():
        return study_texts(chosen)
    return _kept_texts(str(kept), kept.stat().st_mtime_ns, chosen)


def first_text() -> str:
    chosen = study()
    own = None if chosen.manifest.examples else texts()
    return (*chosen.manifest.examples, *([] if own is None else [opening_text(chosen, own)]), _FIRST_TEXT)[0]


def may_be_abusive(text: str) -> bool:
    """Whether the page has opened, unasked, on a text of data that may offend."""
    manifest = study().manifest
    return manifest.may_offend and not manifest.examples and text == first_text() != _FIRST_TEXT


def open_in_explain(text: str, explainer: str | None = None) -> None:
    address.go_with_text("Explain", study().name, text, explainer=explainer)


@st.cache_resource(max_entries=32, show_spinner=False)
def _shown_audit(
    folder: str, stamps: object, target: str | None, names: tuple[str, ...], gap: GapKind | None, _study: StoredStudy
) -> Audit:
    """Kept with its verdicts, so that a page redraws without judging again."""
    return _whole_audit(folder, stamps, _study).about(target).showing(list(names)).aiming_at(gap)


@st.cache_resource(max_entries=8, show_spinner="Reading the results")
def _whole_audit(folder: str, stamps: object, _study: StoredStudy) -> Audit:
    return stored_audit(replace(_study, focus=None))


@st.cache_resource(max_entries=2, show_spinner="Reading the texts")
def _kept_texts(path: str, stamp: int, _study: StoredStudy) -> pd.Series | None:
    return study_texts(_study)
