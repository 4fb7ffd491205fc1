"""The cue map with its examples, and the form on which a user judges a cue."""

from typing import Any

import streamlit as st

from fairexplain.api import judging
from fairexplain.audit.audits import Audit
from fairexplain.audit.scorecards import Scorecard
from fairexplain.dashboard import address, job_panels, text_panels, widgets
from fairexplain.errors import FairexplainError
from fairexplain.report.clickable_charts import cue_chart
from fairexplain.report.cues import cue_examples, cue_table, judged_terms, listed_cues, of_cue, ruling_reach
from fairexplain.report.notes import paragraph
from fairexplain.wording import sentences
from fairexplain.workspace.results import load_judgements
from fairexplain.workspace.study import StoredStudy

_ACTIONS = {"Test as cues": "add", "Add to the identity terms": "direct", "Mark as fair evidence": "evidence"}


def cue_map(model: Scorecard, *, veiled: bool) -> None:
    if veiled:
        st.altair_chart(cue_chart(model, veiled=True), width="stretch")
    else:
        chart = cue_chart(model, picked=address.read("cue") or model.reliance.words[0].word)
        widgets.clickable(chart, "cue-map", "cue", lambda cue: address.write("cue", [cue]))


def every_cue(audit: Audit, model: Scorecard) -> None:
    folds = {
        "proxy-words": ("Every cue, strongest first", False),
        "evidence": ("Cues that are also evidence for the label, and so accuse no model", True),
    }
    for name, (label, evidence) in folds.items():
        if (words := listed_cues(model, evidence=evidence)) and (fold := address.section(label, name)).open:
            with fold:
                widgets.long_table(cue_table(words, audit.target), name)


def one_cue(study: StoredStudy, audit: Audit, model: Scorecard) -> None:
    """The cue that was clicked, or else the strongest: how it is judged, and where it moves the model most."""
    words = {word.word: word for word in model.reliance.words}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        word = words[address.choice("Cue", list(words), "cue", width=240)]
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
                args=(study, word.word),
                kwargs=rulings,
                disabled=widgets.is_public(),
            )
    widgets.caption(sentences(of_cue(word, audit.target), *ruling_reach(model, [word.word])))
    if audit.texts is None:
        with st.expander("Examples"):
            text_panels.offer_texts(study, "Showing examples")
    elif examples := cue_examples(audit, model, word):
        for row, (text, note) in examples.items():
            text_panels.example(text, f"open-{row}", highlight=word.word, note=note)
    else:
        widgets.caption("It was deleted from no test text, so there is no example.")


def judgements(study: StoredStudy, model: Scorecard) -> None:
    """Each change is written as it is made, so every page and the report agree."""
    if widgets.is_public():
        return
    shown = address.read("cue") or next((word.word for word in model.reliance.words), None)
    with st.expander("Add a cue or an identity term, or take a judgement back"):
        with st.form(f"judge-{study.name}", border=False), widgets.reporting_problems():
            typed = st.text_input("Words or phrases, with commas between")
            terms = [term for term in typed.split(",") if term.strip()]
            anyway = st.checkbox("Take them even if no text holds them")
            with st.container(horizontal=True):
                asked = [action for label, action in _ACTIONS.items() if st.form_submit_button(label)]
            if asked and not anyway and (unknown := judging.unknown_terms(study, terms)):
                raise FairexplainError(paragraph(unknown))
            for action in asked:
                request = _judge(study, shown, **{action: dict.fromkeys(terms, None if action == "add" else True)})
                widgets.announce(sentences(*ruling_reach(model, [] if action == "add" else terms)))
                job_panels.start(request) if request else st.rerun()
        for term, said in judged_terms(load_judgements(study)).items():
            with st.container(horizontal=True, vertical_alignment="center"):
                widgets.caption(f"“{term}” {said}.")
                st.button(
                    "Take back",
                    f"forget-{term}",
                    type="tertiary",
                    on_click=_judge,
                    args=(study, shown),
                    kwargs={"forget": [term]},
                )


def _judge(study: StoredStudy, shown: str | None, **rulings: Any) -> Any:
    """A ruling reorders the cues, so the one that is shown is first named in the address."""
    if shown:
        address.write("cue", [shown])
    return judging.judge_cues(study, **rulings)
