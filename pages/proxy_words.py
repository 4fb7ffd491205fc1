import streamlit as st

from fairexplain.dashboard import address, cue_panels, job_panels, selection, text_panels, widgets
from fairexplain.report.audits import flips_table
from fairexplain.report.clickable_charts import pushes_chart
from fairexplain.report.cues import census_note, cues_headline, pooled_table, worst_identity_swaps

study = selection.study()
widgets.header("Proxy words", study)
job_panels.stop_until_built(study)

answer = st.container()
audit, shown = selection.audit_with_cues(), widgets.may_show_data(study)
with st.container(horizontal=True, vertical_alignment="bottom"):
    model = audit.model(widgets.model_choice("Model", [each.name for each in audit.models], "model"))
    others = [each.name for each in audit.models if each is not model and each.reliance.tested]
    beside = []
    if others and shown:
        titled = audit.titles.model_label
        beside = address.choices("Beside", others, "beside", format_func=titled, placeholder="Other models", width=400)
widgets.downloads_are_of(study, [model.name])
with answer:
    widgets.lead(
        cues_headline(audit, model),
        "A cue is a word or phrase that gives the group away. A model leans on one if adding it to a text moves the "
        f"answer further than adding ordinary words does. For the words behind a gap, see Why. {audit.caveat}",
    )
    job_panels.offer_measuring(study, audit)

if model.reliance.tested:
    left, right = st.columns([3, 2]) if beside else (st.container(), None)
    with left:
        cue_panels.cue_map(model, veiled=not shown)
    if right:
        right.altair_chart(pushes_chart(model, list(map(audit.model, beside))), width="stretch")
    widgets.caption(
        "Each point is a cue, and the large ones are leaned on. The grey band holds 19 in 20 ordinary words. "
        f"{'Click a point for its examples. ' if shown else ''}{census_note(model)}"
    )
if shown and model.reliance.words:
    cue_panels.one_cue(study, audit, model)
if shown:
    cue_panels.every_cue(audit, model)
    cue_panels.judgements(study, model)

if model.reliance.pooled:
    with st.expander("Each group's cues, taken together"):
        note = "A model can lean a little on many cues, and on none alone."
        widgets.table(pooled_table(model), "pooled", note)
if (flips := flips_table(audit)).columns[1:]:
    widgets.downloads_are_of(study, [each.name for each in audit.models])
    with st.expander("Answers that flip when words are edited"):
        note = "A placebo is the same edit, made to other words. Bold where an edit clearly flips more than that."
        widgets.table(flips, "flips", note)
if shown and (swaps := worst_identity_swaps(audit, model)):
    with st.expander("The worst identity swaps"):
        for row, (text, note) in swaps.items():
            text_panels.example(text, f"swap-{row}", note=note)
