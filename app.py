"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from fairexplain.dashboard import shell
from fairexplain.process import set_up_process


def main() -> None:
    shell.run(
        {
            "Audit and fix": [
                st.Page(
                    "pages/explain.py",
                    title="Explain",
                    icon=":material/ink_highlighter:",
                    url_path="home",
                    default=True,
                ),
                # The default page answers at / only, so /explain needs an entry of its own.
                st.Page("pages/explain.py", title="Explain", url_path="explain", visibility="hidden"),
                st.Page("pages/why.py", title="Why", icon=":material/waterfall_chart:"),
                st.Page("pages/compare.py", title="Compare", icon=":material/table_chart:"),
                st.Page("pages/curves.py", title="Curves", icon=":material/show_chart:"),
                st.Page("pages/retrain.py", title="Retrain", icon=":material/tune:"),
            ],
            "Look closer": [
                st.Page("pages/proxy_words.py", title="Proxy words", icon=":material/match_word:"),
                st.Page("pages/probe.py", title="Probe", icon=":material/troubleshoot:"),
            ],
            "Your studies": [
                st.Page("pages/new_study.py", title="New study", icon=":material/add_circle:"),
                st.Page("pages/manage.py", title="Manage", icon=":material/folder_open:"),
            ],
        }
    )


set_up_process()
# Run as a plain script, a deep link that is a server's first request would skip this file.
app = st.App(main, on_script_error=shell.show_error)
