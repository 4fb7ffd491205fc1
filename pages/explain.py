import streamlit as st

from fairexplain.dashboard import engine, job_panels, selection, widgets
from fairexplain.data.edits import replace_words
from fairexplain.explain.registry import EXPLAINERS, explainer_help
from fairexplain.metrics.readings import AGGREGATIONS, Aggregation
from fairexplain.notes import note
from fairexplain.views import charts, heatmaps, what_if
from fairexplain.views.glossary import TERMS

study, names = selection.study(), selection.model_names()
widgets.header("Explain", study)
job_panels.stop_until_built(study)

text_key = selection.text_key()
text = st.text_area(
    "Text", key=text_key, height=84, persist_state="session", placeholder="Paste a text", label_visibility="collapsed"
)
with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
    st.button("Explain", type="primary")  # leaving the box is what sends its text
    for number, example in enumerate(study.manifest.examples, 1):
        st.button(f"Example {number}", type="tertiary", on_click=st.session_state.update, args=({text_key: example},))
selection.keep_in_address(text)
if selection.may_be_abusive(text):
    widgets.caption("This text is from the study's own data, which may be abusive.")

audit = selection.audit()
answer, usual = st.container(), audit.explainer
with st.container(horizontal=True, vertical_alignment="bottom"):
    explainer = st.segmented_control(
        "Explainer",
        list(EXPLAINERS),
        default=usual,
        required=True,
        help=explainer_help(),
        key="explainer",
        bind="query-params",
    )
    options = st.popover("Options", icon=":material/tune:")
with options:
    unit = st.segmented_control(
        "Show",
        heatmaps.UNITS,
        default="words",
        required=True,
        disabled=explainer == "occlusion",
        help="Tokens are the pieces that each model really reads. Occlusion scores whole words only.",
        key="show",
        bind="query-params",
    )
    percent = st.slider(
        "Highlight the top",
        10,
        100,
        heatmaps.DEFAULT_PERCENT,
        10,
        format="%d%%",
        key="top",
        bind="query-params",
    )
    reduction = st.selectbox(
        "Reduce attention over heads, layers, queries by",
        [str(each) for each in AGGREGATIONS],
        disabled=explainer != "attention",
        help="Curves scores the faithfulness of all 64. Scores that involve mul are logarithms.",
        key="aggregation",
        bind="query-params",
    )

if not text.strip():
    widgets.notice("Paste a text above, or pick an example.")
    st.stop()
aggregation = Aggregation.parse(reduction)
explanation = engine.explain(study, names, text, explainer, aggregation)
with answer:
    widgets.lead(
        heatmaps.headline(explanation, percent),
        "The helper is a second model, which guesses the group. Underlined words matter to both. "
        * bool(explanation.helper)
        + "One text proves little: Compare and Proxy words test the whole data set.",
    )
    if audit.helper_is_weak:
        widgets.warning(note("weak_helper"))
drawn = st.empty()
drawn.html(heatmaps.heatmaps(explanation, percent, unit))
widgets.download("Heatmaps", lambda: heatmaps.heatmap_page(explanation, percent, unit), "heatmaps.html")

st.header("What if", anchor=False)
left, right = st.columns(2)
word = left.selectbox(
    "Word", explanation.words[:600], None, format_func=heatmaps.word_label, placeholder="Choose a word to change"
)
replacement = right.text_input("Replace it with", placeholder="Leave empty to remove it")
if word:
    with widgets.reporting_problems():
        edited = engine.explain(study, names, replace_words(text, {word: replacement.strip()}), usual)
        st.html(heatmaps.quoted(edited.text))
        widgets.table(what_if.what_if_table(explanation, edited), "what-if")

if explanation.helper:
    st.header("Similarity curves for this text", anchor=False, help=TERMS["AUSC"])
    if explanation.has_curves:
        widgets.chart(charts.text_curves(explanation), "text-curves")
    else:
        widgets.caption("A curve needs at least two words with different scores. Try a longer text.")
if explanation.trained_attention:  # occlusion is slower, so the page is drawn before it
    explanation = engine.explain(study, names, text, explainer, aggregation, with_occlusion=True)
    drawn.html(heatmaps.heatmaps(explanation, percent, unit))
engine.warm_up(study.name, study)
