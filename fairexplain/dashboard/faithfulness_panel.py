"""Which of the 64 aggregations is most faithful."""

from functools import partial

import streamlit as st

from fairexplain.dashboard import job_panels, selection, text_panels, widgets
from fairexplain.jobs.requests import FAITHFULNESS_ROWS, faithfulness_request, is_full_search
from fairexplain.studies.analyses import load_faithfulness
from fairexplain.studies.study import Study
from fairexplain.views import analysis_tables, charts
from fairexplain.views.glossary import TERMS


def show(study: Study) -> None:
    answer = st.container()
    model = widgets.choose_model("Model", [study.helper, *study.networks], f"scored-{study.name}", width=240)
    if not model:
        return
    name, load = model.name, partial(load_faithfulness, study, model.record.id)
    found = widgets.full_or_trial(load)
    with answer:
        widgets.lead(
            analysis_tables.faithfulness_headline(name, found) if found else f"{name} has not been scored yet.",
            "Attention can be reduced over heads, layers and queries in 64 ways. A faithful one picks the words "
            "that the answer rests on. Merit is comprehensiveness minus sufficiency (top 20, 30 and 40%).",
        )
    job_panels.live(study)
    job_panels.unfinished(study, "faithfulness")

    if found:
        widgets.table(
            analysis_tables.faithfulness_table(analysis_tables.ranked_scores(found, 4)),
            "faithfulness",
            f"On {found.rows} validation rows. Comprehensiveness: {TERMS['Comprehensiveness']} "
            f"Sufficiency: {TERMS['Sufficiency']} Pick an aggregation on Explain, or audit with --aggregation.",
        )
    if found and found.is_search:
        widgets.chart(charts.faithfulness_chart(found), "faithfulness")
        with st.expander("All 64. Sum and mean rank words alike, so 27 are distinct"):
            widgets.table(analysis_tables.faithfulness_table(analysis_tables.ranked_scores(found)), "all-aggregations")
    if not is_full_search(study, load()):
        if selection.texts() is None:
            text_panels.offer_texts(study, "A search")
        elif st.button(f"Score all 64 on {FAITHFULNESS_ROWS} rows", type="primary", disabled=widgets.is_public()):
            job_panels.start(faithfulness_request(study, name))

    if scores := analysis_tables.winner_on_models(study):
        st.subheader("The helper's leading aggregation on the models", anchor=False)
        widgets.table(analysis_tables.faithfulness_table(scores, "Model"), "faithfulness-of-models")
