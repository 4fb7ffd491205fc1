from functools import partial

import streamlit as st

from fairexplain.dashboard import (
    job_panels,
    mend_panel,
    selection,
    setting_controls,
    text_panels,
    verdict_panels,
    widgets,
)
from fairexplain.jobs.requests import retrain_request, sweep_request
from fairexplain.mitigations.registry import MITIGATIONS, can_start_untrained, method_of
from fairexplain.studies.analyses import load_sweep
from fairexplain.views import analysis_tables, charts
from fairexplain.views.glossary import TERMS

study = selection.study()
recipe = study.manifest.recipe.settings
widgets.header("Retrain", study)
job_panels.stop_until_built(study)
mend_panel.stop_unless_trainable(study)
answer = st.container()
job_panels.live(study)
job_panels.unfinished(study)
verdict_panels.before_and_after(study)
if not (has_texts := selection.texts() is not None):
    text_panels.offer_texts(study, "Retraining")

can_run = can_train = has_texts and not widgets.is_public()
controls, preview = st.columns([2, 3], gap="large")
main, folded = controls.container(), controls.expander("Other mitigations and settings")
with folded:
    start_place = st.container()
    mitigations = st.pills(
        "Mitigations",
        list(MITIGATIONS),
        selection_mode="multi",
        default="ibm",
        wrap=True,
        help="\n\n".join(f"`{key}` {each.description}" for key, each in MITIGATIONS.items()),
    )
    scratch = can_start_untrained(mitigations) and st.toggle("Start from the backbone instead", True)
    method = method_of(mitigations, from_trained=not scratch)
    with start_place:
        chosen_start = widgets.choose_model(
            "Start from",
            study.networks,
            f"start-{study.name}",
            disabled=scratch,
            help="Vanilla, Resampling and Dropout can also start from the backbone.",
        )
    start = chosen_start.name if chosen_start and not scratch else None
    can_train = can_train and (scratch or start is not None)
    name = st.text_input("Name", placeholder="Made from the method")
    changes = setting_controls.more_settings(recipe, mitigations, study.name, from_backbone=scratch)
with main:
    weight = st.slider(
        "λ", 0.0, 20.0, min(recipe.ibm_lambda, 20.0), 0.5, "%g", help=TERMS["λ"], disabled="ibm" not in mitigations
    )
    widgets.caption(f"This trains {method} from {start or 'the backbone'}. It goes on if you leave the page.")
    if st.button("Retrain", type="primary", icon=":material/play_arrow:", disabled=not can_train):
        with widgets.reporting_problems():
            chosen = changes | ({"ibm_lambda": weight} if "ibm" in mitigations else {})
            job_panels.start(retrain_request(study, method, chosen, start=start, name=name.strip() or None))
    if widgets.is_public():
        widgets.caption("This server is in public mode, so training is turned off.")

with preview:
    st.subheader("What each λ costs", anchor=False)
    sweep = widgets.full_or_trial(partial(load_sweep, study, study.model(start).record.id, method)) if start else None
    finding = None
    if sweep:
        widgets.chart(charts.sweep_chart(sweep, study.manifest.gap, weight), "sweep")
        budget = widgets.budget(f"sweep-{study.name}")
        widgets.caption(analysis_tables.suggestion(sweep, budget))
        finding = analysis_tables.sweep_headline(sweep, str(start), budget)
    else:
        widgets.caption(
            "A sweep shows that, by training at several values of λ. It needs ibm, and a model to start from."
        )
    if st.button(
        "Run a sweep", disabled=not (can_train and start and "ibm" in mitigations), help="Trains at six values of λ."
    ):
        with widgets.reporting_problems():
            job_panels.start(sweep_request(study, method, changes, start=start))

with answer:
    widgets.lead(
        finding or "Teach a model to look away from the words that give the group away.",
        "The higher λ, the harder a model is trained to look away from the words that the helper guesses the group by.",
    )

mend_panel.mend(study, can_run=can_run)
if has_texts:
    mend_panel.table_to_retrain_on(study)
job_panels.history(study)
