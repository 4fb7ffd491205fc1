from dataclasses import replace

import streamlit as st

from fairexplain.dashboard import job_panels, selection, widgets
from fairexplain.views import audit_tables, charts
from fairexplain.views.report import report

study = selection.study()
widgets.header("Compare", study)
job_panels.stop_until_built(study)

audit = selection.audit_with_texts()
widgets.lead(audit_tables.headline(audit), audit_tables.references(audit))
for message in audit.warnings:
    widgets.warning(message)
widgets.table(audit_tables.results_table(audit), "results", audit_tables.results_note(audit))
widgets.download("Download the report", lambda: report(audit), f"{study.name}-report.html", primary=True)

st.header("Verdicts", anchor=False)
st.html(audit_tables.verdict_cards(audit, veiled=not widgets.may_show_data(study)))

left, right = st.columns(2)
with left:
    st.header("Accuracy against AUSC", anchor=False)
    widgets.chart(charts.trade_off(audit, against_gap=False), "accuracy-ausc")
with right:
    st.header("Accuracy against the gap", anchor=False)
    widgets.chart(charts.trade_off(audit, against_gap=True), "accuracy-gap")

if len(audit.everyone) > 1:
    st.header("What changed", anchor=False)
    baseline = st.selectbox(
        "Against",
        [model.name for model in audit.everyone],
        None,
        placeholder="The control, or each model's start",
        help="The control had as much further training, with no penalty, so it shows what training alone does.",
        width=320,
    )
    widgets.table(
        audit_tables.changes_table(replace(audit, baseline_name=baseline)),
        "changes",
        "Differences are paired on the same rows. Bold ones have a 95% interval that leaves out zero.",
    )

with st.expander("Each group against the rest", expanded=len(audit.truth.groups) > 2):
    widgets.table(audit_tables.groups_table(audit), "groups")
with st.expander("How these models were made"):
    st.html(audit_tables.provenance_table(audit).html())
