"""Explaining a text, auditing a table, and probing with neither."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairexplain.cues.probing.family import families_named
from fairexplain.cues.suite import Judgements
from fairexplain.cues.terms import as_term
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.lists import load_texts
from fairexplain.data.values import matching
from fairexplain.data.words import check_text
from fairexplain.errors import FairexplainError
from fairexplain.explain.explaining import explain_text
from fairexplain.explain.registry import explainer_named
from fairexplain.measuring.auditing import TableAudit, audit_study, own_test_rows
from fairexplain.measuring.effort import FOR_A_REPORT, FOR_A_SUMMARY
from fairexplain.measuring.explaining import explain_in_study
from fairexplain.measuring.opening import open_all, open_given, open_helper, open_stored
from fairexplain.measuring.probing import run_probe
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.explanations import Explanation
from fairexplain.metrics.gate import Gate, baseline_accuracies
from fairexplain.metrics.outcomes import DEFAULT_GAP, check_threshold, parse_gap
from fairexplain.metrics.probes import Probe
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.progress import SILENT, Progress
from fairexplain.studies import files
from fairexplain.studies.stored_audit import stored_audit
from fairexplain.studies.study import Study
from fairexplain.studies.texts import study_texts
from fairexplain.studies.workspace import open_study


@dataclass(frozen=True)
class Subject:
    """A study and some of its models' names, or models from elsewhere, with or without a helper."""

    study: Study | None
    models: Sequence[Any] = ()
    helper: Any = None

    @classmethod
    def of(cls, study: str | None, models: Any, helper: Any) -> "Subject":
        is_pair = isinstance(models, tuple) and len(models) == 2 and hasattr(models[1], "tokenize")
        models = list(models) if isinstance(models, list | tuple) and not is_pair else [models]
        if study and helper is not None:
            raise FairexplainError("A study has its own helper. Give a study, or models with a helper.")
        return cls(open_study(study) if study else None, models, helper)


def explain(text: str, subject: Subject, explainer: str | None = None, aggregation: str | None = None) -> Explanation:
    check_text(text)
    chosen, reduction = explainer_named(explainer).name if explainer else None, _aggregation(aggregation)
    if subject.study:
        return explain_in_study(subject.study, subject.models, text, chosen, reduction)
    if not subject.models:
        raise FairexplainError("Give a study (--study), or one or more models (--model).")
    helper = None if subject.helper is None else open_helper(subject.helper)
    return explain_text(text, helper, open_all(subject.models), chosen, reduction)


def audit(
    subject: Subject,
    rows: LabelledTable | None = None,
    *,
    label_map: Mapping[str, str] | None = None,
    gap: str | None = None,
    aggregation: str | None = None,
    threshold: float | None = None,
    budget: float | None = None,
    evidence: Sequence[str] = (),
    summary: bool = False,
    progress: Progress = SILENT,
) -> Audit:
    """With `summary`, only what the terminal's tables show is measured."""
    study, kind, reduction = subject.study, parse_gap(gap), _aggregation(aggregation)
    effort = FOR_A_SUMMARY if summary else FOR_A_REPORT
    check_threshold(threshold)
    if study and label_map:
        raise FairexplainError("A study's models already answer in its labels, so they take no mapping.")
    if study and evidence:
        raise FairexplainError("A study keeps its own rulings. Make one with `fairexplain cues --evidence WORD`.")
    if study and not rows and reduction == DEFAULT_AGGREGATION:
        return replace(stored_audit(study, subject.models, kind, threshold), texts=study_texts(study)).aiming_at(
            budget=budget
        )
    notes = ["The budget is unused: only a study's stored results have a recommendation."] * (budget is not None)
    if study:
        facts = study.manifest
        work = TableAudit(
            table=rows.in_terms_of(facts.labels, facts.positive, facts.groups) if rows else own_test_rows(study),
            gap=kind or facts.gap,
            threshold=study.threshold(threshold),
            aggregation=reduction,
            effort=effort,
            notes=notes,
        )
        return audit_study(study, subject.models, work, progress)
    if not subject.models and not (rows and rows.score_name):
        raise FairexplainError("Give a study (--study), models (--model), or a column of scores (--score-column).")
    if not rows:
        raise FairexplainError("Models from outside a study need a table (--data). Without one, use `probe`.")
    models = open_all(subject.models, rows.positive)
    if len(rows.labels) == 1:
        rows = _with_other_labels(rows, models[0].labels if models else ())
    return TableAudit(
        table=rows,
        models=[model.aligned(rows.labels, label_map) for model in models],
        helper=None if subject.helper is None else open_helper(subject.helper),
        judgements=Judgements(evidence=dict.fromkeys(map(as_term, evidence), True)),
        gap=kind or DEFAULT_GAP,
        threshold=threshold,
        aggregation=reduction,
        effort=effort,
        notes=notes,
    ).run(progress)


def probe(
    model: Any,
    cues: Sequence[Any] = (),
    texts: Any = None,
    *,
    study: str | None = None,
    positive: object = None,
    threshold: float | None = None,
    progress: Progress = SILENT,
) -> Probe:
    check_threshold(threshold)
    families, carriers = families_named(cues), None if texts is None else load_texts(texts)
    label = None if positive is None else str(positive)
    if study:
        opened = open_study(study)
        threshold = opened.threshold(threshold)
        predictor, label = open_stored(opened, opened.chosen([model])[0]), label or opened.manifest.positive
    else:
        predictor = open_given(model, label)
    return run_probe(predictor, families, carriers, label, threshold, progress)


def gate(baseline: Any = None, **limits: Any) -> Gate:
    """`baseline` is an audit's JSON, or the file that holds it."""
    if baseline is not None and not isinstance(baseline, Mapping):
        try:
            baseline = json.loads(Path(baseline).expanduser().read_bytes())
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise FairexplainError(f"The baseline, {baseline}, can't be read as JSON: {files.cause(error)}.") from error
    return Gate(baseline=None if baseline is None else baseline_accuracies(baseline), **limits)


def _with_other_labels(rows: LabelledTable, known: Sequence[str]) -> LabelledTable:
    """A table of positives alone still has a TPR gap; the model names the other answers."""
    only = matching(rows.labels[0], known)
    others = [label for label in known if label != only] if only else [f"not {rows.labels[0]}"] * (not known)
    return replace(rows, labels=(*rows.labels, *others))


def _aggregation(spelling: str | None) -> Aggregation:
    return Aggregation.parse(spelling) if spelling else DEFAULT_AGGREGATION
