"""A stored study as a `Study`: on its own rows, where what is measured is stored, or on a new table."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fairexplain.audit import intervals
from fairexplain.audit.audits import Audit
from fairexplain.audit.blaming import account_size, most_calls
from fairexplain.audit.calls import ANY_CALLS, Calls, Forecast
from fairexplain.audit.inquiries import Asked, Inquiry, clear_harms
from fairexplain.audit.rates import GroupRates
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.stores import Earlier, Part, Store, StudyModel
from fairexplain.audit.study import Study, still_gives
from fairexplain.cues.census import Census
from fairexplain.cues.suite import Suite
from fairexplain.data.labelled import LabelledTable
from fairexplain.errors import FairexplainError
from fairexplain.fixes.harmless import Harmless
from fairexplain.install import require
from fairexplain.models.explainers import read
from fairexplain.models.identity import SAMPLE
from fairexplain.models.predictor import Predictor
from fairexplain.process import is_first_process
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note, note
from fairexplain.workspace.analyses import SweepPoint
from fairexplain.workspace.audits import attention_was_trained, damaged, provenance, with_history
from fairexplain.workspace.examples import save_examples
from fairexplain.workspace.manifest import UNTRAINED
from fairexplain.workspace.opening import open_metered, open_stored, why_not_runnable
from fairexplain.workspace.results import StudyStore, load_judgements, load_suite, save_suite
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts, study_texts


def on_its_rows(stored: StoredStudy, models: Sequence[StoredModel] = (), calls: Calls = ANY_CALLS) -> Study:
    """Its suite is made, and stored, if it has none yet."""
    study = on_split(stored, "test")
    study.models = [_model(stored, model, calls, len(models)) for model in models]
    if not (suite := load_suite(stored)):
        suite = study.find_cues()
        if is_first_process():
            save_suite(stored, suite)
    if suite.label_words is None:  # it is from before they were kept
        census = Census(study.rows, study.attributes, study.language, study.labelling)
        suite = suite.changed(label_words=census.label_words)
    study.judgements = load_judgements(stored)
    study.suite = suite.judged(study.judgements)
    return study


def on_a_table(
    stored: StoredStudy, names: Sequence[str], table: LabelledTable | None, calls: Calls = ANY_CALLS
) -> Study:
    """Its models, cues and judgements, on a table or else on its own test rows. Nothing is stored."""
    if not (chosen := stored.chosen(names)):
        raise FairexplainError(f"{stored.name} has no models yet.")
    table = table.in_terms_of(stored.labelling, stored.manifest.groups) if table else _test_table(stored)
    study = Study.of_table(table, gap=stored.manifest.gap, thresholds=stored.manifest.decision_threshold)
    if table.chosen_positive == stored.labelling.first_label:
        study.labelling = stored.labelling
    if has_its_groups := set(table.groups) <= set(stored.manifest.groups):
        study.known, study.judgements = load_suite(stored), load_judgements(stored)

    def elsewhere(model: StoredModel) -> StudyModel:
        own = _model(stored, model, calls, len(chosen))
        if has_its_groups and (calls.cache or not own.may_have_changed) and (results := own.store.load()):
            own.earlier = Earlier(study_texts(stored) if own.may_have_changed else None, results.responses)
        if not table.rows["hash"].isin(stored.rows["hash"]).any():
            own.described = lambda measured: replace(with_history(stored, measured), fitted=False)
        return replace(own, store=Store())

    study.models = list(map(elsewhere, chosen))
    if stored.has_helper:
        study.helper, study.untrained = (replace(each, store=Store()) for each in _references(stored))
    trained_on = stored.rows.loc[stored.rows["split"] == "train", "hash"]
    if leaked := int(table.rows["hash"].isin(trained_on).sum()):
        study.notes.append(note("trained_on", rows=leaked, of=len(table.rows)))
    return study


def audit_with_history(study: Study, stored: StoredStudy, names: Sequence[str]) -> Audit:
    """The audit of a study that is `on_a_table`, with what the stored one knows of its models."""
    audit, problems, measured = study.audit(), damaged(stored), [model.name for model in study.models]
    return replace(
        audit,
        title=stored.title,
        shown=measured if names else (),
        original_name=stored.original,
        may_offend=stored.manifest.may_offend or audit.may_offend,
        caveat=stored.manifest.caveat,
        notes=(*problems, *audit.notes),
        unjudged=() if names else tuple(problems),
        provenance=provenance(stored, measured, audit.provenance["Data"]) | {"Aggregation": str(study.aggregation)},
    )


def suite_in_focus(stored: StoredStudy) -> Suite:
    return on_its_rows(stored).find_cues().about(stored.target().sides_of_labels)


def measure_models(
    stored: StoredStudy, models: Sequence[StoredModel], progress: Progress = SILENT, calls: Calls = ANY_CALLS
) -> None:
    """Every part, and one model at a time, so that a job that is stopped keeps those that it finished."""
    study, runnable = on_its_rows(stored), [model for model in models if not why_not_runnable(model)]
    runnable.sort(key=lambda model: bool(model.around))  # one that is refused, its model having changed, stops no other
    validation = study.rows.index[study.rows["split"] == "validation"]  # which choose the model to ship
    for place, model in enumerate(runnable):
        own = _model(stored, model, calls if _may_have_changed(model) else ANY_CALLS)
        step, store = progress.nth(place, len(runnable), f"Measuring {model.name}"), StudyStore.of(stored, model)
        study.measure(Part.ALL, step.part(0, 0.9), gaps=_listed_by_why, models=[own])
        if stored.manifest.recipe.helper and not store.load_validation():
            store.save_validation(study.answers(own, validation, step.part(0.9, 1)).rows)
        if model.record.is_network and stored.manifest.recipe.helper:
            _try_on_harmless_sentences(stored, model)
    if logged := [_model(stored, model, ANY_CALLS) for model in models if model.record.kind == "scores"]:
        study.measure(Part.ACCOUNTS, gaps=_listed_by_why, models=logged)


def measure_all(stored: StoredStudy, progress: Progress = SILENT) -> None:
    measure_models(stored, list(stored.models.values()), progress)
    readers = [stored.helper, *stored.networks] if stored.has_helper else stored.networks
    for model in readers if stored.manifest.examples and not stored.bundled else []:
        explainers = ["attention", "occlusion"] if attention_was_trained(stored, model) else ["attention"]
        for explainer in explainers if stored.has_helper else ["occlusion"]:
            readings = read(open_stored(stored, model), stored.manifest.examples, explainer)
            save_examples(stored, model, explainer, readings)


def measure_again_if_changed(stored: StoredStudy, model: StoredModel, progress: Progress = SILENT) -> None:
    """Before new answers of a model, or of a fix around it, are set beside its stored ones."""
    if _may_have_changed(model):
        measure_models(stored, [model], progress)


def changed_models(stored: StoredStudy, names: Sequence[str]) -> tuple[Note, ...]:
    """Those that no longer give their stored answers. Where a model can't be run, those answers are all there is."""
    found = []
    for model in filter(_may_have_changed, stored.chosen(names)):
        with suppress(FairexplainError):
            texts, results = study_texts(stored), StudyStore.of(stored, model).load()
            if texts is not None and results and not still_gives(open_stored(stored, model), texts, results.responses):
                found.append(note("changed", model=model.name, study=stored.name))
    return tuple(found)


def store_account(
    stored: StoredStudy, model: StoredModel, inquiry: Inquiry, calls: Calls = ANY_CALLS, progress: Progress = SILENT
) -> None:
    if model.record.kind != "scores" and (reason := why_not_runnable(model)):
        raise FairexplainError(reason)
    study = on_its_rows(stored, [model], calls)
    (own,) = study.models
    study.drop_if_stale(own)
    if not own.store.load():
        if calls.most:  # results that a cap had thinned would stay so
            raise FairexplainError(
                f"The stored results of {model.name} are out of date, and measuring it afresh takes no cap on calls. "
                f"Run `fairexplain measure --study {stored.name}`."
            )
        measure_models(stored, [*filter(None, [model.around]), model], progress.part(0, 0.7), calls)
        progress = progress.part(0.7, 1)
    study.measure(Part.ACCOUNTS, progress, gaps=inquiry.gaps)


def forecast_account(model: StoredModel, texts: Iterable[str], inquiry: Inquiry, calls: Calls) -> Forecast:
    """Of `store_account`, if the model still gives its stored answers. `texts` are those that may be wrong."""
    if model.record.kind == "scores":
        return Forecast(0, 0)
    checked = SAMPLE if _may_have_changed(model) else 0
    most = checked + most_calls(texts, inquiry.most_gaps * account_size(is_network=model.record.is_network))
    return Forecast(min(checked, calls.most or most), min(most, calls.most or most))


def sweep_point(study: Study, stored: StoredStudy, model: StoredModel, ibm_lambda: float) -> SweepPoint:
    assert study.scanner
    target, opened = stored.target(study.tested), open_stored(stored, model)
    ((shares, overlaps),) = study.scanner.scan([opened])
    predictions = Responses(opened.outputs, shares).about(target).rows["label"].to_numpy()
    return SweepPoint(
        ibm_lambda=ibm_lambda,
        accuracy=target.accuracy(predictions).bounds,
        gap=GroupRates(target, predictions).gap(stored.manifest.gap).bounds,
        ausc=intervals.mean(overlaps.ausc()).bounds,
        collapsed=target.collapsed(predictions),
    )


def on_split(stored: StoredStudy, split: str) -> Study:
    rows, manifest = rows_with_texts(stored), stored.manifest
    helper, untrained = _references(stored) if stored.has_helper else (None, None)
    return Study(
        rows=rows,
        tested_rows=rows.index[rows["split"] == split],
        attributes=manifest.all_attributes,
        labelling=stored.labelling,
        language=stored.language,
        thresholds=manifest.decision_threshold,
        gap=manifest.gap,
        helper=helper,
        untrained=untrained,
    )


def _model(stored: StoredStudy, model: StoredModel, calls: Calls, among: int = 1) -> StudyModel:
    return StudyModel(
        name=model.name,
        open=None if model.record.kind == "scores" else partial(open_metered, stored, model, calls, among),
        is_network=model.record.is_network,
        store=StudyStore.of(stored, model),
        may_have_changed=_may_have_changed(model),
        described=partial(with_history, stored),
    )


def _try_on_harmless_sentences(stored: StoredStudy, model: StoredModel) -> None:
    """Beforehand, so that a recommendation runs no model."""
    store, texts = StudyStore.of(stored, model), Harmless.about(stored.manifest.groups, stored.language).texts
    if texts and store.load_sentences(texts) is None:
        store.save_sentences(texts, open_stored(stored, model).in_bulk(texts))


def _may_have_changed(model: StoredModel) -> bool:
    """A study holds a network's weights, but not what is behind a function or an endpoint."""
    return not (model.around or model).record.is_network and model.record.kind != "scores"


def _references(stored: StoredStudy) -> tuple[StudyModel, StudyModel]:
    def open_untrained() -> Predictor:
        require("Running the backbone")
        from fairexplain.workspace import networks

        return networks.open_untrained(stored)

    helper = stored.helper
    return (
        StudyModel(name=helper.name, open=partial(open_stored, stored, helper), store=StudyStore.of(stored, helper)),
        StudyModel(name=UNTRAINED, open=open_untrained, store=StudyStore.of_untrained(stored)),
    )


def _test_table(stored: StoredStudy) -> LabelledTable:
    labelling = stored.labelling
    return LabelledTable(
        rows_with_texts(stored, "test"),
        {},
        labelling.labels,
        labelling.first_label,
        stored.manifest.all_attributes,
        independent=labelling.independent,
        language=stored.language,
    )


def _listed_by_why(cards: Sequence[Scorecard]) -> list[Asked]:
    """Every clear gap or, where there is none, the one that Why opens on. It may be read where no model can run."""
    with suppress(FairexplainError):
        return clear_harms(cards) or [Inquiry().among(cards)]
    return []
