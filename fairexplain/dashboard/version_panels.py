"""Each group's rates at any threshold, and who gains and who pays from one model to another."""

import streamlit as st

from fairexplain.audit.audits import THRESHOLD_STEPS, Audit
from fairexplain.audit.scorecards import Scorecard
from fairexplain.dashboard import address, text_panels, widgets
from fairexplain.fixes.recommendation import bill
from fairexplain.report.charts import rates_chart
from fairexplain.report.comparison import CHANGES_NOTE, changed_counts, changed_texts, of_change, who_pays_table
from fairexplain.report.fixes import price_in_words
from fairexplain.report.rates import RATES_NOTE, harm_headline, rates_table
from fairexplain.wording import sentences
from fairexplain.workspace.study import StoredStudy

_TEXTS_ON_A_PAGE = 10
_MOST_DRAWN = 3


def group_rates(study: StoredStudy, audit: Audit) -> None:
    """The chart comes first, and its controls are folded under it."""
    picture = st.container()
    names, usual = [model.name for model in audit.models], [model.name for model in audit.foremost]
    advised = _as_advised(audit)
    if audit.shown and len(names) <= _MOST_DRAWN:
        usual = names
    elif advised:
        usual = usual[:1]
    is_linked = any(map(address.read, ("rates", "threshold")))
    with address.section("Try another threshold, or other models", "try", is_open=is_linked):
        with st.container(horizontal=True, gap="large"):
            rated = address.choices("Rates of", names, "rates", usual, format_func=audit.titles.model_label, width=420)
            at = _ask_for_threshold(audit.showing(rated)) if rated else None
        if not rated:
            return
        shown = audit if at is None else audit.showing(rated).at_threshold(at)
        models = list(map(shown.model, rated))
        if address.toggle("As numbers, with precision, impact ratios and calibration", "numbers"):
            for model in models:
                widgets.downloads_are_of(study, [model.name], at)
                widgets.table(rates_table(model), f"rates-{model.name}", f"The rates of {model.title}.")
    with picture:
        widgets.chart(rates_chart(models, advised if at is None and rated == usual else None), "rates")
        moved = "" if at is None else f"At a threshold of {at:.6g}: {harm_headline(models[0])}"
        widgets.caption(sentences(moved, RATES_NOTE))


def _ask_for_threshold(audit: Audit) -> float | None:
    """None if it stays as it is."""
    if not (span := audit.threshold_span):
        return None
    look = {"step": (span.high - span.low) / (THRESHOLD_STEPS - 2), "format": "%.3g", "width": 360}
    meaning = "The score from which a text is given the label. It redraws this chart only, and runs no model."
    at = address.number(st.slider, "Threshold", "threshold", span.value, span.low, span.high, help=meaning, **look)
    return None if at == span.value else float(at)


def _as_advised(audit: Audit) -> Scorecard | None:
    """The model at the threshold that is recommended, if the recommendation's figures are of these same rows."""
    if not (advice := audit.recommendation) or advice.threshold is None or not advice.has_validation:
        return None
    return audit.showing([advice.start.name]).at_threshold(advice.threshold).models[0]


def two_versions(study: StoredStudy, audit: Audit) -> None:
    advice = audit.recommendation
    is_untold = not advice or (len(audit.everyone) == 2 and not advice.model)  # the advice is of another fix
    is_open = any(map(address.read, ("from", "to"))) or is_untold
    if not (fold := address.section("Who gains and who pays, from one model to another", "pays", is_open=is_open)).open:
        return
    names = [model.name for model in (audit.models if audit.models[1:] else audit.everyone)]
    with fold:
        with st.container(horizontal=True):
            old = widgets.model_choice("From", names, "from", audit.original.name)
            new = widgets.model_choice("To", [name for name in names if name != old], "to", audit.foremost[-1].name)
        who_pays(study, audit, old, new)


def who_pays(study: StoredStudy, audit: Audit, old: str, new: str) -> None:
    priced = bill(audit, old, new)
    widgets.paragraph(" ".join(price_in_words(old, new, priced)))
    widgets.downloads_are_of(study, [old, new])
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
                widgets.csv(lambda: changed, f"{old}-to-{new}")
            for each in changed.iloc[start : start + _TEXTS_ON_A_PAGE].dropna(subset="text").itertuples():
                text_panels.example(each.text, f"changed-{each.row}", note=of_change(each))
