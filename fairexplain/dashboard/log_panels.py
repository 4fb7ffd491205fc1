"""Rates over time and across releases, and a log with no labels."""

from pathlib import PurePath

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from fairexplain.api.releasing import read_release
from fairexplain.audit.audits import Audit
from fairexplain.audit.labelling_sample import DEFAULT_ROWS
from fairexplain.audit.releases import across, in_audit, of_model, versions
from fairexplain.audit.timelines import PERIODS, Timeline
from fairexplain.dashboard import address, selection, widgets
from fairexplain.process import is_public
from fairexplain.report.drift import RATE_NAMES, drift_headline, drift_note, further_drift, timeline_table
from fairexplain.report.drift_chart import drift_chart
from fairexplain.report.markup import safe_csv
from fairexplain.report.unlabelled import (
    CANNOT_SHOW,
    FLAGS_NOTE,
    SAMPLE_NOTE,
    flags_headline,
    flags_table,
    next_command,
    rows_to_label,
)
from fairexplain.wording import capitalised, sentences


def over_time(audit: Audit) -> None:
    if not (usual := audit.foremost[0].timeline(None)):
        return
    st.header("Over time", anchor=False)
    names = [model.name for model in audit.models]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        period = address.buttons("By", PERIODS, "period", usual.period)
        name = widgets.model_choice("Of", names, "timed", audit.foremost[0].name) if names[1:] else names[0]
    with widgets.reporting_problems():
        if timeline := audit.model(name).timeline(None if period == usual.period else period):
            _show(timeline, audit, "over-time")


def across_releases(audit: Audit) -> None:
    if timeline := in_audit(audit):
        st.header("Across releases", anchor=False)
        _show(timeline, audit, "releases")


def earlier_releases(audit: Audit) -> None:
    """Its own models, after saved audits that are uploaded."""
    if is_public() or not (fold := address.section("Beside earlier releases", "earlier")).open:
        return
    with fold, widgets.reporting_problems():
        hint = "What `fairexplain audit --json` printed. They are charted in the order in which you add them."
        if uploads := st.file_uploader("Saved audits, oldest first", ["json"], accept_multiple_files=True, help=hint):
            earlier = [
                release
                for file in uploads
                for release in read_release(PurePath(file.name).stem, file.getvalue(), audit.target.name)
            ]
            _show(across([*earlier, *map(of_model, versions(audit) or audit.models)]), audit, "earlier-releases")


def without_labels(audit: Audit, name: str, top: DeltaGenerator) -> None:
    with top:
        widgets.lead(flags_headline(audit.models[0]), CANNOT_SHOW)
        for message in audit.warnings:
            widgets.warning(message)
    for at, model in enumerate(audit.models):
        if at:
            widgets.paragraph(flags_headline(model))
        widgets.downloads_are_of(selection.study(), [model.name])
        widgets.long_table(flags_table(model), f"flags-{model.name}", FLAGS_NOTE)
    over_time(audit)
    if audit.texts is not None and not is_public():
        _offer_sample(audit, f"{name}-to-label.csv")
    across_releases(audit)
    earlier_releases(audit)


def _offer_sample(audit: Audit, file: str) -> None:
    st.header("A sample to label next", anchor=False)
    rows = len(audit.target.rows)
    with st.container(horizontal=True, vertical_alignment="bottom"), widgets.reporting_problems():
        size = address.number(st.number_input, "Rows", "sample", min(DEFAULT_ROWS, rows), 1, rows, step=100, width=180)
        sample = rows_to_label(audit, size)
        widgets.download("Download the sample", lambda: safe_csv(sample), file, primary=True)
    widgets.caption(SAMPLE_NOTE)
    st.code(next_command(audit, file), language="sh", wrap_lines=True)


def _show(timeline: Timeline, audit: Audit, name: str) -> None:
    widgets.paragraph(sentences(drift_headline(timeline, audit.titles), *further_drift(timeline, audit.titles)))
    widgets.chart(drift_chart(timeline, audit.titles), name)
    widgets.caption(drift_note(timeline))
    if address.toggle("As numbers", f"{name}-numbers"):
        for rate in timeline.rates:
            table = timeline_table(timeline, rate, audit.titles)
            widgets.long_table(table, f"{name}-{rate}", f"{capitalised(RATE_NAMES[rate])}, by group.")
