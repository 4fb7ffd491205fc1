from dataclasses import replace

import streamlit as st

from fairexplain.dashboard import address, job_panels, log_panels, selection, verdict_panels, version_panels, widgets
from fairexplain.data.labelling import has_labels
from fairexplain.report import charts
from fairexplain.report.audits import (
    advice_card,
    audit_headline,
    changes_table,
    groups_table,
    provenance_table,
    references,
    results_note,
    results_table,
)
from fairexplain.report.curves import lacking_note
from fairexplain.report.html import report
from fairexplain.report.rates import harm_headline

study = selection.study()
widgets.header("Compare", study)
job_panels.stop_until_built(study)

answer = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    audit = selection.audit(gap=widgets.gap(study) if has_labels(study.rows) else None).with_texts(selection.texts())
    if len(study.models) > 1 and audit.target.has_labels:
        audit = audit.within(widgets.budget(), None, widgets.group_limit())
    widgets.download("Download the report", lambda: report(audit), f"{study.name}-report.html", primary=True)
if not audit.target.has_labels:
    log_panels.without_labels(audit, study.name, answer)
    st.stop()
with answer:
    verdict_panels.every_target(audit)
    widgets.lead(harm_headline(audit.foremost[0]))
    if advice := advice_card(audit, with_bill=False):
        st.html(advice)
    for message in audit.warnings:
        widgets.warning(message)
    job_panels.offer_measuring(study, audit, audit.recommendation)

version_panels.group_rates(study, audit)
log_panels.over_time(audit)
log_panels.across_releases(audit)
if len(audit.everyone) > 1:
    version_panels.two_versions(study, audit)

widgets.downloads_are_of(study, [model.name for model in audit.models])
with address.section("Every model: accuracy, gaps and AUSC", "table"):
    widgets.table(results_table(audit), "results", f"{references(audit)} {results_note(audit)}")
if (fold := address.section("The verdict on each model", "verdicts")).open:
    with fold:
        selection.weigh_cues(audit)
        widgets.paragraph(audit_headline(audit))
        verdict_panels.verdicts(study, audit)
if len(audit.everyone) > 1 and (fold := address.section("Accuracy against fairness", "trade-offs")).open:
    with fold:
        widgets.chart(charts.trade_off(audit, against_gap=True), "accuracy-gap")
        if audit.helper:
            widgets.chart(charts.trade_off(audit, against_gap=False), "accuracy-ausc")
            widgets.caption(lacking_note(audit, audit.explainer))
if len(audit.everyone) > 1 and (fold := address.section("What each mitigation changed", "changes")).open:
    with fold:
        baseline = address.optional_choice(
            "Against",
            [model.name for model in audit.everyone],
            "against",
            "The control, or each model's start",
            help="The control had as much further training, with no penalty, so it shows what training alone does.",
            format_func=audit.titles.model_label,
            width=320,
        )
        widgets.table(
            changes_table(replace(audit, baseline_name=baseline)),
            "changes",
            "Each figure is after minus before, on the same rows. Bold ones are clearly not zero.",
        )
log_panels.earlier_releases(audit)
if (fold := address.section("Each group against the rest", "groups")).open:
    with fold:
        widgets.table(groups_table(audit), "groups")
with st.expander("How these models were made"):
    st.html(provenance_table(audit).html())
