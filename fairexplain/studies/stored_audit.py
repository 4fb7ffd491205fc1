"""A study's audit from its stored results, with no model loaded."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import pandas as pd

from fairexplain.errors import FairexplainError
from fairexplain.metrics.audits import Audit, HelperFacts, assemble
from fairexplain.metrics.outcomes import GapKind
from fairexplain.metrics.recommendation import Validation
from fairexplain.metrics.scorecards import Measured
from fairexplain.mitigations.registry import UNMITIGATED, needs_of
from fairexplain.studies.manifest import UNTRAINED
from fairexplain.studies.provenance import provenance
from fairexplain.studies.results import load_measured, load_validation
from fairexplain.studies.study import StoredModel, Study
from fairexplain.studies.suites import judged_suite


def stored_audit(
    study: Study, names: Sequence[str] = (), gap: GapKind | None = None, threshold: float | None = None
) -> Audit:
    """Of the named models, or of all, on the test rows that every model of the study was measured on."""
    notes = list(study.problems)

    def load(name: str, model_id: str, labels: tuple[str, ...]) -> Measured | None:
        try:
            if not (measured := load_measured(study, model_id, name, labels)):
                notes.append(f"{name} has not been measured yet.")
            return measured
        except FairexplainError as error:
            notes.append(f"The results of {name} can't be read: {error}")
            return None

    loaded = (load(model.name, model.record.id, model.record.labels) for model in study.models.values())
    measured = {each.name: with_history(study, each) for each in loaded if each}
    shown, unjudged = [model.name for model in study.chosen(names)], tuple(notes)
    if not measured or (names and not measured.keys() >= set(shown)):
        raise FairexplainError(f"{study.name} has no results to show yet. {' '.join(notes)}".strip())
    shown = [name for name in shown if name in measured]
    if threshold is not None and (earlier := [name for name in shown if measured[name].responses.format1]):
        raise FairexplainError(
            f"The results of {earlier[0]} hold answers but no probabilities, so no other threshold applies to them. "
            f"Run `fairexplain measure --study {study.name}`."
        )
    facts = None
    if study.has_helper:
        helper = load("The helper", study.helper.record.id, study.helper.record.labels)
        untrained = load("The untrained reference", UNTRAINED, ())
        facts = HelperFacts(
            helper.responses.rows.idxmax(axis=1) if helper else None, untrained.overlaps if untrained else None
        )
    truth = study.truth(study.rows[study.rows["split"] == "test"], threshold)
    audit = assemble(truth, gap or study.manifest.gap, judged_suite(study), list(measured.values()), facts)
    return replace(
        audit,
        title=study.title,
        notes=(*notes, *audit.notes, *study.manifest.warnings),
        unjudged=unjudged,
        validation=_validation(study, truth.threshold),
        may_offend=study.manifest.may_offend,
        caveat=study.manifest.caveat,
        provenance=provenance(study, shown, f"{len(audit.truth.rows):,} test rows of {len(study.rows):,}"),
    ).showing(shown if names else ())


def _validation(study: Study, threshold: float | None) -> Validation | None:
    """On the validation rows that all have answered."""
    loaded = {name: load_validation(study, model.record) for name, model in study.models.items()}
    if not (shares := {name: each for name, each in loaded.items() if each is not None}):
        return None
    rows = reduce(pd.Index.intersection, (each.index for each in shares.values()))
    return Validation(
        study.truth(study.rows.loc[rows], threshold), {name: each.loc[rows] for name, each in shares.items()}
    )


def with_history(study: Study, measured: Measured) -> Measured:
    """With what the study knows of how the model was made."""
    model = study.model(measured.name)
    record = model.record
    return replace(
        measured,
        mitigated=record.method not in UNMITIGATED,
        brought=record.method == "brought",
        refitted=bool(record.mended),
        start=study.name_of(record.start_id),
        attention_trained=attention_was_trained(study, model),
        exempt=record.settings.exempt_words if record.settings else (),
        scores_only=record.kind == "scores",
    )


def attention_was_trained(study: Study, model: StoredModel) -> bool:
    """In its own run, or in one that it continues."""
    return any("attention" in needs_of(each.record.method) for each in study.lineage(model))
