import streamlit as st

from fairexplain.dashboard import engine, job_panels, selection, text_panels, widgets
from fairexplain.data.words import word_list
from fairexplain.views import audit_tables, proxy_tables

study = selection.study()
widgets.header("Proxy words", study)
job_panels.stop_until_built(study)

answer = st.container()
audit = selection.audit_with_texts()
with st.container(horizontal=True, vertical_alignment="bottom"):
    names = [model.name for model in audit.models]
    name = st.selectbox("Model", names, width=200)
    others = [other for other in names if other != name]
    beside = st.multiselect("Beside", others, [other for other in others if other in ("ibm", "pairing")], width=330)
    with st.popover("Word lists"):
        terms = st.text_area(
            "Identity terms",
            ", ".join(engine.identity_terms(study)),
            help="Leaning on one of these is direct bias, and on any other word indirect. Explain uses this list too.",
        )
        exempt = st.text_area(
            "Fair evidence for the label",
            key=f"exempt-{study.name}",
            persist_state="session",
            help="These words are never called relied on, and Retrain leaves them alone.",
        )
st.session_state[f"identity-{study.name}"] = word_list([terms])
audit = audit.with_words(word_list([terms]), word_list([exempt]))
model = audit.model(name)
with answer:
    widgets.lead(
        proxy_tables.headline(audit, model),
        "A proxy word does two things: removing it makes the helper less sure of the group, and it moves the "
        "model's answer. A word can do both and still be fair evidence; that judgement is yours.",
    )

shown = widgets.may_show_data(study)
if shown and model.proxy_words:
    widgets.table(proxy_tables.proxy_table(model.proxy_words), "proxy-words")
    st.header("Examples", anchor=False)
    if audit.texts is None:
        text_panels.offer_texts(study, "Showing examples")
    else:
        words = {word.word: word for word in model.proxy_words[:20]}
        picked = st.pills("Word", list(words), default=next(iter(words)), required=True, label_visibility="collapsed")
        for row, text in proxy_tables.examples(audit, words[picked]).items():
            text_panels.example(text, f"open-{row}", highlight=picked)

st.header("Answers that flip", anchor=False)
widgets.table(audit_tables.flips_table(audit), "flips", "Pairing is trained against removal, so judge it by the swaps.")
if shown and (swaps := proxy_tables.worst_identity_swaps(audit, model)):
    st.header("The worst identity swaps", anchor=False)
    for row, (text, note) in swaps.items():
        text_panels.example(text, f"swap-{row}", note=note)
