import streamlit as st

from fairexplain.dashboard import (
    address,
    code_panel,
    fix_panel,
    job_panels,
    selection,
    training_panel,
    verdict_panels,
    widgets,
)
from fairexplain.workspace.opening import why_not_runnable

study = selection.study()
widgets.header("Retrain", study)
job_panels.stop_until_built(study)

views = {"train": "Retrain with λ", "fix": "Help a group", "narrow": "Narrow a gap"}
if not study.networks:
    views = {"fix": views["fix"], "train": "Train a new model"}
if study.manifest.recipe.helper:
    view = address.buttons("View", list(views), "view", names=views, label_visibility="collapsed")
else:
    view = "fix"
answer = st.container()
job_panels.live(study)
job_panels.unfinished(study)
verdict_panels.before_and_after(study)
can_run = not widgets.is_public()

if view == "train":
    training_panel.show(study, answer, can_run=can_run)
elif view == "narrow":
    fix_panel.narrow_a_gap(study, can_run=can_run)
elif not study.fixable:
    with answer:
        reasons = filter(None, map(study.why_not_fixable, study.models.values()))
        widgets.lead("No fix can be put around this study's models.", " ".join(reasons))
elif not (code_panel.offer(study) and all(map(why_not_runnable, study.fixable))):
    fix_panel.help_a_group(study, answer, can_run=can_run)

if widgets.is_public():
    widgets.caption("This server is in public mode, so training is turned off.")
if selection.texts() is not None:
    with st.expander("Retrain it elsewhere", expanded=not study.fixable):
        fix_panel.table_to_retrain_on(study)
job_panels.history(study)
