"""Every fix that a model allows, on one frontier."""

import streamlit as st

from fairexplain.audit.inquiries import Inquiry
from fairexplain.audit.rates import ERRORS
from fairexplain.dashboard import address, job_panels, selection, widgets
from fairexplain.fixes.corrections import Corrections
from fairexplain.fixes.ladders import DEFAULT_TRADE, OPPOSITE, Fix, Limits, best_fix
from fairexplain.records import note
from fairexplain.report.clickable_charts import ladders_chart
from fairexplain.report.fixes import FIX_MEANINGS, FIX_NAMES, correction_note, correction_table, of_corrected_word
from fairexplain.report.notes import each_worded, worded
from fairexplain.report.rates import ERROR_NAMES, harm_headline
from fairexplain.workspace.jobs.requests import mend_request, trace_request
from fairexplain.workspace.ladders import load_ladder
from fairexplain.workspace.study import StoredModel, StoredStudy

_BEST = "best"


def show(study: StoredStudy, answer: st.delta_generator.DeltaGenerator, *, can_run: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = [model.name for model in study.fixable]
        start = study.model(address.choice("Model to fix", names, "model", study.original, width=200))
        card = selection.audit([start.name]).model(start.name)
        error = address.choice("Error", ERRORS, "error", Inquiry().among([card])[1].error, ERROR_NAMES, width=160)
        other = ERROR_NAMES[OPPOSITE[error]]
        meaning = (
            f"Fewer {ERROR_NAMES[error]} always mean more {other}. This is how many more you accept, over all texts."
        )
        limits = Limits.given(
            error, widgets.budget(), widgets.share(f"More {other}, in points", "trade", DEFAULT_TRADE, meaning)
        )
    fixes: list[Fix] = ["threshold", "correct", "mend"] if study.can_mend(start) else ["threshold", "correct"]
    if may_guess := address.toggle("Also offer a fix that guesses each text's group", "guess"):
        fixes.append("guess")
        widgets.warning(worded(note("guessing_model", model="Such a fix")))
    found = {fix: stored[0] for fix in fixes if (stored := load_ladder(study, start.record.id, fix, error))}
    if len(found) < len(fixes) and st.button("Find the fixes", type="primary", disabled=not can_run):
        with widgets.reporting_problems():
            job_panels.start(trace_request(study, start.name, error, guess_group=may_guess))
    if not found:
        with answer:
            widgets.lead(
                harm_headline(card), "Find the fixes to see what each would gain, and cost. That changes no model."
            )
        return
    fix, step, is_picked = _choice(found, limits, f"{start.record.id[:6]}-{error}")
    with answer:
        lead, *rest = each_worded(found[fix].ladder.summary(step, limits))
        how = f"{FIX_NAMES[fix]}: {FIX_MEANINGS[fix][0].lower()}{FIX_MEANINGS[fix][1:]}"
        widgets.lead(lead, " ".join([*rest, how * bool(step)]))
    if step and fix == "threshold":
        _offer_threshold(study, start, found[fix].ladder.steps[step].threshold, is_best=not is_picked)
    elif step:
        _offer_making(study, start, found[fix], limits, step, can_run=can_run)


def _choice(found: dict[Fix, Corrections], limits: Limits, about: str) -> tuple[Fix, int, bool]:
    """The point that was clicked on this model's chart, or else the best within the limits."""
    ladders = {fix: each.ladder for fix, each in found.items()}
    points = {f"{about}-{fix}-{at}": (fix, at) for fix, ladder in ladders.items() for at in range(len(ladder.steps))}
    picked, names = (
        points.get(address.read("point") or ""),
        {_BEST: "The best"} | {fix: FIX_NAMES[fix] for fix in found},
    )
    kind = address.choice("Fix", list(names), "fix", names=names, width=260, disabled=bool(picked))
    best = next((fix for fix in found if fix == kind), None) or best_fix(ladders, limits)
    fix, step = picked or (best, ladders[best].choose(limits))
    chart = ladders_chart(ladders, limits, (fix, step))
    widgets.clickable(chart, "ladders", "point", lambda point: address.write("point", [f"{about}-{point}"]))
    widgets.caption(
        "Lower and further left is better. Click a point to choose it. Faint points may break your limits on new "
        "texts. These figures come from the training and validation texts, so Compare's, from the test texts, differ."
    )
    if picked:
        st.button("Back to the best within the limits", type="tertiary", on_click=address.write, args=("point", None))
    return fix, step, bool(picked) or kind != _BEST


def _offer_threshold(study: StoredStudy, start: StoredModel, threshold: float | None, *, is_best: bool) -> None:
    if threshold is None:
        return
    why = "No other fix does clearly better, and this is the simplest. " * is_best
    widgets.paragraph(f"{why}There is nothing to make: set the decision threshold to {threshold:.3g}.")
    if st.button("See each group's rates at that threshold", type="primary"):
        address.go("Compare", study.name, rates=start.name, threshold=f"{threshold:.4g}")


def _offer_making(
    study: StoredStudy, start: StoredModel, found: Corrections, limits: Limits, step: int, *, can_run: bool
) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name the fixed model", placeholder="Made from the fix", width=260).strip() or None
        if st.button("Make this fix", type="primary", icon=":material/healing:", disabled=not can_run):
            with widgets.reporting_problems():
                fix = found.ladder.fix
                job_panels.start(mend_request(study, start=start.name, fix=fix, point=step, name=name, **dict(limits)))
    if found.tables and widgets.may_show_data(study, "table"):
        table, word = found.tables[step], address.read("word")
        if word:
            widgets.paragraph(of_corrected_word(table, word))
        with st.expander("The correction's table"):
            widgets.long_table(correction_table(table, study.target_name), "correction", correction_note(table))
