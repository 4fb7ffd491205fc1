from dataclasses import replace

import streamlit as st

from fairexplain.dashboard import job_panels, selection, verdict_panels, widgets
from fairexplain.views import audit_tables, charts, harm_words, rate_tables
from fairexplain.views.rate_charts import rates_chart
from fairexplain.views.report import report

study = selection.study()
widgets.header("Compare", study)
job_panels.stop_until_built(study)

answer = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    gap, budget = widgets.goal(study, "compare", with_budget=len(study.models) > 1)
    audit = selection.audit_with_cues().aiming_at(gap, budget)
    widgets.download("Download the report", lambda: report(audit), f"{study.name}-report.html", primary=True)
with answer:
    verdict_panels.every_target(audit)
    if advice := audit_tables.advice_card(audit):
        st.html(advice)
    else:
        widgets.lead(harm_words.headline(audit.models[0]), audit_tables.headline(audit))
    for message in audit.warnings:
        widgets.warning(message)
    job_panels.offer_measuring(study, audit)

st.header("Each group's rates", anchor=False)
rated = st.multiselect(
    "Rates of", [model.name for model in audit.models], [model.name for model in audit.foremost], width=420
)
if models := list(map(audit.model, rated)):
    widgets.caption(f"{harm_words.headline(models[0])} {rate_tables.CHART_NOTE}")
    widgets.chart(rates_chart(models), "rates")
    with st.expander("As numbers, with the AUCs of Borkan et al."):
        for model in models:
            widgets.table(rate_tables.rates_table(model), f"rates-{model.name}", f"The rates of {model.name}.")

st.header("Every model", anchor=False)
widgets.caption(f"{audit_tables.headline(audit)} {audit_tables.references(audit)}")
widgets.table(audit_tables.results_table(audit), "results", audit_tables.results_note(audit))

st.header("Verdicts", anchor=False)
verdict_panels.verdicts(study, audit)

if len(audit.everyone) > 1:
    left, right = st.columns(2)
    with left:
        st.header("Accuracy against the gap", anchor=False)
        widgets.chart(charts.trade_off(audit, against_gap=True), "accuracy-gap")
    if audit.helper:
        with right:
            st.header("Accuracy against AUSC", anchor=False)
            widgets.chart(charts.trade_off(audit, against_gap=False), "accuracy-ausc")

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

with st.expander("Each group against the rest"):
    widgets.table(audit_tables.groups_table(audit), "groups")
with st.expander("How these models were made"):
    st.html(audit_tables.provenance_table(audit).html())
