"""Retraining from the λ slider, and what each λ costs."""

from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from fairexplain.dashboard import address, job_panels, setting_controls, text_panels, widgets
from fairexplain.fixes.mitigations.registry import (
    MITIGATIONS,
    SLIDER_METHOD,
    can_start_untrained,
    method_of,
    method_title,
    mitigations_of,
)
from fairexplain.report import charts
from fairexplain.report.curves import suggestion, sweep_headline
from fairexplain.report.glossary import TERMS
from fairexplain.workspace.analyses import SWEEP_BUDGET, load_sweep
from fairexplain.workspace.jobs.requests import retrain_request, sweep_request
from fairexplain.workspace.study import StoredStudy

_MOST_LAMBDA = 20.0
_ONLY_ATTENTION = "That moves its attention, and may not change who is wronged."
_NARROWS = (
    "It is also trained to close the gap, which may cost some group. You will see who pays, and Compare "
    "recommends the new model only if no group pays more than your limit."
)


class _Run(NamedTuple):
    method: str
    start: str | None
    name: str | None
    changes: dict[str, Any]
    has_lambda: bool
    is_possible: bool


def show(study: StoredStudy, answer: st.delta_generator.DeltaGenerator, *, can_run: bool) -> None:
    if not study.networks:
        _offer_a_first_network(study, answer, can_run=can_run)
        return
    offer = st.container()
    controls, preview = st.columns([2, 3], gap="large")
    main = controls.container()
    with controls.expander("Other mitigations and settings"):
        run = _ask(study)
    start_id = run.start and study.model(run.start).record.id
    with preview:
        st.subheader("What each λ costs", anchor=False)
        chart, sweep = (
            st.container(),
            start_id and widgets.full_or_trial(partial(load_sweep, study, start_id, run.method)),
        )
        budget = widgets.budget(SWEEP_BUDGET) if sweep else 0
    suggested = sweep and sweep.suggestion(budget).setting
    with main:
        usual = min(float(suggested or study.manifest.recipe.settings_for(run.method).ibm_lambda), _MOST_LAMBDA)
        look = {"step": 0.5, "format": "%g", "help": TERMS["λ"], "disabled": not run.has_lambda}
        weight = address.number(st.slider, "λ", "lambda", usual, 0.0, _MOST_LAMBDA, **look)
        start = study.titles.model(run.start) if run.start else "the backbone"
        made = method_title(run.method) or run.method
        widgets.caption(f"This trains {made.replace('the ', 'a new ', 1)}, from {start}. It goes on if you leave.")
        is_pressed = st.button(
            "Retrain", type="primary", icon=":material/play_arrow:", disabled=not (can_run and run.is_possible)
        )
        if not run.is_possible:
            widgets.caption("Choose a model to start from, under “Other mitigations and settings”.")
    with offer, widgets.reporting_problems():
        if text_panels.once_texts_are_here(study, is_pressed, "Retraining"):
            chosen = run.changes | ({"ibm_lambda": weight} if run.has_lambda else {})
            job_panels.start(retrain_request(study, run.method, chosen, start=run.start, name=run.name))
    with chart:
        if sweep:
            widgets.chart(charts.sweep_chart(sweep, study.manifest.gap, weight), "sweep")
            dotted = "Dotted lines are the model before retraining. " if sweep.before else ""
            widgets.caption(f"{dotted}AUSC is how much it still looks at those words. {suggestion(sweep, budget)}")
        else:
            widgets.caption("Run a sweep to train at several values of λ, and see what each gains and costs.")
    can_sweep = can_run and run.start and run.has_lambda
    hint = "Trains at six values of λ. It needs ibm, and a model to start from."
    is_pressed = preview.button("Run a sweep", disabled=not can_sweep, help=hint)
    with offer, widgets.reporting_problems():
        if text_panels.once_texts_are_here(study, is_pressed, "A sweep"):
            job_panels.start(sweep_request(study, run.method, run.changes, start=run.start))
    with answer:
        widgets.lead(
            (sweep and sweep_headline(sweep, start, budget))
            or "Teach a model to look away from the words that give the group away.",
            "The higher λ, the harder the model is trained to look away from those words. "
            + (_NARROWS if any(each.narrows_gap for each in mitigations_of(run.method).values()) else _ONLY_ATTENTION),
        )


def _offer_a_first_network(study: StoredStudy, answer: st.delta_generator.DeltaGenerator, *, can_run: bool) -> None:
    with answer:
        widgets.lead(
            "Retraining with λ needs a model's weights, and this study holds none.",
            "Train a plain model on the study's texts. You can then retrain that one, and compare both with yours.",
        )
    if st.button("Train a plain model", type="primary", icon=":material/play_arrow:", disabled=not can_run):
        with widgets.reporting_problems():
            job_panels.start(retrain_request(study, "vanilla", {}))


def _ask(study: StoredStudy) -> _Run:
    start_place, pills = st.container(), partial(st.pills, selection_mode="multi", wrap=True)
    meanings = "\n\n".join(f"`{key}` {each.description}" for key, each in MITIGATIONS.items())
    usual = SLIDER_METHOD.split("+")
    mitigations = address.choices("Mitigations", list(MITIGATIONS), "mitigations", usual, widget=pills, help=meanings)
    scratch = can_start_untrained(mitigations) and st.toggle("Start from the backbone instead", True)
    with start_place:
        hint = "Vanilla, Resampling and Dropout can also start from the backbone."
        chosen = widgets.choose_model("Start from", study.networks, f"start-{study.name}", disabled=scratch, help=hint)
    start, method = chosen.name if chosen and not scratch else None, method_of(mitigations, from_trained=not scratch)
    recipe = study.manifest.recipe.settings_for(method)
    key = f"{study.name}-{method}" if method in study.manifest.recipe.variants else study.name
    return _Run(
        method,
        start,
        st.text_input("Name", placeholder="Made from the method").strip() or None,
        setting_controls.more_settings(recipe, mitigations, key, from_backbone=scratch),
        has_lambda="ibm" in mitigations,
        is_possible=scratch or start is not None,
    )
