"""Every fix that a model allows, on one chart."""

from collections.abc import Sequence

import streamlit as st

from fairexplain import api
from fairexplain.audit.inquiries import Inquiry
from fairexplain.audit.rates import ERRORS, GAP_OF, OPPOSITE
from fairexplain.dashboard import address, files, job_panels, selection, text_panels, widgets
from fairexplain.fixes.exporting import as_source
from fairexplain.fixes.ladders import DEFAULT_TRADE, Choice, Fix, Ladder, Limits, choose
from fairexplain.records import note
from fairexplain.report.clickable_charts import ladders_chart
from fairexplain.report.fixes import (
    FIX_MEANINGS,
    FIX_NAMES,
    OUTDATED,
    advice_headline,
    as_printed,
    correction_note,
    correction_table,
    of_corrected_word,
    serving,
    serving_a_folder,
    with_titles,
    without_flags,
)
from fairexplain.report.markup import plain_markdown, safe_csv
from fairexplain.report.notes import each_worded, paragraph, worded
from fairexplain.report.rates import ERROR_NAMES, harm_headline
from fairexplain.workspace.jobs.requests import mend_request, trace_request
from fairexplain.workspace.ladders import load_ladder
from fairexplain.workspace.study import StoredModel, StoredStudy

_BEST = "best"

_PRICED_ON = "These figures are from the training and validation texts; Why's and Compare's are from the test texts."


def help_a_group(study: StoredStudy, answer: st.delta_generator.DeltaGenerator, *, can_run: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = [model.name for model in study.fixable]
        start = study.model(widgets.model_choice("Model to fix", names, "model", study.original))
        widgets.downloads_are_of(study, [start.name])
        card = selection.audit([]).model(start.name)
        error = address.choice("Error", ERRORS, "error", Inquiry().among([card])[1].error, ERROR_NAMES, width=160)
        other = ERROR_NAMES[OPPOSITE[error]]
        meaning = (
            f"Fewer {ERROR_NAMES[error]} always mean more {other}. This is how many more you accept, over all texts."
        )
        budget, trade = widgets.budget(), widgets.share(f"More {other}, in points", "trade", DEFAULT_TRADE, meaning)
        limits = Limits.given(budget, trade, widgets.group_limit(trade))
    fixes: list[Fix] = ["correct", "mend"] if study.can_mend(start) else ["correct"]
    if may_guess := address.toggle("Also offer a fix that guesses each text's group", "guess"):
        fixes.append("guess")
        widgets.warning(worded(note("guessing_model", model="Such a fix")))
    traced = {fix: stored for fix in fixes if (stored := load_ladder(study, start, fix, error))}
    is_lacking = len(traced) < len(fixes) or any(each.ladder.is_outdated for each in traced.values())
    is_asked = is_lacking and st.button("Find the fixes", type="primary", disabled=not can_run)
    if text_panels.once_texts_are_here(study, is_asked, "Finding the fixes"):
        with widgets.reporting_problems():
            job_panels.start(trace_request(study, start.name, error, guess_group=may_guess))
    if not (advice := selection.audit([], GAP_OF[error]).recommend(start.name, limits)):
        with answer:
            widgets.lead(
                harm_headline(card), "Find the fixes to see what each would gain, and cost. That changes no model."
            )
        return
    ladders = [
        *advice.ladders,
        *(each.ladder for fix, each in traced.items() if fix == "guess" or each.ladder.is_outdated),
    ]
    choice = _picked(ladders, advice.choice, limits, f"{start.record.id[:6]}-{error}")
    with answer:
        lead, *rest = each_worded(with_titles(choice.summary(limits), card.target.titles))
        if choice is advice.choice:
            lead, rest = advice_headline(advice), [lead, *rest]
        rest += [_PRICED_ON]
        rest += [FIX_MEANINGS[choice.ladder.fix]] if choice.at else []
        rest += [worded(note("near_ceiling"))] if advice.is_near_ceiling else []
        widgets.lead(lead, without_flags(" ".join(rest)))
    _offer(study, start, choice, limits, can_run=can_run)
    if (
        choice.at
        and (found := traced.get(choice.ladder.fix))
        and found.tables
        and widgets.may_show_data(study, "table")
    ):
        table = found.tables[choice.at]
        if word := address.read("word"):
            widgets.paragraph(of_corrected_word(table, word))
        with st.expander("The correction's table"):
            widgets.long_table(correction_table(table, study.target_name), "correction", correction_note(table))


def narrow_a_gap(study: StoredStudy, *, can_run: bool) -> None:
    widgets.caption(
        "This refits only a model's last layer, to narrow a gap and the push of cues. It may do so by treating the "
        "better-off group worse, and says when it does."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        start = widgets.choose_model("Model to mend", study.networks, f"mend-{study.name}", width=200)
        gap, limits = widgets.gap(study), Limits.given(widgets.budget(), None, widgets.group_limit(DEFAULT_TRADE))
        name = st.text_input("Name the mended model", placeholder="mended", width=200).strip() or None
        is_asked = st.button("Mend", icon=":material/healing:", disabled=not (can_run and start))
    if not start:
        return
    point, said = None, st.container()
    if stored := load_ladder(study, start, "mend", gap):
        choice = _picked([stored.ladder], choose([stored.ladder], limits), limits, f"{start.record.id[:6]}-{gap}")
        is_stale = stored.ladder.is_outdated and not choice.at
        point = None if is_stale else choice.at
        with said:
            widgets.paragraph(
                OUTDATED
                if is_stale
                else without_flags(paragraph(with_titles(choice.summary(limits), study.manifest.titles)))
            )
    else:
        widgets.caption("The first mend of this model and gap traces a ladder, on which you can then pick any point.")
    if text_panels.once_texts_are_here(study, is_asked, "Mending"):
        with widgets.reporting_problems():
            within = limits.model_dump(exclude={"max_trade"})
            job_panels.start(mend_request(study, start=start.name, gap=gap, point=point, name=name, **within))


def table_to_retrain_on(study: StoredStudy) -> None:
    widgets.caption(
        "For a model that can't be changed here, retrain it on this table: a weight for each row, and copies of the "
        "rows with other groups' cues."
    )
    widgets.download(
        "The rebalanced table", lambda: safe_csv(api.rebalance(study=study.name)), f"{study.name}-rebalanced.csv"
    )


def take_away(study: StoredStudy, model: StoredModel) -> None:
    """A fix that has been made, as files to serve."""
    name = model.name
    with st.container(horizontal=True):
        if not model.around:
            widgets.download(
                "Download the model", lambda: files.model_archive(study, name), f"{name}.zip", primary=True
            )
        else:
            file_name = files.correction_name(model)
            widgets.download("Download the fix", lambda: files.correction(study, name), file_name, primary=True)
            widgets.download("As one Python file", lambda: as_source(model.correction), "serve.py")
    st.code(serving(f"{name}.json") if model.around else serving_a_folder(name))


def _picked(ladders: Sequence[Ladder], best: Choice, limits: Limits, about: str) -> Choice:
    """The point that was clicked on this model's chart, else the best of the kind that was chosen, else the best."""
    points = {f"{about}-{each.fix}-{at}": Choice(each, at) for each in ladders for at in range(len(each.steps))}
    clicked = choice = points.get(address.read("point") or "")
    if ladders[1:]:
        names = {_BEST: "The best"} | {each.fix: FIX_NAMES[each.fix] for each in ladders}
        kind = address.choice("Fix", list(names), "fix", names=names, width=260, disabled=bool(clicked))
        choice = clicked or next((choose([each], limits) for each in ladders if each.fix == kind), None)
    chart = ladders_chart(ladders, limits, choice or best)
    widgets.clickable(chart, "ladders", "point", lambda point: address.write("point", [f"{about}-{point}"]))
    widgets.caption(
        "Lower and further left is better, and the upright line is your limit. Click a point to choose it. Faint "
        "points gain too little, may break a limit on new texts, or fail on harmless sentences about groups."
    )
    if clicked:
        st.button("Back to the best within the limits", type="tertiary", on_click=address.write, args=("point", None))
    return choice or best


def _offer(study: StoredStudy, start: StoredModel, choice: Choice, limits: Limits, *, can_run: bool) -> None:
    step = choice.step
    if step.model:
        is_shown_above = step.model in job_panels.finished_retrains(study)
        if study.model(step.model).record.mended and not is_shown_above:
            take_away(study, study.model(step.model))
        if st.button(plain_markdown(f"See {study.titles.model(step.model)} in Compare"), type="primary"):
            address.go("Compare", study.name, rates=step.model, **{"from": start.name, "to": step.model})
    elif step.setting is not None:
        widgets.paragraph(f"There is nothing to make: set the decision threshold to {as_printed(step.setting)}.")
        if st.button("See each group's rates at that threshold", type="primary"):
            address.go("Compare", study.name, rates=start.name, threshold=as_printed(step.setting))
    elif choice.at:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name the fixed model", placeholder="Made from the fix", width=260).strip() or None
            is_asked = st.button("Make this fix", type="primary", icon=":material/healing:", disabled=not can_run)
        if text_panels.once_texts_are_here(study, is_asked, "Making a fix"):
            what = {"fix": choice.ladder.fix, "error": choice.ladder.aim, "point": choice.at, **dict(limits)}
            with widgets.reporting_problems():
                job_panels.start(mend_request(study, start=start.name, name=name, **what))
