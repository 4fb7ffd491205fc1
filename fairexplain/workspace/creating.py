"""Making a study from a user's table and, if they have one, their classifier."""

import time
from dataclasses import replace
from itertools import product
from typing import Any, Literal

import pandas as pd

from fairexplain import files
from fairexplain.audit.bare_labels import check_scores, flag_for_scores
from fairexplain.audit.logged import logged_models
from fairexplain.audit.mapping import check_map, unmatched_in
from fairexplain.audit.study import asked_of
from fairexplain.audit.targets import no_rows, targets_of
from fairexplain.cues.search import make_suite
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.splits import split_rows
from fairexplain.errors import FairexplainError
from fairexplain.install import require
from fairexplain.models.code import Code
from fairexplain.models.outputs import PROBABILITY, Outputs
from fairexplain.models.predictor import Predictor
from fairexplain.models.replies import Hints
from fairexplain.models.responders import BATCH_TEXTS
from fairexplain.workspace.catalog import new_study_folder, open_study, writing
from fairexplain.workspace.manifest import DEFAULT_BACKBONE, Manifest, ModelRecord, Recipe, Source
from fairexplain.workspace.opening import lend, open_given
from fairexplain.workspace.plan import Plan, check_varied, group_shares
from fairexplain.workspace.results import StudyStore, save_suite
from fairexplain.workspace.study import CODE_FILE, MODEL_FILE, TEXTS_FILE, StoredModel, StoredStudy, write_rows

_ALL_FOR_TESTING = (0, 0, 100)


def create_study(name: str, table: LabelledTable, plan: Plan) -> StoredStudy:
    """The study appears whole, ready for its first job, or not at all."""
    target, table = new_study_folder(name), _sampled(table, plan.sample)
    rows, trains, labelling = table.rows, plan.train and not table.logged, table.labelling
    if not table.has_labels and (not table.logged or plan.model is not None):
        raise FairexplainError(
            "The table has no labels, so a study can be made only of its past answers (--score-column). Name the "
            "labels with --label-column, or give a model to `fairexplain audit`."
        )
    if not table.has_labels and plan.gap != "risk_difference":
        raise FairexplainError("A gap in errors needs labels, and the table has none. Lead with the risk difference.")
    if trains:
        require("A study that trains (without --no-train)")
    hints, label_map = Hints.given(plan.scale, plan.decision_threshold), dict(plan.label_map or {})
    brought: Any = None if plan.model is None else open_given(plan.model, hints).aligned(labelling, label_map)
    if not (trains or brought or table.logged):
        raise FairexplainError("An audit that trains nothing needs a model (--model) or scores (--score-column).")
    if brought and not brought.is_network:  # one that fails should leave no study behind
        brought.probabilities(rows["text"].head(BATCH_TEXTS).tolist())
        if not brought.output_names.is_complete and unmatched_in(label_map, [brought], table):
            brought.probabilities(rows["text"].tolist())  # the label may be a rare one
    check_map(label_map, [brought] if brought else [], table)
    logged = logged_models(table, hints, label_map)
    outputs = [*([brought.outputs] if brought else []), *(each.responses.outputs for each in logged)]
    labelling = asked_of(labelling, outputs)
    if outputs:  # a threshold also serves the models that a study trains
        flag = flag_for_scores(None if trains else plan.decision_threshold, plan.scale)
        check_scores(flag, outputs, [brought] if brought else [])
    for own, asked in product(
        outputs or [Outputs(labels=())], targets_of(no_rows(), labelling, (), plan.decision_threshold)
    ):
        own.bar(asked.threshold)
    manifest = Manifest(
        title=name,
        labelling=labelling,
        groups=table.groups,
        attributes=table.attributes,
        languages=table.language.codes,
        warnings=(*table.notes, *(brought.doubts(rows["text"]) if brought else ())),
        gap=plan.gap,
        decision_threshold=plan.decision_threshold,
        may_offend=table.may_offend,
        shares=plan.shares if trains else _ALL_FOR_TESTING,
        group_shares=group_shares(rows) if trains else None,
        backbone=Source(name=DEFAULT_BACKBONE),
        recipe=Recipe(
            settings=plan.training_settings(len(rows), table.language),
            helper=trains,
            models=("vanilla",) if trains and not brought else (),
        ),
    )
    with writing(), files.staged(target) as draft:
        if trains:
            from fairexplain.workspace.sources import with_backbone

            _check_splits(rows, manifest)
            manifest = with_backbone(manifest, plan.backbone_in(table.language), rows["text"], draft)
        study = StoredStudy(name, write_rows(draft, rows, manifest), draft, draft)
        files.write_frame(draft / TEXTS_FILE, rows[["text"]])
        if brought and not brought.is_network:
            _add_function(study, brought, plan.model, label_map)
        elif brought:
            from fairexplain.workspace.sources import add_brought

            add_brought(study, brought, plan.model)
        if logged:
            save_suite(study, make_suite(rows, table.attributes, table.language, labelling=labelling))
        for each in logged:
            StudyStore.of(study, _add_record(study, each.name, "scores", each.responses.outputs)).save(each)
    return open_study(name)


def _sampled(table: LabelledTable, sample: int | None) -> LabelledTable:
    rows = table.rows
    if sample is not None and sample < len(rows):
        rows = rows.sample(max(sample, 0), random_state=0).sort_index()
    labels = table.labels if table.independent or not table.has_labels else tuple(sorted(set(rows["label"])))
    if (positive := table.labelling.first_label) not in labels:
        raise FairexplainError(f"No row of the study has the positive label, {positive!r}.")
    return replace(table, rows=rows.reset_index(drop=True), labels=labels)


def _check_splits(rows: pd.DataFrame, manifest: Manifest) -> None:
    splits = split_rows(rows, manifest.shares, manifest.group_shares)
    check_varied(rows[splits == "train"], manifest.attributes[0])
    if splits[manifest.attributes[0].only_group(rows["group"]) != ""].nunique() < 3:
        raise FairexplainError(
            f"{(rows['group'] != '').sum()} rows with a group are too few to split into training, validation and test. "
            "A study needs some hundreds; a smaller table can still be audited with a model that you have."
        )


def _add_function(study: StoredStudy, model: Predictor, given: Any, label_map: dict[str, str]) -> None:
    stored = _add_record(study, model.name, "function", model.outputs, label_map)
    if code := Code.parse(given):
        (stored.folder / CODE_FILE).write_text(str(code), encoding="utf-8")
    else:
        lend(stored.record.id, model)


def _add_record(
    study: StoredStudy,
    wanted: str,
    kind: Literal["function", "scores"],
    outputs: Outputs,
    label_map: dict[str, str] | None = None,
) -> StoredModel:
    name = files.plain_name(wanted)
    name = f"{name}-{kind}" if name.casefold() in {*study.taken_names(), "vanilla"} else name
    record = ModelRecord(
        id=files.digest(name, str(time.time_ns())),
        method="brought",
        kind=kind,
        base=study.manifest.backbone,
        labels=outputs.labels,
        label_map=label_map,
        scale=None if outputs.scale == PROBABILITY else outputs.scale,
        created=time.time(),
    )
    files.write_record((folder := study.new_model_folder(name)) / MODEL_FILE, record)
    return StoredModel(name, folder, record)
