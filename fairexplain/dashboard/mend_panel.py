"""Mending a model from its frontier, and the table for a model that can't be mended here."""

from functools import partial
from html import escape

import streamlit as st

from fairexplain import commands
from fairexplain.dashboard import job_panels, widgets
from fairexplain.jobs.requests import mend_request
from fairexplain.metrics.frontiers import Frontier
from fairexplain.studies.frontiers import load_frontier
from fairexplain.studies.study import Study
from fairexplain.views import frontier_charts
from fairexplain.views.markup import safe_csv
from fairexplain.views.notes import paragraph


def mend(study: Study, *, can_run: bool) -> None:
    st.header("Or mend it", anchor=False)
    widgets.caption("Mending refits only a model's last layer, to narrow a gap and the push of cues.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        start = widgets.choose_model("Model to mend", study.networks, f"mend-{study.name}", width=200)
        gap, budget = widgets.goal(study, "mend")
        is_asked = st.button("Mend", icon=":material/healing:", disabled=not (can_run and start))
    if not start:
        return
    stored, picked = load_frontier(study, start.record.id, gap), None
    if stored:
        picked = _pick(stored[0], budget, f"frontier-{study.name}-{start.record.id}-{study.target_name}-{gap}-{budget}")
    else:
        widgets.caption("The first mend of this model and gap traces a frontier, on which you can then pick any point.")
    if is_asked:
        with widgets.reporting_problems():
            job_panels.start(mend_request(study, start=start.name, gap=gap, budget=budget, point=picked))


def stop_unless_trainable(study: Study) -> None:
    if study.manifest.recipe.helper:
        return
    if study.networks:
        widgets.lead("This audit trained nothing, so it can't retrain.", "Make a study that also trains a helper.")
    else:
        widgets.lead("This study's model can't be changed here.", "Only a Hugging Face model can.")
    table_to_retrain_on(study)
    st.stop()


def table_to_retrain_on(study: Study) -> None:
    widgets.caption(
        "For a model that can't be changed here, retrain it on this table: a weight for each row, and copies of the "
        "rows with other groups' cues."
    )
    widgets.download(
        "The rebalanced table", lambda: safe_csv(commands.rebalance(study, None)), f"{study.name}-rebalanced.csv"
    )


def _pick(frontier: Frontier, budget: float, key: str) -> int | None:
    """The point that was clicked, if any was."""
    picked, measures = st.session_state.get(key), frontier_charts.measures(frontier)
    chosen = frontier.choose(budget) if picked is None else picked

    def remember(chart: str) -> None:
        clicked = [each["point"] for each in st.session_state[chart].selection.get(frontier_charts.PICK, ())]
        st.session_state[key] = next((int(at) for at in clicked if at >= 0), None)

    st.html(f"<p>{escape(paragraph(frontier.summary(chosen, budget if picked is None else None)))}</p>")
    for place, measure in zip(st.columns(len(measures)), measures, strict=True):
        chart = frontier_charts.frontier_chart(frontier, measure, chosen, budget)
        place.altair_chart(
            chart, key=f"{key}-{measure}", on_select=partial(remember, f"{key}-{measure}"), width="stretch"
        )
    widgets.caption(
        "Click a point to choose it. Figures are from the training and validation rows, and the cues, that each fit "
        "had not seen. Compare uses the test rows and every cue, so its figures differ."
    )
    return picked
