"""What surrounds every page: styles, the sidebar, and errors as messages."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from fairexplain.dashboard import address, job_panels, selection
from fairexplain.dashboard.widgets import problem
from fairexplain.errors import FairexplainError
from fairexplain.paths import app_root
from fairexplain.report.markup import stylesheet


def run(pages: Mapping[str, Sequence[Any]]) -> None:
    icon = str(app_root() / "assets" / "icon.svg")
    # First, or the browser fetches each page's own icon from a font service, to use in its tab.
    st.set_page_config(page_icon=icon, layout="wide")
    page = st.navigation(pages, position="hidden")
    st.set_page_config(page_title=f"{page.title} · fairexplain")
    st.logo(str(app_root() / "assets" / "logo.svg"), icon_image=icon)
    st.html(f"<style>{stylesheet('views')}{stylesheet('app')}</style>")
    try:
        with st.sidebar:
            menu = st.container(key="menu", gap="xsmall")
            selection.choose()
            with menu:
                _link_pages(pages, page)
            script = (app_root() / "assets" / "history.js").read_text(encoding="utf-8")
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
            job_panels.watch()
        page.run()
    except FairexplainError as error:
        problem(error)


def _link_pages(pages: Mapping[str, Sequence[Any]], shown: Any) -> None:
    study = selection.study().name
    address.enter(shown.title, study)
    for heading, own in pages.items():
        st.caption(heading)
        for page in (each for each in own if each.visibility != "hidden"):
            # A page may answer at two addresses, and only a link to the one that is shown is marked.
            linked = shown if page.title == shown.title else page
            st.page_link(linked, icon=page.icon, query_params=address.link_to(page.title, study), width="stretch")


def show_error(error: Exception) -> bool:
    """For errors in callbacks, and for faults of our own. Streamlit logs the traceback."""
    expected = isinstance(error, FairexplainError)
    problem(error if expected else f"Something went wrong ({type(error).__name__}). The server's log has the details.")
    return True
