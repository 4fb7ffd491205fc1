import streamlit as st

from fairexplain.dashboard import job_panels, selection, why_panels, widgets
from fairexplain.report.html import why_report
from fairexplain.report.why import (
    ASSOCIATION,
    WHY_LIMITS,
    check_in_words,
    common_table,
    kinds_table,
    marks_in_words,
    standing,
    why_headline,
    words_table,
)

study = selection.study()
widgets.header("Why", study)
job_panels.stop_until_built(study)

answer = st.container()
why = why_panels.ask(study, selection.audit_with_texts())
account = why.account
shown = widgets.may_show_data(study)
with answer:
    widgets.lead(why_headline(why, veiled=not shown), f"{standing(why)} {why.audit.caveat}")
    if marks := marks_in_words(why):
        widgets.notice(marks)

if account:
    if not account.blames.check.held:
        widgets.warning(check_in_words(account))
    why_panels.draw(account, veiled=not shown)
    widgets.caption(
        "Each bar is a word's part of the gap, in points. "
        + ("Click one for its texts. " if shown else "")
        + WHY_LIMITS[0]
    )
    if account.blames.check.held:
        widgets.paragraph(check_in_words(account))
else:
    why_panels.offer_account(study, why)
    if shown and why.common_words:
        widgets.table(common_table(why), "common-words", ASSOCIATION)

why_panels.offer_fix(study, why)

if shown:
    why_panels.wrong_texts(study, why)
if account:
    with st.expander("The gap by kind of word" + (", and word by word" if shown else "")):
        widgets.table(kinds_table(account), "kinds-of-words", f"Ranges are 95% intervals. {WHY_LIMITS[1]}")
        if shown:
            widgets.long_table(words_table(account), "words")
if shown:
    widgets.download("Download the report", lambda: why_report(why), f"{study.name}-why.html")
