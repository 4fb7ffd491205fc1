"""Which of the 64 aggregations is most faithful."""

from functools import partial

import streamlit as st

from fairexplain.dashboard import address, job_panels, selection, text_panels, widgets
from fairexplain.report import charts
from fairexplain.report.curves import faithfulness_headline, faithfulness_table, ranked_scores, winner_on_models
from fairexplain.report.glossary import TERMS
from fairexplain.workspace.analyses import load_faithfulness
from fairexplain.workspace.jobs.requests import FAITHFULNESS_ROWS, faithfulness_request, is_full_search
from fairexplain.workspace.study import StoredStudy


def show(study: StoredStudy) -> None:
    answer = st.container()
    name = address.choice("Model", [each.name for each in (study.helper, *study.networks)], "model", width=240)
    load = partial(load_faithfulness, study, study.model(name).record.id)
    found = widgets.full_or_trial(load)
    with answer:
        widgets.lead(
            faithfulness_headline(name, found) if found else f"{name} has not been scored yet.",
            "A heatmap of attention can be made in 64 ways: by the sum, product (mul), mean or maximum over each of "
            "heads, layers and queries. A way is faithful if the answer falls without its top words, and stands "
            "with them alone. Merit is the first fall minus the second, so higher is better.",
        )
    job_panels.live(study)
    job_panels.unfinished(study, "faithfulness")

    if found:
        widgets.table(
            faithfulness_table(ranked_scores(found, 4)),
            "faithfulness",
            f"On {found.rows} validation rows. Comprehensiveness: {TERMS['Comprehensiveness']} "
            f"Sufficiency: {TERMS['Sufficiency']} Pick an aggregation on Explain, or audit with --aggregation.",
        )
    if found and found.is_search:
        widgets.chart(charts.faithfulness_chart(found), "faithfulness")
        with st.expander("All 64. Sum and mean rank words alike, so 27 are distinct"):
            widgets.table(faithfulness_table(ranked_scores(found)), "all-aggregations")
    if not is_full_search(study, load()):
        if selection.texts() is None:
            text_panels.offer_texts(study, "A search")
        elif st.button(f"Score all 64 on {FAITHFULNESS_ROWS} rows", type="primary", disabled=widgets.is_public()):
            job_panels.start(faithfulness_request(study, name))

    if scores := winner_on_models(study):
        st.subheader("The helper's leading aggregation on the models", anchor=False)
        widgets.table(faithfulness_table(scores, "Model"), "faithfulness-of-models")
