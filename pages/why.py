import streamlit as st

from fairexplain.dashboard import address, job_panels, selection, why_panels, widgets
from fairexplain.report.html import why_report
from fairexplain.report.why import (
    WHY_LIMITS,
    advice,
    causes_table,
    confusion_tables,
    destinations,
    evidence,
    has_answer,
    kinds_table,
    marks_in_words,
    other_gap,
    standing,
    why_headline,
)

study = selection.study()
widgets.header("Why", study)
job_panels.stop_until_built(study)

answer = st.container()
why = why_panels.ask(study, selection.audit_with_texts())
account = why.account
widgets.downloads_are_of(study, [why.model.name])
shown = widgets.may_show_data(study)
with answer:
    widgets.lead(why_headline(why, veiled=not shown), f"{standing(why)} {why.audit.caveat}")
    if marks := marks_in_words(why):
        widgets.notice(marks)

# A cause that was clicked gets its texts beside the chart, where the click is seen to do something.
is_picked = bool(shown and account and address.read("word") in [each.word for each in account.causes])
picture, beside = st.columns(2, gap="large") if is_picked else (st.container(), None)
with picture:
    if not account:
        why_panels.offer_account(study, why)
    elif has_answer(why):
        why_panels.draw(account, veiled=not shown)
        clicking = "Click one for its texts. " if shown and account.causes else ""
        widgets.caption(f"Each bar is a cause's part of the gap, in points. {clicking}{WHY_LIMITS[0]}")
    for paragraph in [*evidence(why), *([] if has_answer(why) else advice(why)), *filter(None, [other_gap(why)])]:
        widgets.paragraph(paragraph)
    why_panels.offer_fix(study, why)

if shown:
    with beside or address.section("The wrong texts", "texts", is_open=not has_answer(why)):
        why_panels.wrong_texts(study, why)
if why.confusion:
    with st.expander("Where the texts went"):
        widgets.paragraph(destinations(why))
        for place, table in enumerate(confusion_tables(why)):
            widgets.table(table, f"confusion-{place + 1}")
if has_answer(why):
    with address.section("Where it learned it" if why.leans else "What to collect", "learned"):
        why_panels.training(study, why, veiled=not shown)
if account and has_answer(why):
    with st.expander("The gap by kind of cause" + (", and cause by cause" if shown else "")):
        widgets.table(kinds_table(account), "kinds-of-words", f"Ranges are 95% intervals. {WHY_LIMITS[1]}")
        if shown:
            widgets.long_table(causes_table(account), "words")
if shown:
    widgets.download("Download the report", lambda: why_report(why), f"{study.name}-why.html")
