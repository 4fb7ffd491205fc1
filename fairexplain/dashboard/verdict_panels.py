"""Verdicts, and what a retrain or a mend changed."""

from typing import Any, Literal

import streamlit as st

from fairexplain.audit.audits import Audit
from fairexplain.dashboard import address, fix_panel, job_panels, selection, version_panels, widgets
from fairexplain.report.audits import (
    GRID_NOTE,
    grid_headline,
    may_quote_abuse,
    other_targets,
    results_table,
    target_grid,
    verdict_cards,
    worst_first,
)
from fairexplain.report.markup import plain_markdown
from fairexplain.report.notes import worded
from fairexplain.workspace.study import StoredStudy


def verdicts(study: StoredStudy, audit: Audit) -> None:
    veiled = may_quote_abuse(audit) and not widgets.may_show_data(study)
    st.html(verdict_cards(audit, veiled=veiled))


def every_target(audit: Audit) -> None:
    """The grid, where there are several targets. A click on one turns the page to it."""
    if not audit.targets[1:]:
        return
    name = audit.foremost[0].name
    widgets.lead(grid_headline(audit, name), GRID_NOTE)
    st.html(target_grid(audit, name).html())
    with st.container(horizontal=True, vertical_alignment="center"):
        for target in (each.target.name for each in worst_first(audit, name)):
            kind: Literal["primary", "secondary"] = "primary" if target == audit.target.name else "secondary"
            st.button(
                plain_markdown(target), f"open-{target}", type=kind, on_click=selection.switch_target, args=(target,)
            )
    st.header(plain_markdown(f"The audit of “{audit.target.name}”"), anchor=False)


def before_and_after(study: StoredStudy) -> None:
    if not (names := job_panels.finished_retrains(study)):
        return
    with st.container(border=True):
        st.subheader("Before and after", anchor=False)
        look: dict[str, Any] = {"format_func": study.titles.model_label, "width": 280, "label_visibility": "collapsed"}
        name = st.selectbox("New model", names, **look) if names[1:] else names[0]
        made = study.model(name)
        audit = selection.audit([]).with_texts(selection.texts())
        aimed = audit.about(made.record.target).aiming_at(study.gap_of(made))
        summary = aimed.before_and_after(name)
        old = summary.model(name).measured.start or summary.original.name
        if old != name:
            version_panels.who_pays(study, aimed, old, name)
        for each in made.record.mended.summary if made.record.mended else ():
            if each.kind == "guesses_group" or ("way_round" in each.kind and widgets.may_show_data(study, "way")):
                widgets.notice(worded(each))
        if made.record.mended and made.record.mended.is_better:
            fix_panel.take_away(study, made)
        with st.expander("Its figures and its verdict"):
            st.html(results_table(summary, brief=True).html())
            verdicts(study, summary.showing([name]))
            if summary.targets[1:] and old != name:
                widgets.table(other_targets(summary, old, name), "every-target", "What it did to every target.")
        if st.button("Open in Compare", icon=":material/table_chart:"):
            address.go("Compare", study.name, rates=name, **{"from": old, "to": name})
