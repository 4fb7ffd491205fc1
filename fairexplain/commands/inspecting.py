"""Explaining a text, auditing a table, and probing with neither."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from fairexplain import files
from fairexplain.audit.audits import Audit
from fairexplain.audit.calls import ANY_CALLS, Calls, Forecast, stop_if_dry
from fairexplain.audit.comparison import saved_audit
from fairexplain.audit.effort import FOR_A_REPORT, Effort
from fairexplain.audit.explanations import Explanation, explain_text
from fairexplain.audit.gate import Gate
from fairexplain.audit.inquiries import Inquiry, clear_harms
from fairexplain.audit.logged import logged_models
from fairexplain.audit.targets import DEFAULT_GAP, Thresholds, checked_thresholds, no_rows, own_targets, parse_gap
from fairexplain.cues.probes import probe_suite
from fairexplain.cues.suite import Judgements
from fairexplain.cues.terms import as_term
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.lists import load_texts
from fairexplain.data.values import matching
from fairexplain.data.words import check_text
from fairexplain.errors import FairexplainError
from fairexplain.models.explainers import explainer_named
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.models.replies import Hints
from fairexplain.progress import SILENT, Progress
from fairexplain.records import note
from fairexplain.workspace.auditing import TableAudit, audit_study, forecast_probe, own_test_rows, run_probe, with_study
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.explaining import explain_in_study
from fairexplain.workspace.opening import open_all, open_helper, open_metered
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import study_texts


@dataclass(frozen=True)
class Subject:
    """A study and some of its models' names, or models from elsewhere, with or without a helper."""

    study: StoredStudy | None
    models: Sequence[Any] = ()
    helper: Any = None

    @classmethod
    def of(cls, study: str | None, models: Any, helper: Any) -> "Subject":
        is_pair = isinstance(models, tuple) and len(models) == 2 and hasattr(models[1], "tokenize")
        models = list(models) if isinstance(models, list | tuple) and not is_pair else [models]
        if study and helper is not None:
            raise FairexplainError("A study has its own helper. Give a study, or models with a helper.")
        return cls(open_study(study) if study else None, models, helper)


def explain(
    text: str,
    subject: Subject,
    explainer: str | None = None,
    aggregation: str | None = None,
    target: str | None = None,
    scale: object = None,
) -> Explanation:
    check_text(text)
    chosen, reduction = explainer_named(explainer).name if explainer else None, _aggregation(aggregation)
    if subject.study:
        return explain_in_study(subject.study.about(target), subject.models, text, chosen, reduction)
    if not subject.models:
        raise FairexplainError("Give a study (--study), or one or more models (--model).")
    helper = None if subject.helper is None else open_helper(subject.helper)
    models = open_all(subject.models, Hints.given(scale, None, target))
    return explain_text(text, helper, models, chosen, reduction, target)


def audit(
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
    study, kind, reduction = subject.study, parse_gap(gap), _aggregation(aggregation)
    thresholds = checked_thresholds(threshold)
    if study and (label_map or scale):
        raise FairexplainError("A study's models already answer in its labels, so they take no mapping and no scale.")
    if study and evidence:
        raise FairexplainError("A study keeps its own rulings. Make one with `fairexplain cues --evidence WORD`.")
    if study and not (rows or inquiry) and reduction == DEFAULT_AGGREGATION:
        stop_if_dry(calls, lambda: Forecast(0, 0))
        stored = stored_audit(study, subject.models, kind, thresholds)
        return replace(stored, texts=study_texts(study)).aiming_at(budget=budget)
    work = partial(
        TableAudit,
        aggregation=reduction,
        effort=effort,
        asks=(lambda cards: [inquiry.among(cards)]) if inquiry else clear_harms,
        notes=[note("budget_unused")] * (budget is not None),
    )
    if study:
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


def probe(
    model: Any,
    cues: Sequence[Any] = (),
    texts: Any = None,
    *,
    language: str | None = None,
    study: str | None = None,
    target: object = None,
    threshold: Any = None,
    scale: object = None,
    calls: Calls = ANY_CALLS,
    progress: Progress = SILENT,
) -> Audit:
    """Of one target, or else of every label that the model has."""
    language = language or (open_study(study).manifest.languages[0] if study and texts is None else None)
    suite = probe_suite(cues, None if texts is None else load_texts(texts), language)
    label = None if target is None else str(target)
    thresholds: Thresholds = checked_thresholds(threshold)
    if study:
        opened = open_study(study)
        predictor, thresholds = open_metered(opened, opened.chosen([model])[0], calls), opened.threshold(thresholds)
    else:
        (predictor,) = open_all([model], Hints.given(scale, thresholds, label), calls)
    if isinstance(predictor, FunctionPredictor):
        stop_if_dry(calls, partial(forecast_probe, predictor, suite))
    if study and (label is None or matching(label, opened.labelling.targets)):
        asked = run_probe(predictor, suite, lambda _: opened.targets(no_rows(), thresholds), progress)
        return asked.only([label] if label else ())
    targets = partial(own_targets, predictor.name, label=label, thresholds=thresholds)
    if predictor.is_network:  # a wrong label is refused before the wait
        targets(predictor.outputs)
    return run_probe(predictor, suite, targets, progress)


def gate(baseline: Any = None, **limits: Any) -> Gate:
    """`baseline` is an audit's JSON, or the file that holds it."""
    if baseline is not None and not isinstance(baseline, Mapping):
        try:
            baseline = json.loads(Path(baseline).expanduser().read_bytes())
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise FairexplainError(f"The baseline, {baseline}, can't be read as JSON: {files.cause(error)}.") from error
    return Gate(baseline=None if baseline is None else saved_audit(baseline), **limits)


def _with_other_labels(rows: LabelledTable, known: Sequence[str]) -> LabelledTable:
    """A table of positives alone still has a TPR gap; the model names the other answers."""
    only = matching(rows.labels[0], known)
    others = [label for label in known if label != only] if only else [f"not {rows.labels[0]}"] * (not known)
    return replace(rows, labels=(*rows.labels, *others), chosen_positive=rows.labelling.first_label)


def _aggregation(spelling: str | None) -> Aggregation:
    return Aggregation.parse(spelling) if spelling else DEFAULT_AGGREGATION
