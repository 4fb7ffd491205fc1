"""Narrowing a gap from its frontier, and the table for a model that can't be mended here."""

import streamlit as st

from fairexplain import api
from fairexplain.dashboard import address, job_panels, widgets
from fairexplain.fixes.frontiers import Frontier
from fairexplain.report.clickable_charts import frontier_chart, frontier_measures
from fairexplain.report.markup import safe_csv
from fairexplain.report.notes import paragraph
from fairexplain.workspace.jobs.requests import mend_request
from fairexplain.workspace.ladders import load_frontier
from fairexplain.workspace.study import StoredStudy


def narrow(study: StoredStudy, *, can_run: bool) -> None:
    widgets.caption(
        "This refits only a model's last layer, to narrow a gap and the push of cues. It may do so by treating the "
        "better-off group worse, and says when it does."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        start = widgets.choose_model("Model to mend", study.networks, f"mend-{study.name}", width=200)
        gap, budget = widgets.gap(study), widgets.budget()
        name = st.text_input("Name the mended model", placeholder="mended", width=200).strip() or None
        is_asked = st.button("Mend", icon=":material/healing:", disabled=not (can_run and start))
    if not start:
        return
    stored, picked = load_frontier(study, start.record.id, gap), None
    if stored:
        picked = _pick(stored[0], budget, f"{start.record.id[:6]}-{gap}")
    else:
        widgets.caption("The first mend of this model and gap traces a frontier, on which you can then pick any point.")
    if is_asked:
        with widgets.reporting_problems():
            job_panels.start(mend_request(study, start=start.name, gap=gap, budget=budget, point=picked, name=name))


def table_to_retrain_on(study: StoredStudy) -> None:
    widgets.caption(
        "For a model that can't be changed here, retrain it on this table: a weight for each row, and copies of the "
        "rows with other groups' cues."
    )
    widgets.download(
        "The rebalanced table", lambda: safe_csv(api.rebalance(study=study.name)), f"{study.name}-rebalanced.csv"
    )


def _pick(frontier: Frontier, budget: float, about: str) -> int | None:
    """The point that was clicked, if any was."""
    points, measures = {f"{about}-{at}": at for at in range(len(frontier.points))}, frontier_measures(frontier)
    picked = points.get(address.read("refit") or "")
    chosen = frontier.choose(budget) if picked is None else picked
    widgets.paragraph(paragraph(frontier.summary(chosen, budget if picked is None else None)))
    for place, measure in zip(st.columns(len(measures)), measures, strict=True):
        with place:
            chart = frontier_chart(frontier, measure, chosen, budget)
            widgets.clickable(chart, measure, "point", lambda at: address.write("refit", [f"{about}-{at}"]))
    widgets.caption(
        "Click a point to choose it, or the start to go by the budget again. Figures are from the training and "
        "validation rows, and the cues, that each fit had not seen."
        " Compare uses the test rows and every cue, so its figures differ."
    )
    return picked
