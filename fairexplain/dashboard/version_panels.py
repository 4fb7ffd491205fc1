"""Each group's rates at any threshold, and who gains and who pays from one model to another."""

import streamlit as st

from fairexplain.audit.audits import THRESHOLD_STEPS, Audit
from fairexplain.dashboard import address, text_panels, widgets
from fairexplain.fixes.recommendation import bill
from fairexplain.report.charts import rates_chart
from fairexplain.report.comparison import CHANGES_NOTE, changed_counts, changed_texts, of_change, who_pays_table
from fairexplain.report.fixes import price_in_words
from fairexplain.report.markup import safe_csv
from fairexplain.report.rates import RATES_NOTE, harm_headline, rates_table
from fairexplain.workspace.study import StoredStudy

_TEXTS_ON_A_PAGE = 10


def group_rates(audit: Audit) -> None:
    st.header("Each group's rates", anchor=False)
    with st.container(horizontal=True, gap="large"):
        names, usual = [model.name for model in audit.models], [model.name for model in audit.foremost]
        if not (rated := address.choices("Rates of", names, "rates", usual, width=420)):
            return
        moved = ""
        if span := audit.showing(rated).threshold_span:
            look = {"step": (span.high - span.low) / (THRESHOLD_STEPS - 2), "format": "%.3g", "width": 360}
            meaning = "The score from which a text is given the label. It redraws this chart only, and runs no model."
            at = address.number(
                st.slider, "Threshold", "threshold", span.value, span.low, span.high, help=meaning, **look
            )
            if at != span.value:
                audit, moved = audit.showing(rated).at_threshold(at), f"At a threshold of {at:.6g}: "
    models = list(map(audit.model, rated))
    widgets.caption(f"{moved}{harm_headline(models[0])} {RATES_NOTE}")
    widgets.chart(rates_chart(models), "rates")
    if (fold := address.section("As numbers, with precision, impact ratios and calibration", "numbers")).open:
        with fold:
            for model in models:
                widgets.table(rates_table(model), f"rates-{model.name}", f"The rates of {model.name}.")


def two_versions(study: StoredStudy, audit: Audit) -> None:
    st.header("From one model to another", anchor=False)
    names, usual = [model.name for model in audit.everyone], [model.name for model in audit.foremost]
    with st.container(horizontal=True):
        old = address.choice("From", names, "from", usual[0], width=220)
        new = address.choice("To", [name for name in names if name != old], "to", usual[-1], width=220)
    who_pays(study, audit, old, new)


def who_pays(study: StoredStudy, audit: Audit, old: str, new: str) -> None:
    priced = bill(audit, old, new)
    widgets.paragraph(" ".join(price_in_words(old, new, priced)))
    widgets.table(who_pays_table(priced.comparison), "who-pays", CHANGES_NOTE)
    changed = changed_texts(priced.comparison, audit.texts)
    if changed.empty or not (fold := address.section(changed_counts(changed), "changed")).open:
        return
    with fold:
        if audit.texts is None:
            text_panels.offer_texts(study, "Showing them")
        elif widgets.may_show_data(study, "changed"):
            with st.container(horizontal=True, vertical_alignment="center"):
                start = widgets.page_of(len(changed), _TEXTS_ON_A_PAGE, "text", f"changed-{old}-{new}")
                widgets.download("CSV", lambda: safe_csv(changed), f"{old}-to-{new}.csv")
            for each in changed.iloc[start : start + _TEXTS_ON_A_PAGE].dropna(subset="text").itertuples():
                text_panels.example(each.text, f"changed-{each.row}", note=of_change(each))
