"""Asking why a gap is there."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fairexplain.audit.audits import Audit
from fairexplain.audit.blaming import most_calls
from fairexplain.audit.calls import ANY_CALLS, Calls, Forecast, stop_if_dry
from fairexplain.audit.effort import FOR_A_STUDY, FOR_AN_ACCOUNT
from fairexplain.audit.inquiries import Asked, Inquiry
from fairexplain.audit.rates import parse_error
from fairexplain.audit.targets import Target
from fairexplain.audit.why import Why, suspect_rows
from fairexplain.commands.inspecting import Subject, audit
from fairexplain.data.labelled import LabelledTable
from fairexplain.errors import FairexplainError
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.catalog import writing
from fairexplain.workspace.measuring import Measurer
from fairexplain.workspace.opening import why_not_runnable
from fairexplain.workspace.results import load_judgements
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import study_texts


def why(
    subject: Subject,
    rows: LabelledTable | None = None,
    *,
    target: str | None = None,
    error: str | None = None,
    group: str | None = None,
    calls: Calls = ANY_CALLS,
    progress: Progress = SILENT,
    **options: Any,
) -> Why:
    """`options` are those of `audit`. A study's account is stored, and so is made only once."""
    study, inquiry = subject.study, Inquiry(target, parse_error(error), group)
    if study:
        subject = replace(subject, models=[study.chosen(subject.models or [study.original or "vanilla"])[0].name])
    if len(subject.models) > 1:
        raise FairexplainError("An account is of one model. Give one.")
    if not study or rows or options.get("threshold") is not None:
        found = audit(subject, rows, effort=FOR_AN_ACCOUNT, inquiry=inquiry, calls=calls, progress=progress, **options)
        model, harm = asked_of(found, found.models[0].name, inquiry)
        return Why(found.about(model.target.name), model, harm, suspects(model.target, found.texts))
    stored = stored_why(study, audit(subject, **options), subject.models[0], inquiry)
    is_needed = not stored.account and can_account(study, stored)
    stop_if_dry(calls, lambda: _forecast(stored, calls) if is_needed else Forecast(0, 0))
    if is_needed:
        account_for(study, stored, progress, calls)
        stored = stored_why(study, audit(subject, **options), subject.models[0], inquiry)
    return replace(stored, suspects=study_suspects(study.about(stored.model.target.name)))


def asked_of(found: Audit, model: str, inquiry: Inquiry) -> Asked:
    return inquiry.among([each.model(model) for each in found.by_target])


def stored_why(study: StoredStudy, found: Audit, model: str, inquiry: Inquiry) -> Why:
    card, harm = asked_of(found, model, inquiry)
    marked = load_judgements(study).wrong_labels.get(card.target.name, ())
    return Why(found.about(card.target.name), card, harm, marked=marked)


def can_account(study: StoredStudy, asked: Why) -> bool:
    return asked.audit.texts is not None and not why_not_runnable(study.model(asked.model.name))


def account_for(study: StoredStudy, asked: Why, progress: Progress = SILENT, calls: Calls = ANY_CALLS) -> None:
    inquiry = Inquiry(asked.model.target.name, asked.harm.error, asked.harm.group)
    with writing():
        Measurer(study).account(study.model(asked.model.name), inquiry, calls, progress)


def study_suspects(study: StoredStudy) -> frozenset[int] | None:
    """The independent model learns from all of the study's rows."""
    return suspects(study.target(study.rows), study_texts(study))


def suspects(target: Target, texts: pd.Series | None) -> frozenset[int] | None:
    if texts is None:
        return None
    rows = target.on(texts.index).rows
    return suspect_rows(texts, rows["label"] == target.label)


def _forecast(asked: Why, calls: Calls) -> Forecast:
    most = most_calls(asked.errors["text"].dropna(), FOR_A_STUDY.errors_examined)
    return Forecast(0, min(most, calls.most or most))
