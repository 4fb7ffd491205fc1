"""Auditing models on a table, by running them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fairexplain.data.identity import IdentityTerms
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.splits import text_hash
from fairexplain.errors import FairexplainError
from fairexplain.measuring.examiner import PROBED_ROWS, Examiner
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.outcomes import GapKind, Truth
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.models.classifier import Classifier
from fairexplain.models.stored import open_model, open_untrained
from fairexplain.progress import SILENT, Progress
from fairexplain.studies.stored_audit import provenance, scorecards
from fairexplain.studies.study import Study
from fairexplain.studies.texts import rows_with_texts


def audit_models(
    table: LabelledTable,
    helper: Classifier,
    models: Sequence[Classifier],
    gap: GapKind,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    progress: Progress = SILENT,
    *,
    untrained: Classifier | None = None,
    group_order: Sequence[str] = (),
) -> Audit:
    """`models` already answer in the table's labels."""
    rows, present = table.rows, table.groups
    groups = [group for group in dict.fromkeys([*group_order, *present]) if group in present]
    truth = Truth(rows, table.labels, table.positive, groups)
    notes = [table.skipped_note] if table.skipped_note else []
    if len(rows) > PROBED_ROWS:
        notes.append(f"Proxy words and flips come from a sample of {PROBED_ROWS:,} rows; all else, from every row.")
    with suppress(FairexplainError):
        helper = helper.aligned(groups)

    examiner = Examiner(helper, rows, aggregation)
    references = [helper, *filter(None, [untrained])]
    measured = examiner.examine(models, progress.part(0, 1, "Measuring"), references)
    guesses = np.array(helper.labels)[measured[len(models)].predictions] if set(groups) <= set(helper.labels) else None
    if guesses is None:
        notes.append("The helper's answers are not named like the table's groups, so its accuracy is unknown.")
    terms = IdentityTerms(groups).terms
    return Audit(
        "Audit",
        truth,
        gap,
        [
            Scorecard(each.name, own, truth, gap, identity_terms=terms)
            for each, own in zip(models, measured, strict=False)
        ],
        helper_guesses=guesses,
        untrained=measured[-1] if untrained else None,
        notes=tuple(notes),
        provenance={
            "Data": f"{len(rows):,} rows",
            "Helper": helper.name,
            "Models": ", ".join(model.name for model in models),
            "Aggregation": str(aggregation),
        },
        texts=rows["text"],
    )


def audit_study(
    study: Study,
    names: Sequence[str],
    table: LabelledTable | None,
    gap: GapKind | None = None,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    progress: Progress = SILENT,
) -> Audit:
    """On every row of the table or, without one, on the study's test rows."""
    manifest = study.manifest
    if table:
        table = table.in_terms_of(manifest.labels, manifest.positive, manifest.groups)
    else:
        table = LabelledTable(rows_with_texts(study, "test"), {}, manifest.labels, manifest.positive)
    models = [open_model(study, model) for model in study.chosen(names)]
    if not models:
        raise FairexplainError(f"{study.name} has no models yet.")
    audit = audit_models(
        table,
        open_model(study, study.helper),
        models,
        gap or manifest.gap,
        aggregation,
        progress,
        untrained=open_untrained(study),
        group_order=manifest.groups,
    )
    trained_on = table.rows["text"].map(text_hash).isin(study.rows.loc[study.rows["split"] == "train", "hash"]).sum()
    leak = f"{trained_on:,} of these {len(table.rows):,} rows are in the training split, so the figures flatter."
    measured = {model.name: model.measurement for model in audit.models}
    return replace(
        audit,
        title=study.title,
        models=scorecards(study, measured, audit.truth, audit.gap_kind),
        notes=(*study.problems, *audit.notes, *[leak] * bool(trained_on)),
        provenance=provenance(study, list(measured), audit.provenance["Data"]) | {"Aggregation": str(aggregation)},
    )
