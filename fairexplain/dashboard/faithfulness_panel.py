"""Which of the 64 aggregations is most faithful."""

from functools import partial

import streamlit as st

from fairexplain.dashboard import job_panels, text_panels, widgets
from fairexplain.report import charts
from fairexplain.report.curves import faithfulness_headline, faithfulness_table, ranked_scores, winner_on_models
from fairexplain.report.glossary import TERMS
from fairexplain.workspace.analyses import load_faithfulness
from fairexplain.workspace.jobs.requests import FAITHFULNESS_ROWS, faithfulness_request, is_full_search
from fairexplain.workspace.study import StoredStudy


def show(study: StoredStudy) -> None:
    answer = st.container()
    name = widgets.model_choice("Model", [each.name for each in (study.helper, *study.networks)], "model")
    widgets.downloads_are_of(study, [name])
    titles = study.titles
    load = partial(load_faithfulness, study, study.model(name).record.id)
    found = widgets.full_or_trial(load)
    with answer:
        widgets.lead(
            faithfulness_headline(titles.model(name), found)
            if found
            else f"{titles.model_subject(name)} has not been scored yet.",
            "A faithful heatmap marks the words that the answer rests on: remove them and the answer changes, keep "
            "only them and it stays. Merit scores both at once, and higher is better. There are 64 ways to make a "
            "heatmap: by the sum, product (mul), mean or maximum of attention over heads, layers and queries.",
        )
    job_panels.live(study)
    job_panels.unfinished(study, "faithfulness")

    if found and found.is_search:
        widgets.chart(charts.faithfulness_chart(found), "faithfulness")
    if found:
        widgets.caption(
            f"On {found.rows} validation texts. Comprehensiveness: {TERMS['Comprehensiveness']} "
            f"Sufficiency: {TERMS['Sufficiency']}"
        )
        widgets.next_step("Draw heatmaps this way", "Explain", "ink_highlighter", primary=True, aggregation=found.best)
        with st.expander("The best ways, as numbers", expanded=not found.is_search):
            widgets.table(faithfulness_table(ranked_scores(found, 4)), "faithfulness")
    if found and found.is_search:
        with st.expander("All 64. Sum and mean rank words alike, so 27 are distinct"):
            widgets.table(faithfulness_table(ranked_scores(found)), "all-aggregations")
    if not is_full_search(study, load()):
        is_pressed = st.button(f"Score all 64 on {FAITHFULNESS_ROWS} rows", disabled=widgets.is_public())
        if text_panels.once_texts_are_here(study, is_pressed, "A search"):
            job_panels.start(faithfulness_request(study, name))

    if scores := winner_on_models(study):
        with st.expander("The way that is best for the helper, on each model"):
            widgets.downloads_are_of(study, list(scores))
            titled = {titles.model_label(each): own for each, own in scores.items()}
            widgets.table(faithfulness_table(titled, "Model"), "faithfulness-of-models")
