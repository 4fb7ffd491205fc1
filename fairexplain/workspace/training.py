"""Training one model of a study and writing it to a folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from fairexplain import files
from fairexplain.fixes.mitigations.registry import HELPER, mitigations_of
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.fixes.training import OTHER_HEAD, Run, Trainer
from fairexplain.fixes.training_steps import Guide
from fairexplain.models.networks import adapters
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.heads import Head
from fairexplain.models.networks.loading import load_backbone
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.manifest import ModelRecord
from fairexplain.workspace.measuring import suite_in_focus
from fairexplain.workspace.networks import open_model, open_private
from fairexplain.workspace.study import MODEL_FILE, StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts

_MOST_HELPER_EPOCHS = 20


def open_trainee(study: StoredStudy, method: str, start: StoredModel | None, settings: Settings) -> Classifier:
    manifest = study.manifest
    torch.manual_seed(settings.seed)
    if start:
        model = open_private(study, start)
    else:
        labels = manifest.groups if method == HELPER else study.labelling.labels
        backbone = load_backbone(*study.location(manifest.backbone), new_head=len(labels))
        model = Classifier(method, backbone, Head(labels, labels, study.labelling.independent and method != HELPER))
    if settings.full_fine_tuning or (start and start.record.kind == "full"):
        model.backbone.merge_adapter()
        model.backbone.network.requires_grad_(True)
    elif not model.adapter:
        adapters.add_new(model.backbone)
    adapter = adapters.TRAINEE if model.backbone.adapters else None
    return replace(model, adapter=adapter, max_tokens=settings.max_tokens)


@contextmanager
def written(
    study: StoredStudy,
    name: str,
    method: str,
    model: Classifier,
    start: StoredModel | None,
    settings: Settings | None,
    **facts: Any,
) -> Iterator[StoredModel]:
    """The model in a hidden folder, which is gone after the block unless it has been published."""
    base = start.record.base if start else study.manifest.backbone
    with files.scratch(study.output / "models") as scratch:
        folder = scratch / name
        if model.adapter:
            adapters.save(model.backbone, folder, base.name, base.revision)
        else:
            model.backbone.save(folder)
        checksum = files.weights_digest(folder)
        record = ModelRecord(
            id=files.digest(checksum, str(time.time_ns())),
            method=method,
            kind="adapter" if model.adapter else "full",
            base=base,
            labels=model.labels,
            label_map=start.record.label_map if start else None,
            target=study.target_name if study.several_targets and method != HELPER else None,
            checksum=checksum,
            start_id=start.record.id if start else None,
            settings=settings,
            created=round(time.time(), 3),
            **facts,
        )
        files.write_record(folder / MODEL_FILE, record)
        yield StoredModel(name, folder, record)


@dataclass(frozen=True)
class Fitter:
    """Trains models of one study, which share the helper's readings."""

    study: StoredStudy
    checkpoints: Path | None = None

    @cached_property
    def guide(self) -> Guide:
        return Guide(
            lambda: open_model(self.study, self.study.helper),
            lambda: suite_in_focus(self.study),
            self.study.language,
        )

    @contextmanager
    def fit(
        self, name: str, method: str, start: StoredModel | None, settings: Settings, progress: Progress = SILENT
    ) -> Iterator[StoredModel]:
        """The trained model, as `written` gives it."""
        study = self.study
        train, validation = (self._rows(split, method) for split in ("train", "validation"))
        if method == HELPER:  # where few rows have a group, it needs more passes over them
            fewer = (study.rows["split"] == "train").sum() / len(train) if study.manifest.group_shares else 1
            settings = settings.changed(epochs=min(settings.epochs * fewer, max(settings.epochs, _MOST_HELPER_EPOCHS)))
        model = open_trainee(study, method, start, settings)
        for mitigation in mitigations_of(method).values():
            settings = mitigation.settle(settings, model, self.guide)
        run_id = files.digest(
            study.manifest.data_id or "",
            str(len(train)),
            method,
            start.record.id if start else repr(study.manifest.backbone),
            repr(settings),
            *filter(None, [study.focus]),
        )
        checkpoint = self.checkpoints / f"{run_id}.safetensors" if self.checkpoints else None
        target = None if method == HELPER else study.target()
        run = Run(method, settings, train, validation, self.guide, start is not None, checkpoint, target)
        if any(each.narrows_gap for each in mitigations_of(method).values()):
            run = replace(run, gap=study.manifest.gap)
        trainer = Trainer(model, run)
        trainer.fit(progress)

        facts = {"steps": trainer.steps, "chosen_step": trainer.chosen_step}
        with written(
            study, name, method, model, start, settings.changed(full_fine_tuning=not model.adapter), **facts
        ) as stored:
            yield stored

    def _rows(self, split: str, method: str) -> pd.DataFrame:
        """Training knows one group for each row, or none. The helper learns from the rows that have one."""
        rows = rows_with_texts(self.study, split)
        rows = rows.assign(group=self.study.manifest.all_attributes[0].only_group(rows["group"]))
        if method == HELPER:
            return rows[rows["group"] != ""].assign(label=lambda kept: kept["group"])
        labelling, name = self.study.labelling, self.study.target_name
        others = labelling.as_columns(rows).drop(columns=name) if labelling.independent else rows[[]]
        return labelling.rows_for(name, rows.join(others.add_prefix(OTHER_HEAD))).astype({"label": str})
