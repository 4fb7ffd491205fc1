import streamlit as st

from fairexplain.audit.curves import OUTCOMES, slice_curves
from fairexplain.dashboard import address, faithfulness_panel, job_panels, selection, text_panels, widgets
from fairexplain.models.explainers import EXPLAINERS, explainer_help
from fairexplain.report import charts
from fairexplain.report.curves import chart_note, coverage, curves_headline, top_rows
from fairexplain.report.glossary import TERMS

study = selection.study()
widgets.header("Curves", study)
job_panels.stop_until_built(study)
selection.stop_without_helper("a curve")
if address.buttons("View", ["Similarity", "Faithfulness"], "view", label_visibility="collapsed") != "Similarity":
    faithfulness_panel.show(study)
    st.stop()

audit = selection.audit_with_texts()
answer = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    groups = address.choices("Group", audit.target.groups, "group", placeholder="All", width=170)
    labels = address.choices("Label", audit.target.labels, "label", placeholder="All", width=170)
    outcome = address.buttons("Answer", OUTCOMES, "answer")
    explainer = address.buttons("Explainer", list(EXPLAINERS), "explainer", audit.explainer, help=explainer_help())

view = slice_curves(audit, explainer, groups, labels, outcome)
if view.per_text.empty:
    widgets.notice("No text with a curve passes these filters. Widen them.")
    st.stop()
with answer:
    widgets.lead(
        curves_headline(view),
        f"The helper is a second model, which guesses the group. The higher a curve, the more a model's top words are "
        f"the helper's. AUSC is the area under a curve, and 0.95 means the same ranking. "
        f"{coverage(view)}. Occlusion and gradients cover only "
        "a sample of short ones. A high curve alone is no proof of bias, since models that share a backbone look "
        "alike. Why shows who is wronged.",
    )
widgets.chart(charts.mean_curves(view), "curves")
widgets.caption(chart_note(view, audit))

st.header("The spread over texts", anchor=False, help=TERMS["AUSC"])
widgets.caption("Each box holds the middle half of the texts, and its whiskers nine in ten.")
widgets.chart(charts.ausc_spread(view), "spread")

st.header("Texts", anchor=False)
if audit.texts is None:
    text_panels.offer_texts(study, "Picking a row")
elif widgets.may_show_data(study):
    rows = top_rows(view, audit)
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
        text_panels.example(rows["Text"].iloc[position], "open-row", explainer=explainer)
