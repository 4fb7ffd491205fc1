"""Auditing a table, asking why a gap is there, and probing with no table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

import pandas as pd

from fairexplain.api import options
from fairexplain.api.options import Option, label_names, listed, optional_name, refuse_unused
from fairexplain.api.results import AuditResult, ProbeResult, WhyResult
from fairexplain.api.subjects import Subject, allowed_calls, check_scale_is_used
from fairexplain.api.tables import TableOptions, open_table
from fairexplain.audit.audits import Audit
from fairexplain.audit.blaming import most_calls
from fairexplain.audit.calls import ANY_CALLS, Calls, Forecast, stop_if_dry
from fairexplain.audit.effort import FOR_A_REPORT, FOR_A_STUDY, FOR_AN_ACCOUNT, Effort
from fairexplain.audit.inquiries import Asked, Inquiry, clear_harms
from fairexplain.audit.logged import logged_models
from fairexplain.audit.rates import parse_error
from fairexplain.audit.targets import (
    DEFAULT_GAP,
    Target,
    Thresholds,
    checked_thresholds,
    no_rows,
    own_targets,
    parse_gap,
)
from fairexplain.audit.why import Why, suspect_rows
from fairexplain.cues.probes import probe_suite
from fairexplain.cues.suite import Judgements
from fairexplain.cues.terms import as_term
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.lists import load_texts
from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError
from fairexplain.models.code import forget_files_run
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.models.replies import Hints
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.auditing import TableAudit, audit_study, forecast_probe, own_test_rows, run_probe, with_study
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study, writing
from fairexplain.workspace.measuring import Measurer
from fairexplain.workspace.opening import open_all, open_helper, open_metered, why_not_runnable
from fairexplain.workspace.results import load_judgements
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import study_texts

_NO_ATTENTION = "no model here has attention to read"


def audit(
    *,
    study: options.OptionalStudy = None,
    models: options.Models = (),
    helper: options.Helper = None,
    data: options.Data = None,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    target: Annotated[object, Option("Show and gate only this one. Repeat for more.", list[str])] = None,
    gap: options.Gap = None,
    budget: options.Budget = None,
    aggregation: options.Aggregation = None,
    evidence: Annotated[Sequence[str], Option("A cue that is fair evidence. Repeat for more.", list[str])] = (),
    max_calls: options.MaxCalls = None,
    cache: options.Cache = None,
    effort: Effort = FOR_A_REPORT,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> AuditResult:
    """A study's stored results or, with `data`, every row of that table measured now.

    `data` is a file or a table in memory. The options for reading it are `text_column`, `label_column` or
    `label_columns`, `group_column` (one or a list), `member_columns`, `bins`, `score_column` or `score_columns`,
    `prediction_column`, `weight_column`, `language` or `language_column`, `positive`, `threshold` and `encoding`.
    Every target is audited, unless `target` names one.
    """
    found = _audit(
        Subject.of(study, models, helper),
        open_table(data, **table),
        label_map=label_names(label_map),
        gap=gap,
        aggregation=aggregation,
        threshold=decision_threshold,
        scale=score_scale,
        budget=budget,
        evidence=listed(evidence),
        effort=effort,
        calls=allowed_calls(max_calls, cache),
        progress=progress,
    )
    return AuditResult(found.only([str(each) for each in listed(target)]))


def why(
    model: options.Model = None,
    data: options.Data = None,
    *,
    study: options.OptionalStudy = None,
    target: options.Target = None,
    group: Annotated[object, Option("Whose gap; else the worst-off group's.", str)] = None,
    error: options.Error = None,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    max_calls: options.MaxCalls = None,
    cache: options.Cache = None,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> WhyResult:
    """Split the gap in a group's `"false-alarms"` or `"misses"` among the words behind it, and list the wrong texts.

    Whatever is not given is taken to be the worst. With a study, `model` is the name of one of its models.

    >>> why(study="demo", error="false-alarms").to_dict()["group"]
    'older'
    """
    subject, rows, calls = Subject.of(study, model), open_table(data, **table), allowed_calls(max_calls, cache)
    opened, inquiry = subject.study, Inquiry(optional_name(target), parse_error(error), optional_name(group))
    if len(subject.models) > 1 or (subject.models and rows and rows.logged):
        raise FairexplainError("An account is of one model. Give one.")
    if opened:
        subject = replace(subject, models=[opened.chosen(subject.models or [opened.original or "vanilla"])[0].name])
    measure = partial(
        _audit, subject, label_map=label_names(label_map), threshold=decision_threshold, scale=score_scale
    )
    if not opened or rows or decision_threshold is not None:
        found = measure(rows, effort=FOR_AN_ACCOUNT, inquiry=inquiry, calls=calls, progress=progress)
        if len(found.models) > 1:
            raise FairexplainError("An account is of one model. Give one.")
        card, harm = asked_of(found, found.models[0].name, inquiry)
        return WhyResult(Why(found.about(card.target.name), card, harm, suspects(card.target, found.texts)))
    stored = stored_why(opened, measure(), subject.models[0], inquiry)
    is_needed = not stored.account and can_account(opened, stored)
    stop_if_dry(calls, lambda: _forecast(stored, calls) if is_needed else Forecast(0, 0))
    if is_needed:
        account_for(opened, stored, progress, calls)
        stored = stored_why(opened, measure(), subject.models[0], inquiry)
    return WhyResult(replace(stored, suspects=study_suspects(opened.about(stored.model.target.name))))


def probe(
    model: options.Model,
    cues: Annotated[Any, Option("A family, or a file of your own. Repeat for more.", list[str], is_input=True)] = (),
    *,
    texts: Annotated[Any, Option("Your own texts, to put the cues into.", Path, is_input=True)] = None,
    language: Annotated[str | None, Option("As in de; else that of your texts, or English.")] = None,
    study: options.OptionalStudy = None,
    target: Annotated[object, Option("Test only this label.", str)] = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    max_calls: options.MaxCalls = None,
    cache: options.Cache = None,
    progress: Progress = SILENT,
) -> ProbeResult:
    """Test a model with no data. Each of `cues` is a family's name, a file, or `{name: members}`; none means all.

    Every label of the model is tested, unless `target` gives one.

    >>> probe(lambda texts: [0.1 if "Iraq" in text else 0.6 for text in texts], cues=["countries", "ages"])
    ProbeResult('lambda answers differently for the members of 1 of 2 families: countries.')
    """
    language = language or (open_study(study).manifest.languages[0] if study and texts is None else None)
    suite = probe_suite(cues, None if texts is None else load_texts(texts), language)
    forget_files_run()
    label, calls = optional_name(target), allowed_calls(max_calls, cache)
    thresholds: Thresholds = checked_thresholds(decision_threshold)
    if study:
        refuse_unused("a study keeps its models' scales", score_scale=score_scale)
        opened = open_study(study)
        predictor, thresholds = open_metered(opened, opened.chosen([model])[0], calls), opened.threshold(thresholds)
    else:
        (predictor,) = open_all([model], Hints.given(score_scale, thresholds, label), calls)
        check_scale_is_used(score_scale, [predictor])
    if isinstance(predictor, FunctionPredictor):
        stop_if_dry(calls, partial(forecast_probe, predictor, suite))
    if study and (label is None or matching(label, opened.labelling.targets)):
        asked = run_probe(predictor, suite, lambda _: opened.targets(no_rows(), thresholds), progress)
        return ProbeResult(asked.only([label] if label else ()))
    targets = partial(own_targets, predictor.name, label=label, thresholds=thresholds)
    if predictor.is_network:  # a wrong label is refused before the wait
        targets(predictor.outputs)
    return ProbeResult(run_probe(predictor, suite, targets, progress))


def _audit(
    subject: Subject,
    rows: LabelledTable | None = None,
    *,
    label_map: Mapping[str, str] | None = None,
    gap: str | None = None,
    aggregation: str | None = None,
    threshold: Any = None,
    scale: object = None,
    budget: float | None = None,
    evidence: Sequence[str] = (),
    effort: Effort = FOR_A_REPORT,
    inquiry: Inquiry | None = None,
    calls: Calls = ANY_CALLS,
    progress: Progress = SILENT,
) -> Audit:
    """With an `inquiry`, that gap gets an account, in place of every clear one."""
    study, kind, reduction = (
        subject.study,
        parse_gap(gap),
        Aggregation.parse(aggregation) if aggregation else DEFAULT_AGGREGATION,
    )
    thresholds = checked_thresholds(threshold)
    if study and (label_map or scale):
        raise FairexplainError("A study's models already answer in its labels, so they take no mapping and no scale.")
    if study and evidence:
        raise FairexplainError("A study keeps its own rulings. Make one with `fairexplain cues --evidence WORD`.")
    if study and not (rows or inquiry) and reduction == DEFAULT_AGGREGATION:
        refuse_unused("stored results ask no model", max_calls=calls.most, cache=calls.cache)
        stop_if_dry(calls, lambda: Forecast(0, 0))
        stored = stored_audit(study, subject.models, kind, thresholds)
        return replace(stored, texts=study_texts(study)).aiming_at(budget=budget)
    refuse_unused("it chooses among a study's stored results, and these are measured now", budget=budget)
    work = partial(
        TableAudit,
        aggregation=reduction,
        effort=effort,
        asks=(lambda cards: [inquiry.among(cards)]) if inquiry else clear_harms,
    )
    if study:
        if rows and rows.logged:
            raise FairexplainError("A column of past answers would do nothing: a study audits its own models.")
        if not any(model.record.is_network for model in study.chosen(subject.models)):
            refuse_unused(_NO_ATTENTION, aggregation=aggregation)
        table = rows.in_terms_of(study.labelling, study.manifest.groups) if rows else own_test_rows(study)
        labelling = study.labelling if table.chosen_positive == study.labelling.first_label else None
        planned = work(
            table=table, labelling=labelling, gap=kind or study.manifest.gap, thresholds=study.threshold(thresholds)
        )
        planned = with_study(study, subject.models, planned, calls)
        stop_if_dry(calls, planned.forecast)
        return audit_study(study, subject.models, planned, progress)
    if not subject.models and not (rows and rows.logged):
        raise FairexplainError("Give a study (--study), models (--model), or a column of scores (--score-column).")
    if not rows:
        raise FairexplainError("Models from outside a study need a table (--data). Without one, use `probe`.")
    hints = Hints.given(scale, thresholds, rows.labelling.first_label)
    models = open_all(subject.models, hints, calls)
    if not any(model.is_network for model in models):
        refuse_unused(_NO_ATTENTION, aggregation=aggregation)
    if not models:
        refuse_unused("past answers ask no model", max_calls=calls.most, cache=calls.cache)
    if not rows.logged:
        check_scale_is_used(scale, models)
    if len(rows.labels) == 1:
        rows = _with_other_labels(rows, models[0].labels if models and not calls.dry_run else ())
    planned = work(
        table=rows,
        models=[model.aligned(rows.labelling, label_map) for model in models],
        logged=logged_models(rows, hints, label_map or {}),
        helper=None if subject.helper is None else open_helper(subject.helper),
        judgements=Judgements(evidence=dict.fromkeys(map(as_term, evidence), True)),
        gap=kind or DEFAULT_GAP,
        thresholds=thresholds,
    )
    stop_if_dry(calls, planned.forecast)
    return planned.run(progress)


def _with_other_labels(rows: LabelledTable, known: Sequence[str]) -> LabelledTable:
    """A table of positives alone still has a TPR gap; the model names the other answers."""
    only = matching(rows.labels[0], known)
    others = [label for label in known if label != only] if only else [f"not {rows.labels[0]}"] * (not known)
    return replace(rows, labels=(*rows.labels, *others), chosen_positive=rows.labelling.first_label)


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
