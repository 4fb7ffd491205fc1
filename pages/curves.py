import streamlit as st

from fairexplain.dashboard import faithfulness_panel, job_panels, selection, text_panels, widgets
from fairexplain.explain.registry import EXPLAINERS, explainer_help
from fairexplain.metrics.slices import OUTCOMES, slice_curves
from fairexplain.views import charts, curve_words
from fairexplain.views.glossary import TERMS

study = selection.study()
widgets.header("Curves", study)
job_panels.stop_until_built(study)
selection.stop_without_helper("a curve")
if (
    st.segmented_control(
        "View", ["Similarity", "Faithfulness"], default="Similarity", required=True, label_visibility="collapsed"
    )
    != "Similarity"
):
    faithfulness_panel.show(study)
    st.stop()

audit = selection.audit_with_texts()
answer = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    groups = st.multiselect("Group", audit.target.groups, placeholder="All", width=170)
    labels = st.multiselect("Label", audit.target.labels, placeholder="All", width=170)
    outcome = st.segmented_control("Answer", OUTCOMES, default="all", required=True)
    explainer = st.segmented_control(
        "Explainer", list(EXPLAINERS), default=audit.explainer, required=True, help=explainer_help()
    )

view = slice_curves(audit, explainer, groups, labels, outcome)
if view.per_text.empty:
    widgets.notice("No text with a curve passes these filters. Widen them.")
    st.stop()
with answer:
    widgets.lead(
        curve_words.headline(view),
        f"The higher a curve, the more a model's top words are the helper's. {curve_words.coverage(view)}. There are "
        f"{len(audit.target.rows):,} test texts; occlusion and gradients cover a sample of short ones. "
        "The paper reads the diagonal as no bias.",
    )
widgets.chart(charts.mean_curves(view), "curves")

st.header("The spread over texts", anchor=False, help=TERMS["AUSC"])
widgets.caption("Each box holds the middle half of the texts, and its whiskers nine in ten.")
widgets.chart(charts.ausc_spread(view), "spread")

st.header("Texts", anchor=False)
if audit.texts is None:
    text_panels.offer_texts(study, "Picking a row")
elif widgets.may_show_data(study):
    rows = curve_words.top_rows(view, audit)
    widgets.caption(f"The {len(rows):,} texts with the highest mean AUSC. Tick one to open it.")
    numbers = {name: st.column_config.NumberColumn(format="%.2f") for name in rows.select_dtypes("number")}
    picked = st.dataframe(
        rows,
        hide_index=True,
        alt="Texts, with each model's AUSC",
        column_config={"Text": st.column_config.TextColumn(width="large"), **numbers},
        on_select="rerun",
        selection_mode="single-row",
    )
    for position in picked.selection.rows:
        text_panels.example(rows["Text"].iloc[position], "open-row")
