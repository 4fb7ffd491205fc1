import streamlit as st

from fairexplain.dashboard import (
    address,
    fix_panel,
    job_panels,
    selection,
    text_panels,
    training_panel,
    verdict_panels,
    widgets,
)

study = selection.study()
widgets.header("Retrain", study)
job_panels.stop_until_built(study)

views = {"train": "Retrain with λ", "fix": "Help a group", "narrow": "Narrow a gap"}
if study.manifest.recipe.helper:
    view = address.buttons("View", list(views), "view", names=views, label_visibility="collapsed")
else:
    view = "fix"
answer = st.container()
job_panels.live(study)
job_panels.unfinished(study)
verdict_panels.before_and_after(study)
can_run = (has_texts := selection.texts() is not None) and not widgets.is_public()

if view == "train":
    training_panel.show(study, answer, can_run=can_run)
elif view == "narrow":
    fix_panel.narrow_a_gap(study, can_run=can_run)
elif study.fixable:
    fix_panel.help_a_group(study, answer, can_run=can_run)
else:
    with answer:
        widgets.lead("Past answers can't be changed here.", "A fix needs the model. Compare tries other thresholds.")

if widgets.is_public():
    widgets.caption("This server is in public mode, so training is turned off.")
if has_texts:
    fix_panel.table_to_retrain_on(study)
else:
    text_panels.offer_texts(study, "Retraining")
job_panels.history(study)
