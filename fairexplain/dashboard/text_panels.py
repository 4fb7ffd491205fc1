"""Getting a bundled study's texts, and showing texts once they are at hand."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st
from streamlit.typing import UploadedFile

from fairexplain import commands
from fairexplain.building.plan import Plan
from fairexplain.dashboard import engine, job_panels, selection, widgets
from fairexplain.data.labelled import Columns, load_table
from fairexplain.data.publishers import PUBLISHERS
from fairexplain.data.tables import SUFFIXES
from fairexplain.studies.study import Study
from fairexplain.studies.texts import ENOUGH_SHARE, downloaded_file, fetch_texts, join_texts
from fairexplain.views.heatmaps import quoted


def offer_texts(study: Study, purpose: str) -> None:
    source = PUBLISHERS.get(study.name)
    with st.container(border=True):
        st.subheader(f"{purpose} needs this study's texts", anchor=False)
        widgets.caption("They belong to their publisher, so they are not bundled. The demo study needs nothing.")
        with st.container(horizontal=True):
            if st.button("Use the demo study", icon=":material/science:"):
                selection.switch_study("demo")
                st.rerun()
            if widgets.is_public():
                return
            fetch = bool(source and source.url) and st.button(
                "Fetch the publisher's file", icon=":material/cloud_download:"
            )
        wanted = source.title if source else "a table that holds them"
        upload = st.file_uploader(f"Or upload {wanted}", [*SUFFIXES], key=f"upload-{study.name}")
        with widgets.reporting_problems():
            if fetch:
                with widgets.progress_bar() as progress:
                    fetch_texts(study, progress)
            if upload:
                with _on_disk(upload) as path:
                    _join(study, path, upload.file_id)
            elif downloaded_file(study.name).exists():
                _join(study, downloaded_file(study.name), "download")


def example(text: str, key: str, highlight: str | None = None, note: str | None = None) -> None:
    with st.container(border=True):
        st.html(quoted(text, highlight))
        if note:
            widgets.caption(note)
        if st.button("Open in Explain", key=key, type="tertiary", icon=":material/ink_highlighter:"):
            selection.open_in_explain(text)


def _join(study: Study, path: Path, file_id: str) -> None:
    key = f"share-{study.name}-{file_id}"
    if key not in st.session_state:
        with st.spinner("Matching the file's texts to the study's rows", show_time=True):
            st.session_state[key] = join_texts(study, path)
        if st.session_state[key] >= ENOUGH_SHARE:
            st.toast(f"Found {st.session_state[key]:.1%} of the study's texts.", duration="long")
            st.rerun()
    widgets.warning(
        f"That file holds {st.session_state[key]:.1%} of this study's texts, and {ENOUGH_SHARE:.0%} are needed."
    )
    name = st.text_input("Make a new study from it instead, named", f"{study.name}-full")
    if st.button("Make the study", type="primary"):
        source = PUBLISHERS.get(study.name)
        with st.spinner("Reading the file", show_time=True):
            engine.import_models()
            rows = load_table(source.table(path) if source and source.wrote(path) else path, Columns())
            request = commands.create(name, rows, Plan(gap=study.manifest.gap))
        selection.switch_study(name)
        job_panels.start(request)


@contextmanager
def _on_disk(upload: UploadedFile) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"upload{Path(upload.name).suffix.lower()}"
        path.write_bytes(upload.getbuffer())
        yield path
