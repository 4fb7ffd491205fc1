"""Verdicts, and what a retrain or a mend changed."""

from typing import Literal

import streamlit as st

from fairexplain.dashboard import job_panels, selection, widgets
from fairexplain.metrics.audits import Audit
from fairexplain.studies.study import Study
from fairexplain.views import audit_tables, grids
from fairexplain.views.markup import plain_markdown


def verdicts(study: Study, audit: Audit) -> None:
    veiled = audit_tables.may_quote_abuse(audit) and not widgets.may_show_data(study)
    st.html(audit_tables.verdict_cards(audit, veiled=veiled))


def every_target(audit: Audit) -> None:
    """The grid, where there are several targets. A click on one turns the page to it."""
    if not audit.targets[1:]:
        return
    name = audit.foremost[0].name
    widgets.lead(grids.headline(audit, name), grids.NOTE)
    st.html(grids.grid(audit, name).html())
    with st.container(horizontal=True, vertical_alignment="center"):
        for target in (each.target.name for each in grids.worst_first(audit, name)):
            kind: Literal["primary", "secondary"] = "primary" if target == audit.target.name else "secondary"
            st.button(
                plain_markdown(target), f"open-{target}", type=kind, on_click=selection.switch_target, args=(target,)
            )
    st.header(plain_markdown(f"The audit of “{audit.target.name}”"), anchor=False)


def before_and_after(study: Study) -> None:
    if not (names := job_panels.finished_retrains(study)):
        return
    with st.container(border=True):
        st.subheader("Before and after", anchor=False)
        name = st.selectbox("New model", names, width=280, label_visibility="collapsed") if names[1:] else names[0]
        made = study.model(name)
        summary = selection.audit([]).about(made.record.target).aiming_at(study.gap_of(made)).before_and_after(name)
        st.html(audit_tables.results_table(summary, brief=True).html())
        verdicts(study, summary.showing([name]))
        if summary.targets[1:] and (start := summary.model(name).measured.start):
            widgets.table(grids.other_targets(summary, start, name), "every-target", "What it did to every target.")
