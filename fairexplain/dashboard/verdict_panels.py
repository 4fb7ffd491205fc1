"""Verdicts, and what a retrain or a mend changed."""

import streamlit as st

from fairexplain.dashboard import job_panels, selection, widgets
from fairexplain.metrics.audits import Audit
from fairexplain.studies.study import Study
from fairexplain.views import audit_tables


def verdicts(study: Study, audit: Audit) -> None:
    veiled = audit_tables.may_quote_abuse(audit) and not widgets.may_show_data(study)
    st.html(audit_tables.verdict_cards(audit, veiled=veiled))


def before_and_after(study: Study) -> None:
    if not (names := job_panels.finished_retrains(study)):
        return
    with st.container(border=True):
        st.subheader("Before and after", anchor=False)
        name = st.selectbox("New model", names, width=280, label_visibility="collapsed") if names[1:] else names[0]
        summary = selection.audit([]).aiming_at(study.gap_of(study.model(name))).before_and_after(name)
        st.html(audit_tables.results_table(summary, brief=True).html())
        verdicts(study, summary.showing([name]))
