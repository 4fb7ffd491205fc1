from functools import partial

import streamlit as st

from fairexplain.dashboard import job_panels, mend_panel, selection, setting_controls, text_panels, widgets
from fairexplain.jobs.requests import retrain_request, sweep_request
from fairexplain.mitigations.registry import MITIGATIONS, can_start_untrained, method_of
from fairexplain.studies.analyses import load_sweep
from fairexplain.views import analysis_tables, audit_tables, charts
from fairexplain.views.glossary import TERMS

study = selection.study()
recipe = study.manifest.recipe.settings
widgets.header("Retrain", study)
job_panels.stop_until_built(study)
if not study.manifest.recipe.helper:
    mend_panel.table_to_retrain_on(study)
selection.stop_without_helper("retraining")
widgets.lead(
    "Teach a model to look away from the words that give the group away.",
    "Training runs in a process of its own: you can leave this page, close the tab or restart the server.",
)
job_panels.live(study)
job_panels.unfinished(study)

if runs := job_panels.finished_retrains(study):
    with st.container(border=True):
        st.subheader("Before and after", anchor=False)
        made = st.selectbox("Run", runs, width=280, label_visibility="collapsed") if len(runs) > 1 else runs[0]
        summary = selection.audit([]).before_and_after(made)
        st.html(audit_tables.results_table(summary, brief=True).html())
        veiled = not widgets.may_show_data(study)
        st.html(audit_tables.verdict_cards(summary.showing([made]), veiled=veiled))

has_texts = selection.texts() is not None
can_run = can_train = has_texts and not widgets.is_public()
controls, preview = st.columns([2, 3], gap="large")
with controls:
    start_place = st.container()
    mitigations = st.pills(
        "Methods",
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
    weight = st.slider(
        "λ", 0.0, 20.0, min(recipe.ibm_lambda, 20.0), 0.5, "%g", help=TERMS["λ"], disabled="ibm" not in mitigations
    )
    with st.expander("More settings"):
        name = st.text_input("Name", placeholder="Made from the method")
        changes = setting_controls.more_settings(recipe, mitigations, study.name, from_backbone=scratch)
    if st.button("Retrain", type="primary", icon=":material/play_arrow:", disabled=not can_train):
        with widgets.reporting_problems():
            chosen = changes | ({"ibm_lambda": weight} if "ibm" in mitigations else {})
            job_panels.start(retrain_request(study, method, chosen, start=start, name=name.strip() or None))
    if widgets.is_public():
        widgets.caption("This server is in public mode, so training is turned off.")

with preview:
    st.subheader("What each λ costs", anchor=False)
    sweep = widgets.full_or_trial(partial(load_sweep, study, study.model(start).record.id, method)) if start else None
    if sweep:
        widgets.chart(charts.sweep_chart(sweep, study.manifest.gap, weight), "sweep")
        budget = st.number_input("Accuracy that you can spare, in points", 0.0, 100.0, 3.0, 0.5, "%g", width=260)
        widgets.caption(analysis_tables.suggestion(sweep, budget / 100))
    else:
        widgets.caption("No sweep has been run with this start and these methods. One needs ibm among them.")
    if st.button(
        "Run a sweep", disabled=not (can_train and start and "ibm" in mitigations), help="Trains at six values of λ."
    ):
        with widgets.reporting_problems():
            job_panels.start(sweep_request(study, method, changes, start=start))

mend_panel.mend(study, can_run=can_run)
if has_texts:
    mend_panel.table_to_retrain_on(study)
else:
    text_panels.offer_texts(study, "Retraining")
job_panels.history(study)
