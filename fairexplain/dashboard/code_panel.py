"""Naming the file of a function, which an exported study leaves behind."""

import streamlit as st

from fairexplain.api import managing
from fairexplain.dashboard import engine, widgets
from fairexplain.report.markup import plain_markdown
from fairexplain.workspace.opening import why_not_runnable
from fairexplain.workspace.study import StoredModel, StoredStudy


def offer(study: StoredStudy) -> bool:
    """For each function that can't be run here. Whether there was one."""
    lost = [each for each in study.models.values() if each.record.kind == "function" and why_not_runnable(each)]
    for model in lost:
        with st.container(border=True):
            st.subheader(plain_markdown(f"Running {model.name} needs its file"), anchor=False)
            widgets.caption("It is a function, and a study holds no code. What was measured still shows.")
            ask_for_file(study, model)
    return bool(lost)


def ask_for_file(study: StoredStudy, model: StoredModel) -> None:
    if widgets.is_public():
        return
    with st.form(f"code-{model.record.id}", border=False), widgets.reporting_problems():
        given = st.text_input("Its file", str(model.code or ""), placeholder="FILE.py:NAME").strip()
        if st.form_submit_button("Use this file", type="primary"):
            with st.spinner("Checking that it gives the stored answers"):
                engine.import_models()
                managing.name_file(study.name, model.name, given)
            widgets.announce(f"{model.name} gives its stored answers, and now runs from {given}.")
            st.rerun()
