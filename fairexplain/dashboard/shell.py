"""What surrounds every page: styles, the sidebar, and errors as messages."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from fairexplain.dashboard import job_panels, selection
from fairexplain.dashboard.widgets import problem
from fairexplain.errors import FairexplainError
from fairexplain.paths import app_root
from fairexplain.report.markup import stylesheet


def run(pages: Mapping[str, Sequence[Any]]) -> None:
    icon = str(app_root() / "assets" / "icon.svg")
    # First, or the browser fetches each page's own icon from a font service, to use in its tab.
    st.set_page_config(page_icon=icon, layout="wide")
    page = st.navigation(pages)
    st.set_page_config(page_title=f"{page.title} · fairexplain")
    st.logo(str(app_root() / "assets" / "logo.svg"), icon_image=icon)
    st.html(f"<style>{stylesheet('views')}{stylesheet('app')}</style>")
    try:
        with st.sidebar:
            selection.choose()
            job_panels.watch()
        page.run()
    except FairexplainError as error:
        problem(error)


def show_error(error: Exception) -> bool:
    """For errors in callbacks, and for faults of our own. Streamlit logs the traceback."""
    expected = isinstance(error, FairexplainError)
    problem(error if expected else f"Something went wrong ({type(error).__name__}). The server's log has the details.")
    return True
