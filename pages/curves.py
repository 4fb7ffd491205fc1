import streamlit as st

from fairexplain.audit.curves import OUTCOMES
from fairexplain.dashboard import address, faithfulness_panel, job_panels, selection, text_panels, widgets
from fairexplain.models.explainers import EXPLAINERS, explainer_help
from fairexplain.report import charts
from fairexplain.report.curves import coverage, curves_headline, lacking_note, top_rows
from fairexplain.wording import sentences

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
    titled = audit.titles.group_label
    groups = address.choices("Group", audit.target.groups, "group", format_func=titled, placeholder="All", width=240)
    labels = address.choices("Label", audit.target.labels, "label", placeholder="All", width=170)
    outcome = address.buttons("Answer", OUTCOMES, "answer")
    explainer = address.buttons("Explainer", list(EXPLAINERS), "explainer", audit.explainer, help=explainer_help())

view = selection.curves(explainer, groups, labels, outcome)
if view.per_text.empty:
    widgets.notice("No text with a curve passes these filters. Widen them.")
    st.stop()
with answer:
    widgets.lead(
        curves_headline(view),
        "The helper is a second model, which guesses the group. The higher a curve, the more of a model's top words "
        "are also the helper's. AUSC is the area under a curve, and 0.95 means the same ranking.",
    )
widgets.chart(charts.mean_curves(view), "curves")
sampled = "" if explainer == "attention" else "This explainer covers only a sample of short texts."
widgets.caption(
    sentences(
        coverage(view),
        sampled,
        lacking_note(audit, explainer),
        "A high curve is no proof of bias: even the untrained model shares many words with the helper.",
    )
)
widgets.next_step("See who is wronged, and why", "Why", "waterfall_chart", primary=True)

if (fold := address.section("The spread over texts", "spread")).open:
    with fold:
        widgets.caption("Each box holds the middle half of the texts, and its whiskers nine in ten.")
        widgets.chart(charts.ausc_spread(view), "spread")

if not (fold := address.section("The texts on which the models are most like the helper", "texts")).open:
    st.stop()
with fold:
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
