"""Getting a bundled study's texts, and showing texts once they are at hand."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from fairexplain.api.training import store_study
from fairexplain.dashboard import address, engine, files, job_panels, selection, table_form, widgets
from fairexplain.data.columns import ROLES, suggest_columns
from fairexplain.data.labelled import Columns, LabelledTable, load_table
from fairexplain.data.publishers import PUBLISHERS, Publisher
from fairexplain.data.tables import SUFFIXES
from fairexplain.report.heatmaps import quoted
from fairexplain.workspace.plan import Plan
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import ENOUGH_SHARE, column_texts, fetch_texts, keep_texts


def offer_texts(study: StoredStudy, purpose: str, then: str = "The demo study needs nothing.") -> None:
    source, fetched = PUBLISHERS.get(study.data_name), f"fetched-{study.name}"
    with st.container(border=True):
        st.subheader(f"{purpose} needs this study's texts", anchor=False)
        widgets.caption(f"They belong to their publisher, so they are not bundled. {then}")
        with st.container(horizontal=True):
            if st.button("Use the demo study", icon=":material/science:"):
                address.turn_to("demo")
                st.rerun()
            if widgets.is_public():
                return
            fetch = bool(source and source.origin) and st.button(
                "Fetch the publisher's file", type="primary", icon=":material/cloud_download:"
            )
        wanted = f"{source.title}, or any table" if source else "a table"
        with st.expander("Or use a file that you have"):
            upload = st.file_uploader(f"Upload {wanted} that holds them", [*SUFFIXES], key=f"upload-{study.name}")
            typed = st.text_input("Or name a file on this machine", key=f"path-{study.name}", disabled=bool(upload))
        with widgets.reporting_problems():
            if fetch:
                with st.spinner("Downloading", show_time=True):
                    st.session_state[fetched] = str(fetch_texts(study))
            path = typed.strip().strip('"') or st.session_state.get(fetched, "")
            if upload or path:
                with _on_disk(upload, path) as file:
                    if source and source.wrote(file):
                        _use_publishers(study, source, file, files.table_id(upload, path))
                    else:
                        _use_table(study, upload, path)


def once_texts_are_here(study: StoredStudy, is_pressed: bool, purpose: str) -> bool:
    """Whether to do now what a button asked for. Missing texts are offered, and it goes on once they come."""
    asked = address.place(), purpose
    if is_pressed:
        st.session_state["awaiting-texts"] = asked
    if st.session_state.get("awaiting-texts") != asked:
        return False
    if selection.texts() is not None:
        del st.session_state["awaiting-texts"]
        return True
    offer_texts(study, purpose, "It starts as soon as they are here.")
    st.button("Not now", f"not-now-{purpose}", type="tertiary", on_click=st.session_state.pop, args=("awaiting-texts",))
    return False


def example(
    text: str, key: str, highlight: str | None = None, note: str | None = None, explainer: str | None = None
) -> None:
    with st.container(border=True):
        st.html(quoted(text, highlight))
        if note:
            widgets.caption(note)
        open_button(text, key, explainer)


def open_button(text: str, key: str, explainer: str | None = None) -> None:
    if st.button("Open in Explain", key=key, type="tertiary", icon=":material/ink_highlighter:"):
        selection.open_in_explain(text, explainer)


def _use_publishers(study: StoredStudy, source: Publisher, file: Path, table_id: str) -> None:
    _join(study, table_id, lambda: source.texts(file))
    if source.label:
        _offer_new_study(study, lambda: load_table(source.table(file), Columns()))


def _use_table(study: StoredStudy, upload: UploadedFile | None, path: str) -> None:
    table_id, cells = table_form.read_cells(upload, path, table_form.ask_for_encoding())
    options, guesses = list(dict.fromkeys(cells.columns)), suggest_columns(cells)

    def choose(role: str) -> str | None:
        index = None if (guess := guesses[role]) is None else options.index(guess)
        return st.selectbox(f"{role.capitalize()} column", options, index, key=f"{role}-{table_id}", width=260)

    if (text := choose("text")) is None:
        return
    _join(study, f"{table_id}-{text}", lambda: [column_texts(study, cells, text)])
    with st.container(horizontal=True):
        label, group = map(choose, ROLES[1:])
    if label is not None and group is not None:
        _offer_new_study(
            study, lambda: files.labelled(table_id, Columns(text=text, labels=(label,), groups=(group,)), cells)
        )


def _join(study: StoredStudy, texts_id: str, texts: Callable[[], Iterable[pd.Series]]) -> None:
    """Returns only if too few of the study's texts are among them."""
    key = f"share-{study.name}-{texts_id}"
    if key not in st.session_state:
        with st.spinner("Matching the file's texts to the study's rows", show_time=True):
            share = keep_texts(study, texts())
        if share >= ENOUGH_SHARE:
            st.toast(f"Found {share:.1%} of the study's texts.", duration="long")
            st.rerun()
        st.session_state[key] = share
    widgets.warning(
        f"That file holds {st.session_state[key]:.1%} of this study's texts, and {ENOUGH_SHARE:.0%} are needed."
    )


def _offer_new_study(study: StoredStudy, rows: Callable[[], LabelledTable]) -> None:
    name = st.text_input("Make a new study from it instead, named", f"{study.name}-full").strip()
    if st.button("Make the study", type="primary"):
        with st.spinner("Reading the file", show_time=True):
            engine.import_models()
            request = store_study(name, rows(), Plan(gap=study.manifest.gap))
        address.turn_to(name)
        job_panels.start(request)


@contextmanager
def _on_disk(upload: UploadedFile | None, path: str) -> Iterator[Path]:
    if not upload:
        yield Path(path).expanduser()
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / f"upload{Path(upload.name).suffix.lower()}"
        file.write_bytes(upload.getbuffer())
        yield file
