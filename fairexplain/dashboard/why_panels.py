"""The parts of the Why page."""

from dataclasses import replace

import streamlit as st

from fairexplain.api import auditing, judging
from fairexplain.audit.accounts import Account
from fairexplain.audit.audits import Audit
from fairexplain.audit.inquiries import Inquiry
from fairexplain.audit.why import Why
from fairexplain.dashboard import address, engine, text_panels, widgets
from fairexplain.report import heatmaps
from fairexplain.report.charts import waterfall
from fairexplain.report.markup import plain_markdown
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.report.why import (
    HIGHLIGHTS,
    REVIEW,
    SUSPECTS,
    cause_label,
    chosen_errors,
    errors_frame,
    leans_in_words,
    leans_table,
    marked_words,
    marks_in_words,
    of_cause,
    of_error,
    review_table,
    to_collect,
)
from fairexplain.wording import sentences
from fairexplain.workspace.study import StoredStudy

_TEXTS_ON_A_PAGE = 10


def ask(study: StoredStudy, audit: Audit) -> Why:
    """The model, the error and the group, each at first the worst that has an answer."""
    names = [model.name for model in audit.models]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = audit.model(widgets.model_choice("Model", names, "model", audit.foremost[0].name))
        errors = [error for error, harms in model.harms.items() if harms]
        worst = Inquiry().opening([model])[1]
        error = address.choice("Error", errors, "error", worst.error, ERROR_NAMES, width=170)
        groups = {harm.group: audit.titles.group_label(harm.group) for harm in model.harms[error]}
        group = address.choice("Group", list(groups), "group", names=groups, width=280)
    return auditing.stored_why(study, audit, model.name, Inquiry(audit.target.name, error, group))


def offer_account(study: StoredStudy, why: Why) -> None:
    if why.audit.texts is None:
        text_panels.offer_texts(study, "This account")
    elif auditing.can_account(study, why) and st.button(
        "Find the causes", type="primary", disabled=widgets.is_public()
    ):
        with widgets.reporting_problems():
            with widgets.progress_bar("The search for the causes") as progress:
                progress.part(0, 0, "Reading the model")(0)
                engine.import_models()
                auditing.account_for(study, why, progress)
            st.rerun()


def offer_fix(study: StoredStudy, why: Why) -> None:
    if study.model(why.model.name) in study.fixable and st.button(
        f"Lower these {ERROR_NAMES[why.harm.error]}", type="primary", icon=":material/healing:"
    ):
        asked = {"model": why.model.name, "error": why.harm.error, "word": address.read("word")}
        address.go("Retrain", study.name, view="fix", **asked)


def draw(account: Account, *, veiled: bool) -> None:
    key = f"waterfall-{st.session_state.get('waterfall-clicks', 0)}"  # a new chart, so that a bar can be clicked twice

    def remember() -> None:
        clicked = [point.get("customdata") for point in st.session_state[key].selection.points]
        address.write("word", list(filter(None, clicked))[:1] or None)
        st.session_state["waterfall-clicks"] = st.session_state.get("waterfall-clicks", 0) + 1

    widgets.chart(waterfall(account, veiled=veiled), key, on_click=None if veiled else remember)


def training(study: StoredStudy, why: Why, *, veiled: bool) -> None:
    """Where the model may have learned its causes, and what to collect."""
    widgets.paragraph(sentences(leans_in_words(why, veiled=veiled), to_collect(why, veiled=veiled)))
    if veiled or not why.leans:
        return
    widgets.table(leans_table(why), "training-labels")
    if why.audit.texts is not None and address.toggle("List the training rows that are worth a second look", "review"):
        with st.spinner("Reading the training rows"):
            review = replace(why, training=auditing.study_training(study)).review
        if review is not None:
            widgets.long_table(review_table(review), "review", REVIEW)


def wrong_texts(study: StoredStudy, why: Why) -> None:
    heading, account = st.container(), why.account
    words = {each.word: each for each in account.causes} if account else {}
    names = {word: cause_label(each.cause) if each.cause.style else word for word, each in words.items()}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        word = (
            address.optional_choice("Cause", list(words), "word", "Any", format_func=names.get, width=200)
            if words
            else None
        )
        group = address.optional_choice(
            "In the group",
            [why.harm.group, why.harm.against],
            "of",
            "Both groups",
            format_func=why.audit.titles.group_label,
            width=240,
        )
        search = address.typed("Containing", "search", placeholder="Any text", width=220)
        doubtful = address.toggle("Only doubtful labels", "doubtful", help=SUSPECTS)
    is_lacking = bool(word and not words[word].cause.toward_error)
    if account and word:
        with heading:
            title = f"Answers made {'right' if is_lacking else 'wrong'} by {cause_label(words[word].cause)}"
            st.subheader(plain_markdown(title), anchor=False)
            widgets.paragraph(of_cause(account, words[word]))
    if why.audit.texts is None:
        text_panels.offer_texts(study, "Showing the wrong texts")
        return
    why = replace(why, suspects=_suspects(study.name, study.manifest.data_id, study.target_name, study))
    errors = chosen_errors(why.saved if is_lacking else why.errors, word, group, search, doubtful=doubtful)
    with st.container(horizontal=True, vertical_alignment="center"):
        start = widgets.page_of(
            len(errors), _TEXTS_ON_A_PAGE, "text" if is_lacking else "wrong text", f"{word}-{group}-{search}-{doubtful}"
        )
        widgets.csv(lambda: errors_frame(errors), "wrong-texts")
    if words and errors["blame"].astype(bool).any():
        widgets.caption(HIGHLIGHTS)
    for error in errors.iloc[start : start + _TEXTS_ON_A_PAGE].dropna(subset="text").itertuples():
        with st.container(border=True, gap="xsmall"):
            st.html(heatmaps.blamed(error.text, marked_words(why, error)))
            widgets.caption(of_error(why, error))
            with st.container(horizontal=True, vertical_alignment="center"):
                if not why.model.measured.scores_only:
                    text_panels.open_button(error.text, f"open-{error.Index}")
                st.checkbox(
                    "Its label is wrong",
                    error.marked,
                    f"mark-{study.name}-{study.target_name}-{error.Index}-{error.marked}",
                    on_change=judging.mark_labels,
                    args=(study, {error.Index: not error.marked}),
                    disabled=widgets.is_public(),
                )
            if error.marked and (marks := marks_in_words(why)):
                widgets.notice(marks)


@st.cache_resource(max_entries=8, show_spinner="Looking for doubtful labels")
def _suspects(name: str, data_id: str | None, target: str, _study: StoredStudy) -> frozenset[int] | None:
    return auditing.study_suspects(_study)
