import streamlit as st

from fairexplain.dashboard import job_panels, selection, why_panels, widgets
from fairexplain.views import why_tables, why_words
from fairexplain.views.report import why_report

study = selection.study()
widgets.header("Why", study)
job_panels.stop_until_built(study)

answer = st.container()
why = why_panels.ask(study, selection.audit_with_texts())
account = why.account
shown = widgets.may_show_data(study)
with answer:
    widgets.lead(why_words.headline(why, veiled=not shown), f"{why_words.standing(why)} {why.audit.caveat}")
    if marks := why_words.marks(why):
        widgets.notice(marks)

if account:
    if not account.blames.check.held:
        widgets.warning(why_words.check(account))
    why_panels.draw(account, veiled=not shown)
    widgets.caption(
        "Each bar is a word's part of the gap, in points. " + "Click one for its texts. " * shown + why_words.LIMITS[0]
    )
    if account.blames.check.held:
        widgets.paragraph(why_words.check(account))
else:
    why_panels.offer_account(study, why)
    if shown and why.common_words:
        widgets.table(why_tables.common_table(why), "common-words", why_words.ASSOCIATION)

why_panels.offer_fix(study, why)

if shown:
    why_panels.wrong_texts(study, why)
if account:
    with st.expander("The gap by kind of word" + ", and word by word" * shown):
        widgets.table(
            why_tables.kinds_table(account), "kinds-of-words", f"Ranges are 95% intervals. {why_words.LIMITS[1]}"
        )
        if shown:
            widgets.long_table(why_tables.words_table(account), "words")
if shown:
    widgets.download("Download the report", lambda: why_report(why), f"{study.name}-why.html")
