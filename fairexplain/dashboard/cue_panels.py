"""The cue map with its examples, and the form on which a user judges a cue."""

from typing import Any

import streamlit as st

from fairexplain import commands
from fairexplain.dashboard import job_panels, text_panels, widgets
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.studies.study import Study
from fairexplain.studies.suites import load_judgements
from fairexplain.views import cue_charts, proxy_tables


def cue_map(study: Study, model: Scorecard, *, veiled: bool) -> None:
    key = f"cue-map-{study.name}"

    def remember() -> None:
        for point in st.session_state[key].selection.get(cue_charts.PICK, ()):
            st.session_state[_picked(study)] = point["cue"]

    st.altair_chart(
        cue_charts.cue_map(model, veiled=veiled), key=key, on_select="ignore" if veiled else remember, width="stretch"
    )


def one_cue(study: Study, audit: Audit, model: Scorecard) -> None:
    """The cue that was clicked, or else the strongest: how it is judged, and where it moves the model most."""
    words = {word.word: word for word in model.reliance.words}
    if st.session_state.get(_picked(study)) not in words:
        st.session_state[_picked(study)] = next(iter(words))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        word = words[st.selectbox("Cue", list(words), key=_picked(study), width=240, persist_state="session")]
        for ruling, label, now in (
            ("direct", "It names the group", word.cue.direct),
            ("evidence", "It is fair evidence for the label", word.evidence),
        ):
            rulings = {ruling: {word.word: not now}}
            key = f"{ruling}-{study.name}-{word.word}-{now}"  # a new control once the stored ruling changes
            st.toggle(
                label,
                now,
                key,
                on_change=_judge,
                args=(study,),
                kwargs=rulings,
                disabled=widgets.is_public(),
            )
    if audit.texts is None:
        text_panels.offer_texts(study, "Showing examples")
    elif examples := proxy_tables.examples(audit, model, word):
        for row, (text, note) in examples.items():
            text_panels.example(text, f"open-{row}", highlight=word.word, note=note)
    else:
        widgets.caption("It was deleted from no test text, so there is no example.")


def judgements(study: Study) -> None:
    """Each change is written as it is made, so every page and the report agree."""
    if widgets.is_public():
        return
    with st.expander("Add a cue or an identity term, or take a judgement back"), widgets.reporting_problems():
        with st.form(f"judge-{study.name}", clear_on_submit=True, border=False):
            typed = st.text_input("Words or phrases, with commas between")
            terms = [term for term in typed.split(",") if term.strip()]
            with st.container(horizontal=True):
                if st.form_submit_button("Test as cues") and (
                    request := commands.judge_cues(study, add=dict.fromkeys(terms))
                ):
                    job_panels.start(request)
                for label, ruling in (("Add to the identity terms", "direct"), ("Mark as fair evidence", "evidence")):
                    if st.form_submit_button(label):
                        _judge(study, **{ruling: dict.fromkeys(terms, True)})
                        st.rerun()
        for term, said in proxy_tables.judged_terms(load_judgements(study)).items():
            with st.container(horizontal=True, vertical_alignment="center"):
                widgets.caption(f"“{term}”: {said}")
                st.button(
                    "Take back",
                    f"forget-{term}",
                    type="tertiary",
                    on_click=_judge,
                    args=(study,),
                    kwargs={"forget": [term]},
                )


def _judge(study: Study, **rulings: Any) -> None:
    commands.judge_cues(study, **rulings)


def _picked(study: Study) -> str:
    return f"cue-{study.name}"
