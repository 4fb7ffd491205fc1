"""The study and models that the user has chosen. They live in the URL and carry across pages."""

from collections import Counter
from dataclasses import replace

import pandas as pd
import streamlit as st

from fairexplain.audit.audits import Audit
from fairexplain.audit.curves import CurveSlice, Outcome, slice_curves
from fairexplain.audit.targets import GapKind
from fairexplain.dashboard import address
from fairexplain.dashboard.widgets import announce, caption, linked_models, notice, warning
from fairexplain.records import note
from fairexplain.report.glossary import model_meaning
from fairexplain.report.markup import plain_markdown
from fairexplain.report.notes import worded
from fairexplain.report.studies import finding
from fairexplain.wording import sentences
from fairexplain.workspace.audits import original_scorecard, stored_audit
from fairexplain.workspace.catalog import OPENING_STUDY, list_studies
from fairexplain.workspace.examples import opening_text
from fairexplain.workspace.study import JUDGEMENTS_FILE, StoredStudy
from fairexplain.workspace.texts import study_texts, texts_file

_Source = tuple[str, object, str | None, tuple[str, ...]]  # the folder, stamps, target and models of a kept result

_FIRST_TEXT = "The service was slow, but my neighbour says the food is worth the wait."


def choose() -> None:
    studies, problems = list_studies()
    by_name = {
        study.name: study
        for study in sorted(studies, key=lambda each: not (each.bundled and each.origin == OPENING_STUDY))
    }
    chosen = _choose_study(by_name)
    if chosen.several_targets:
        meaning = "The label or head that every page is about."
        chosen = chosen.about(address.choice("Target", list(chosen.labelling.targets), "target", help=meaning))
    st.session_state["opened_study"] = chosen
    label = chosen.titles.model_label
    address.choices("Models", list(chosen.models), "models", format_func=label, placeholder="All models")
    if gone := [name for name in st.query_params.get_all("models") if name and name not in chosen.models]:
        announce(f"This link names models that {chosen.title} does not have: {', '.join(gone)}.")
    _describe(chosen)
    for each in chosen.models.values():
        if each.record.guesses_group:
            caption(worded(note("guessing_model", model=each.name)))
    for message in problems:
        warning(message)


def _choose_study(studies: dict[str, StoredStudy]) -> StoredStudy:
    if (name := address.read("study") or next(iter(studies))) not in studies:
        announce(f"This link names the study “{name}”, which is not here, so another is shown.")
        name = next(iter(studies))
    taken = Counter(each.title for each in studies.values())
    titles = {own: f"{each.title} ({own})" if taken[each.title] > 1 else each.title for own, each in studies.items()}
    st.session_state["study"] = name
    st.selectbox(
        "Study",
        list(studies),
        format_func=titles.__getitem__,
        key="study",
        on_change=lambda: address.turn_to(st.session_state["study"]),
    )
    with st.popover("What each study finds", type="tertiary", key="findings", on_change="rerun") as findings:
        for own, each in studies.items() if findings.open else ():
            with st.container(gap=None):
                st.button(plain_markdown(titles[own]), f"study-{own}", type="tertiary", on_click=_pick, args=(own,))
                caption(_finding(str(each.output), _stamps(each), each))
    return studies[name]


def _pick(name: str) -> None:
    st.session_state["findings"] = False
    address.turn_to(name)


def _describe(study: StoredStudy) -> None:
    manifest, titles = study.manifest, study.titles
    meanings = {name: meaning for name in study.models if (meaning := model_meaning(name))}
    if manifest.description or meanings:
        with st.expander("About this study"):
            caption(sentences(manifest.description, manifest.caveat, manifest.credit))
            for name, meaning in meanings.items():
                caption(f"{titles.model_label(name)} ({name}). {meaning}")


def switch_target(name: str) -> None:
    address.write("target", [name])


def study() -> StoredStudy:
    opened: StoredStudy = st.session_state["opened_study"]
    return opened


def model_names() -> list[str]:
    """Empty means all."""
    return linked_models(study())


def _stamps(study: StoredStudy) -> tuple[tuple[str, int], ...]:
    """These change when its results do."""
    paths = (path for pattern in ("models/*", "results/*", JUDGEMENTS_FILE) for path in study.find(pattern))
    return tuple((path.name, path.stat().st_mtime_ns) for path in paths)


def _source(names: list[str] | None = None) -> _Source:
    chosen = study()
    return str(chosen.output), _stamps(chosen), chosen.focus, tuple(model_names() if names is None else names)


def audit(names: list[str] | None = None, gap: GapKind | None = None) -> Audit:
    """Of the chosen models. Their verdicts still look to the control, whether it is chosen or not."""
    return _shown_audit(_source(names), gap, study())


def curves(explainer: str, groups: list[str], labels: list[str], outcome: Outcome) -> CurveSlice:
    return _sliced(_source(), explainer, groups, labels, outcome, study())


def stop_without_helper(what: str) -> None:
    if not study().manifest.recipe.helper:
        notice(f"This audit trained nothing, so it has no helper, which {what} needs. Make a study that trains one.")
        st.stop()


def audit_with_texts() -> Audit:
    return audit().with_texts(texts())


def audit_with_cues() -> Audit:
    weigh_cues(found := audit())
    return found.with_texts(texts())


def weigh_cues(found: Audit) -> None:
    """Each model's cues are weighed at their first use, which with many models is a wait worth naming."""
    with st.spinner("Weighing the cues", show_time=True):
        for model in found.models:
            found.verdict(model)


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
def _shown_audit(source: _Source, gap: GapKind | None, _study: StoredStudy) -> Audit:
    """Kept with its verdicts, so that a page redraws without judging again."""
    folder, stamps, target, names = source
    return _whole_audit(folder, stamps, _study).about(target).showing(list(names)).aiming_at(gap)


@st.cache_resource(max_entries=8, show_spinner=False)
def _sliced(
    source: _Source, explainer: str, groups: list[str], labels: list[str], outcome: Outcome, _study: StoredStudy
) -> CurveSlice:
    return slice_curves(_shown_audit(source, None, _study), explainer, groups, labels, outcome)


@st.cache_resource(max_entries=100, show_spinner=False)
def _finding(folder: str, stamps: object, _study: StoredStudy) -> str:
    return finding(original_scorecard(_study))


@st.cache_resource(max_entries=8, show_spinner="Reading the results")
def _whole_audit(folder: str, stamps: object, _study: StoredStudy) -> Audit:
    return stored_audit(replace(_study, focus=None))


@st.cache_resource(max_entries=2, show_spinner="Reading the texts")
def _kept_texts(path: str, stamp: int, _study: StoredStudy) -> pd.Series | None:
    return study_texts(_study)
