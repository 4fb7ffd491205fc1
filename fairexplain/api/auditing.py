"""Auditing a table, asking why a gap is there, and probing with no table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Unpack

import pandas as pd

from fairexplain.api import options
from fairexplain.api.options import Option, check_threshold_is_used, label_names, listed, optional_name, refuse_unused
from fairexplain.api.results import AuditResult, ProbeResult, WhyResult
from fairexplain.api.subjects import Subject, allowed_calls, check_scale_is_used
from fairexplain.api.tables import LogOptions, TableOptions, has_scores, open_log, open_table, open_training
from fairexplain.audit.audits import Audit
from fairexplain.audit.bare_labels import check_scores, check_scores_early, flag_for_scores
from fairexplain.audit.calls import ANY_CALLS, Calls, Forecast, stop_if_dry
from fairexplain.audit.inquiries import Asked, Inquiry
from fairexplain.audit.labels import TrainingRows, suspect_rows
from fairexplain.audit.logged import logged_models
from fairexplain.audit.mapping import check_map, check_map_early
from fairexplain.audit.rates import parse_error
from fairexplain.audit.stores import Part, StudyModel
from fairexplain.audit.study import Study
from fairexplain.audit.targets import (
    GAP_KINDS,
    GapKind,
    Target,
    Thresholds,
    checked_thresholds,
    no_rows,
    own_targets,
    parse_gap,
    targets_of,
)
from fairexplain.audit.timelines import Period, parse_period, period_starts
from fairexplain.audit.why import Why
from fairexplain.cues.probes import probe_suite
from fairexplain.cues.suite import Judgements
from fairexplain.cues.terms import as_term, unknown_in
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.labelling import Labelling, has_labels
from fairexplain.data.lists import load_texts
from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError
from fairexplain.models.code import forget_files_run
from fairexplain.models.predictor import Predictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.models.replies import Hints
from fairexplain.models.responders import BATCH_TEXTS
from fairexplain.progress import SILENT, Progress
from fairexplain.records import note
from fairexplain.report.notes import paragraph
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study, writing
from fairexplain.workspace.measuring import (
    audit_with_history,
    changed_models,
    forecast_account,
    on_a_table,
    store_account,
)
from fairexplain.workspace.opening import open_all, open_helper, open_metered, why_not_runnable
from fairexplain.workspace.results import load_judgements
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import study_texts
from fairexplain.workspace.versions import given_version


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
    period: Annotated[str | None, Option("Of the rates over time: day, week or month. Else the span chooses.")] = None,
    max_calls: options.MaxCalls = None,
    cache: options.Cache = None,
    parts: Part = Part.ALL,
    progress: Progress = SILENT,
    **table: Unpack[LogOptions],
) -> AuditResult:
    """A study's stored results or, with `data`, every row of that table measured now.

    `data` is a file or a table in memory. The options for reading it are `text_column`, `label_column` or
    `label_columns`, `group_column` (one or a list), `member_columns`, `mentions`, `group_relation`, `bins`,
    `score_column` or `score_columns`, `prediction_column`, `weight_column`, `time_column`, `date_order`, `language` or
    `language_column`, `positive`, `threshold` and `encoding`. With no labels, it gives how often each group is flagged.
    Every target is audited, unless `target` names one. Of the costly `parts`, only those that are named are measured.
    """
    check_threshold_is_used(decision_threshold, target)
    subject, length = Subject.of(study, models, helper), parse_period(period)
    reading = 0 if data is None else 0.05 if subject.models or study else 0.5
    rows = open_log(data, progress.part(0, reading, "Reading the table"), **table)
    _check_log(rows.rows if rows else subject.study.rows if subject.study else no_rows(), length, parse_gap(gap))
    found = _audit(
        subject,
        rows,
        label_map=label_names(label_map),
        gap=gap,
        aggregation=aggregation,
        threshold=decision_threshold,
        scale=score_scale,
        budget=budget,
        evidence=listed(evidence),
        parts=parts,
        calls=allowed_calls(max_calls, cache),
        progress=progress.part(reading, 1 - reading / 2),
    )
    if isinstance(data, str | Path):
        found = replace(found, description=f"The table {Path(data).name}.")
    found = replace(found.only([str(each) for each in listed(target)]), period=length)
    if rows:
        _rate_groups(found, progress.part(1 - reading / 2, 1, "Rating the groups"))
    return AuditResult(found)


def _check_log(rows: pd.DataFrame, period: Period | None, gap: GapKind | None) -> None:
    """Before any model is asked."""
    if "time" in rows:
        period_starts(rows["time"], period)
    else:
        refuse_unused("these rows have no dates. Name their column with --time-column", period=period)
    if not has_labels(rows) and gap != "risk_difference":
        refuse_unused("a gap in errors needs labels, and the table has none", gap=gap)


def _rate_groups(found: Audit, progress: Progress) -> None:
    """Each is kept. In a large log they take long enough to need the progress bar."""
    cards = [card for each in found.by_target for card in each.models]
    for place, card in enumerate(cards):
        step = progress.nth(place, len(cards))
        for at, group in enumerate(card.target.sides):
            step(at / len(card.target.sides))
            for kind in GAP_KINDS:
                card.rates.rate(kind, group)
    progress(1)


def why(
    model: options.Model = None,
    data: options.Data = None,
    *,
    study: options.OptionalStudy = None,
    target: options.Target = None,
    group: Annotated[object, Option("Whose gap; else the worst-off group's.", str)] = None,
    error: options.Error = None,
    training: Annotated[Any, Option("The table that the model was trained on.", Path, is_input=True)] = None,
    label_map: options.LabelMap = None,
    decision_threshold: options.DecisionThreshold = None,
    score_scale: options.ScoreScale = None,
    max_calls: options.MaxCalls = None,
    cache: options.Cache = None,
    progress: Progress = SILENT,
    **table: Unpack[TableOptions],
) -> WhyResult:
    """Split the gap in a group's `"false-alarms"` or `"misses"` among its causes, and list the wrong texts.

    Whatever is not given is taken to be the worst, or else the error whose gap has an answer. With a study, `model` is
    the name of one of its models. `training` is read as `data` is, but needs no groups.

    >>> why(study="demo", error="false-alarms").to_dict()["group"]
    'older'
    """
    check_threshold_is_used(decision_threshold, target)
    subject, calls = Subject.of(study, model), allowed_calls(max_calls, cache)
    rows = None if data is None and training is not None else open_table(data, **table)
    opened, inquiry = subject.study, Inquiry(optional_name(target), parse_error(error), optional_name(group))
    if len(subject.models) > 1 or (subject.models and rows and rows.logged):
        raise FairexplainError("An account is of one model. Give one.")
    if opened:
        subject = replace(subject, models=[opened.chosen(subject.models or [opened.original or "vanilla"])[0].name])
    measure = partial(
        _audit, subject, label_map=label_names(label_map), threshold=decision_threshold, scale=score_scale
    )
    taught = None if training is None else open_training(training, **table)
    if not opened or rows or decision_threshold is not None:
        if taught and rows:
            taught = _in_terms_of(taught, rows.labelling, rows.groups)  # which may refuse it, so before any call
        found = measure(rows, parts=Part.ACCOUNTS, inquiry=inquiry, calls=calls, progress=progress)
        if len(found.models) > 1:
            raise FairexplainError("An account is of one model. Give one.")
        card, harm = asked_of(found, found.models[0].name, inquiry)
        asked = Why(found.about(card.target.name), card, harm, suspects(card.target, found.texts))
    else:
        asked = _stored_account(opened, measure, subject.models[0], inquiry, calls, progress)
    if opened and not taught:
        return WhyResult(replace(asked, training=study_training(opened.about(asked.model.target.name))))
    if opened and taught and not rows:
        taught = _in_terms_of(taught, opened.labelling, opened.manifest.groups)
    return WhyResult(replace(asked, training=_training_rows(taught, asked.model.target) if taught else None))


def _stored_account(
    study: StoredStudy, read: Callable[[], Audit], model: str, inquiry: Inquiry, calls: Calls, progress: Progress
) -> Why:
    """It is made first, if the study lacks it, or has one that a cap had thinned."""
    if study.model(model).record.kind == "scores":
        refuse_unused("past answers ask no model", max_calls=calls.most, cache=calls.cache)
    found = read()
    stored = stored_why(study, found, model, inquiry)
    gaps = inquiry.gaps([each.model(model) for each in found.by_target])
    kept = [card.account(harm) for card, harm in gaps]
    is_whole = all(each and not (each.blames.was_capped and calls.most is None) for each in kept)
    is_needed = can_account(study, stored) and not is_whole
    texts = stored.errors["text"].dropna() if inquiry.error or found.texts is None else found.texts
    forecast = partial(forecast_account, study.model(model), texts, inquiry, calls)
    stop_if_dry(calls, lambda: forecast() if is_needed else Forecast(0, 0))
    if is_needed:
        with writing():
            store_account(study, study.model(model), inquiry, calls, progress)
        stored = stored_why(study, read(), model, inquiry)
    return replace(stored, suspects=study_suspects(study.about(stored.model.target.name)))


def _in_terms_of(training: LabelledTable, labelling: Labelling, groups: Sequence[str]) -> LabelledTable:
    try:
        return training.in_terms_of(labelling, groups)
    except FairexplainError:
        raise FairexplainError(
            f"The training table's labels are {', '.join(training.labels)}, and the audited rows' are "
            f"{', '.join(labelling.labels)}. Spell them alike."
        ) from None


def _training_rows(table: LabelledTable, like: Target) -> TrainingRows:
    """Heads that are judged against one label all have that label's rows."""
    targets = targets_of(table.rows, table.labelling, table.attributes)
    target = min(targets, key=lambda each: (each.name != like.name, each.label != like.label))
    return TrainingRows(replace(target, label=like.label), table.rows["text"])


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
    check_threshold_is_used(decision_threshold, target)
    language = language or (open_study(study).manifest.languages[0] if study and texts is None else None)
    suite = probe_suite(cues, None if texts is None else load_texts(texts), language)
    forget_files_run()
    label, calls = optional_name(target), allowed_calls(max_calls, cache)
    given: Thresholds = checked_thresholds(decision_threshold)
    if study:
        refuse_unused("a study keeps its models' scales", score_scale=score_scale)
        opened = open_study(study)
        predictor, thresholds = open_metered(opened, opened.chosen([model])[0], calls), opened.threshold(given)
    else:
        (predictor,), thresholds = open_all([model], Hints.given(score_scale, given, label), calls), given
        check_scale_is_used(score_scale, [predictor])
    has_stored_targets = study and (label is None or matching(label, opened.labelling.targets))
    own = partial(own_targets, predictor.name, label=label, thresholds=thresholds)
    if predictor.is_network and not has_stored_targets:  # a wrong label is refused before the wait
        own(predictor.outputs)
    probed, notes = StudyModel.of(predictor), [each for each in suite.language.notes if each.kind != "no_lists"]
    without_rows = Study(models=[probed], suite=suite, notes=notes)
    stop_if_dry(calls, partial(without_rows.forecast, Part.CUE_TESTS))
    check_scores_early(flag := flag_for_scores(given, score_scale), [predictor], ())
    without_rows.measure(Part.CUE_TESTS, progress.part(0, 1, "Trying the cues"))
    check_scores(flag, [predictor.outputs], [predictor])
    if has_stored_targets:
        return ProbeResult(without_rows.audit(opened.targets(no_rows(), thresholds)).only([label] if label else ()))
    return ProbeResult(without_rows.audit(own(probed.results.responses.outputs)))  # a function names them by answering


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
    parts: Part = Part.ALL,
    inquiry: Inquiry | None = None,
    calls: Calls = ANY_CALLS,
    progress: Progress = SILENT,
) -> Audit:
    stored, kind, thresholds = subject.study, parse_gap(gap), checked_thresholds(threshold)
    reduction = Aggregation.parse(aggregation) if aggregation else DEFAULT_AGGREGATION
    flag = flag_for_scores(thresholds, scale)
    if stored and (label_map or scale):
        raise FairexplainError("A study's models already answer in its labels, so they take no mapping and no scale.")
    if stored and evidence:
        raise FairexplainError("A study keeps its own rulings. Make one with `fairexplain cues --evidence WORD`.")
    if stored and rows and rows.logged:
        raise FairexplainError("A column of past answers would do nothing: a study audits its own models.")
    if stored and not (rows or inquiry) and reduction == DEFAULT_AGGREGATION:
        refuse_unused("stored results ask no model", max_calls=calls.most, cache=calls.cache)
        stop_if_dry(calls, lambda: Forecast(0, 0))
        found = stored_audit(stored, subject.models, kind, thresholds)
        check_scores(flag, (model.answers.outputs for model in found.models))
        if budget is not None and not any(each.within(budget).recommendation for each in found.by_target):
            refuse_unused("there is no other model or fix to choose", budget=budget)
        changed = cache(partial(changed_models, stored, subject.models))
        return replace(found, texts=study_texts(stored), changed_models=changed).within(budget)
    refuse_unused("it chooses among a study's stored results, and these are measured now", budget=budget)

    if stored:
        study = on_a_table(stored, subject.models, rows, calls)
    else:
        study = _in_memory(subject, rows, label_map, thresholds, scale, evidence, calls)
    if not any(model.is_network for model in study.models):
        refuse_unused("no model here has attention to read", aggregation=aggregation)
    study.gap, study.aggregation = kind or study.gap, reduction
    if thresholds is not None:
        study.thresholds = thresholds
    if parts == Part.ACCOUNTS:  # which set no model against the helper
        study.helper = study.untrained = None
    if rows and not rows.has_labels:  # without them a cue can't be told from fair evidence
        refuse_unused("cues are tested only where there are labels", evidence=evidence)
        study.gap, study.known, parts = "risk_difference", None, parts & Part.SLOW_EXPLAINERS
    terms = list(map(as_term, evidence))
    if rows and (unknown := unknown_in(rows.rows["text"], terms)):
        raise FairexplainError(f"--evidence would do nothing. {paragraph(unknown)}")
    stop_if_dry(calls, partial(study.forecast, parts, gaps=inquiry.most_gaps if inquiry else None))
    asked = [model.predictor for model in study.models if model.open] if label_map or flag else []
    if label_map and rows:
        check_map_early(label_map, asked, rows)
    if len(asked) == len(study.models):
        check_scores_early(flag, asked, study.tested["text"].head(1).tolist())
    study.measure(parts, progress, gaps=inquiry.gaps if inquiry else None)
    if label_map and rows:
        check_map(label_map, asked, rows)
    check_scores(flag, (model.results.responses.outputs for model in study.models), asked)
    if idle := [term for term in terms if not study.find_cues().has_cue_with(term)]:
        study.notes.append(note("evidence_unused", terms=idle))
    return audit_with_history(study, stored, subject.models) if stored else study.audit()


def _in_memory(
    subject: Subject,
    rows: LabelledTable | None,
    label_map: Mapping[str, str] | None,
    thresholds: Thresholds,
    scale: object,
    evidence: Sequence[str],
    calls: Calls,
) -> Study:
    if not subject.models and not (rows and rows.logged):
        raise FairexplainError("Give a study (--study), models (--model), or a column of scores (--score-column).")
    if not rows:
        raise FairexplainError("Models from outside a study need a table (--data). Without one, use `probe`.")
    hints = Hints.given(scale, thresholds, rows.labelling.first_label)
    models = open_all(subject.models, hints, calls)
    if not models:
        refuse_unused("past answers ask no model", max_calls=calls.most, cache=calls.cache)
    if not has_scores(rows):
        check_scale_is_used(scale, models)
    if not rows.has_labels and models and not rows.logged and not calls.dry_run:
        rows = _with_labels_of(models[0], rows)
    if len(rows.labels) == 1:
        rows = _with_other_labels(rows, models[0].labels if models and not calls.dry_run else ())
    return Study.of_table(
        rows,
        models=[
            *(
                StudyModel.of(model.aligned(rows.labelling, label_map), given_version(given, model))
                for given, model in zip(subject.models, models, strict=True)
            ),
            *map(StudyModel.of_past_answers, logged_models(rows, hints, label_map or {})),
        ],
        helper=None if subject.helper is None else StudyModel.of(open_helper(subject.helper)),
        judgements=Judgements(evidence=dict.fromkeys(map(as_term, evidence), True)),
    )


def _with_labels_of(model: Predictor, rows: LabelledTable) -> LabelledTable:
    if not model.is_network:  # a function names its labels by answering
        model.probabilities(rows.rows["text"].head(min(BATCH_TEXTS, model.calls_left or BATCH_TEXTS)).tolist())
    return rows.answered_in(model.labels, independent=model.outputs.rules.independent)


def _with_other_labels(rows: LabelledTable, known: Sequence[str]) -> LabelledTable:
    """A table of positives alone still has a TPR gap; the model names the other answers."""
    only = matching(rows.labels[0], known)
    others = [label for label in known if label != only] if only else ([] if known else [f"not {rows.labels[0]}"])
    return replace(rows, labels=(*rows.labels, *others), chosen_positive=rows.labelling.first_label)


def asked_of(found: Audit, model: str, inquiry: Inquiry) -> Asked:
    return inquiry.opening([each.model(model) for each in found.by_target])


def stored_why(study: StoredStudy, found: Audit, model: str, inquiry: Inquiry) -> Why:
    card, harm = asked_of(found, model, inquiry)
    marked = load_judgements(study).wrong_labels.get(card.target.name, ())
    return Why(found.about(card.target.name), card, harm, marked=marked)


def can_account(study: StoredStudy, asked: Why) -> bool:
    can_run = asked.model.measured.scores_only or not why_not_runnable(study.model(asked.model.name))
    return asked.audit.texts is not None and can_run


def account_for(study: StoredStudy, asked: Why, progress: Progress = SILENT) -> None:
    inquiry = Inquiry(asked.model.target.name, asked.harm.error, asked.harm.group)
    with writing():
        store_account(study, study.model(asked.model.name), inquiry, progress=progress)


def study_training(study: StoredStudy) -> TrainingRows | None:
    """None if it has no training rows, or their texts are not at hand."""
    if (texts := study_texts(study)) is None or not len(rows := study.rows[study.rows["split"] == "train"]):
        return None
    return TrainingRows(study.target(rows).on(texts.index), texts)


def study_suspects(study: StoredStudy) -> frozenset[int] | None:
    """The independent model learns from all of the study's rows."""
    return suspects(study.target(study.rows), study_texts(study))


def suspects(target: Target, texts: pd.Series | None) -> frozenset[int] | None:
    if texts is None:
        return None
    rows = target.on(texts.index).rows
    return suspect_rows(texts, rows["label"] == target.label)
