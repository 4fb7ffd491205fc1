import streamlit as st

from fairexplain.dashboard import cue_panels, job_panels, selection, text_panels, widgets
from fairexplain.views import audit_tables, cue_charts, proxy_tables

study = selection.study()
widgets.header("Proxy words", study)
job_panels.stop_until_built(study)

answer = st.container()
audit = selection.audit_with_cues()
with st.container(horizontal=True, vertical_alignment="bottom"):
    model = audit.model(st.selectbox("Model", [each.name for each in audit.models], width=200))
    others = [each.name for each in audit.models if each is not model and each.reliance.tested]
    usual = [name for name in others if name in ("ibm", "pairing", "mend")]
    beside = st.multiselect("Beside", others, usual, width=400) if others else []
with answer:
    widgets.lead(
        proxy_tables.headline(audit, model),
        "A cue is a word or phrase that gives the group away. A model leans on one if it pushes the answer further "
        f"than placebo words do. {audit.caveat}",
    )
    job_panels.offer_measuring(study, audit)

shown = widgets.may_show_data(study)
if model.reliance.tested:
    left, right = st.columns([3, 2]) if beside and shown else (st.container(), None)
    with left:
        cue_panels.cue_map(study, model, veiled=not shown)
    if right:
        right.altair_chart(cue_charts.before_and_after(model, list(map(audit.model, beside))), width="stretch")
    widgets.caption(
        "The grey band holds 19 in 20 placebos, and the large points are relied on. Click a point for its examples. "
        + proxy_tables.census_note(model)
    )
if shown and model.reliance.words:
    cue_panels.one_cue(study, audit, model)
cue_panels.judgements(study)

if shown and (strongest := proxy_tables.listed(model)):
    st.header("The strongest cues", anchor=False)
    widgets.table(
        proxy_tables.proxy_table(strongest, audit.target),
        "proxy-words",
        whole=lambda: proxy_tables.proxy_table(model.reliance.words, audit.target),
    )
if shown and (evidence := proxy_tables.listed(model, evidence=True)):
    with st.expander("Cues that are also evidence for the label, and so accuse no model", expanded=not strongest):
        st.html(proxy_tables.proxy_table(evidence, audit.target).html())
if model.reliance.pooled:
    st.header("Each group's cues together", anchor=False)
    widgets.table(
        proxy_tables.pooled_table(model), "pooled", "A model can lean a little on many cues, and on none alone."
    )

if (flips := audit_tables.flips_table(audit)).columns[1:]:
    st.header("Answers that flip", anchor=False)
    widgets.table(flips, "flips", "Bold where an edit clearly flips more answers than its placebo does.")
if shown and (swaps := proxy_tables.worst_identity_swaps(audit, model)):
    with st.expander("The worst identity swaps"):
        for row, (text, note) in swaps.items():
            text_panels.example(text, f"swap-{row}", note=note)
