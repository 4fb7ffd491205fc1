import streamlit as st

from fairexplain.dashboard import address, code_panel, engine, job_panels, selection, widgets
from fairexplain.data.words import replace_words
from fairexplain.models.explainers import EXPLAINERS, explainer_help
from fairexplain.models.readings import AGGREGATIONS, Aggregation
from fairexplain.records import note
from fairexplain.report import charts, heatmaps
from fairexplain.report.glossary import TERMS
from fairexplain.report.heatmaps import what_if_table, word_choices
from fairexplain.workspace.opening import why_not_runnable

study, names = selection.study(), selection.model_names()
widgets.header("Explain", study)
job_panels.stop_until_built(study)
if code_panel.offer(study) and all(map(why_not_runnable, study.chosen(names))):
    st.stop()

text = address.text("Text", selection.first_text(), height=84, placeholder="Paste a text", label_visibility="collapsed")
with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
    st.button("Explain", type="primary")  # leaving the box is what sends its text
    for number, example in enumerate(study.manifest.examples, 1):
        st.button(f"Example {number}", type="tertiary", on_click=address.write_text, args=(example,))
widgets.own_up_to_long_text()
if selection.may_be_abusive(text):
    widgets.caption("This text is from the study's own data, which may be abusive.")

audit = selection.audit()
answer, usual = st.container(), audit.explainer
with st.container(horizontal=True, vertical_alignment="bottom"):
    explainer = address.buttons("Explainer", list(EXPLAINERS), "explainer", usual, help=explainer_help())
    options = st.popover("Options", icon=":material/tune:")
    widgets.next_step("See who is wronged, and why", "Why", "waterfall_chart")
with options:
    unit = address.buttons(
        "Show",
        heatmaps.UNITS,
        "show",
        disabled=explainer == "occlusion",
        help="Tokens are the pieces that each model really reads. Occlusion scores whole words only.",
    )
    percent = address.number(
        st.slider, "Highlight the top", "top", heatmaps.DEFAULT_PERCENT, 10, 100, step=10, format="%d%%"
    )
    reduction = address.choice(
        "Reduce attention over heads, layers, queries by",
        [str(each) for each in AGGREGATIONS],
        "aggregation",
        disabled=explainer != "attention",
        help="Curves scores the faithfulness of all 64. Scores that involve mul are logarithms.",
    )
if not text.strip():
    widgets.notice("Paste a text above, or pick an example.")
    st.stop()
aggregation = Aggregation.parse(reduction)
explanation = engine.explain(study, names, text, explainer, aggregation)
with answer:
    widgets.lead(
        heatmaps.headline(explanation, percent),
        (
            "The helper is a second model, which guesses the group. Words that it shares with a model are underlined. "
            if explanation.helper
            else ""
        )
        + "One text proves little: Why and Compare test the whole data set.",
    )
    if audit.helper_is_weak:
        widgets.warning(note("weak_helper"))
drawn = st.empty()
drawn.html(heatmaps.heatmaps(explanation, percent, unit))
if left_out := heatmaps.left_out(explanation, [model.name for model in study.chosen(names) if model.around]):
    widgets.caption(left_out)
widgets.download("Heatmaps", lambda: heatmaps.heatmap_page(explanation, percent, unit), "heatmaps.html")

words = word_choices(explanation)
with address.section("What if one word were different?", "what-if", is_open=address.read("word") in words):
    with st.container(horizontal=True):
        chosen = address.optional_choice("Word", list(words), "word", "Choose a word to change")
        replacement = address.typed("Replace it with", "with", placeholder="Leave empty to remove it")
    if chosen:
        with widgets.reporting_problems():
            changed = replace_words(text, {words[chosen]: replacement.strip()})
            # Only the answers are used, so any explainer will do that reaches the same models.
            edited = engine.explain(study, names, changed, explainer if explainer == "occlusion" else usual)
            st.html(heatmaps.quoted(edited.text))
            widgets.downloads_are_of(study, [each.name for each in explanation.models])
            widgets.table(what_if_table(explanation, edited, words[chosen]), "what-if")

if explanation.helper:
    with address.section("Similarity curves for this text", "curves"):
        if explanation.has_curves:
            widgets.caption(f"The higher a curve, the more of a model's top words are the helper's. {TERMS['AUSC']}")
            widgets.chart(charts.text_curves(explanation), "text-curves")
        else:
            widgets.caption("A curve needs at least two words with different scores. Try a longer text.")
if explanation.trained_attention:  # occlusion is slower, so the page is drawn before it
    explanation = engine.explain(study, names, text, explainer, aggregation, with_occlusion=True)
    drawn.html(heatmaps.heatmaps(explanation, percent, unit))
engine.warm_up(study.name, study)
