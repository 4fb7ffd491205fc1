"""The model that a run trains, on weights of its own."""

from dataclasses import replace

import torch

from fairexplain.mitigations.settings import Settings
from fairexplain.models import adapters
from fairexplain.models.classifier import Classifier
from fairexplain.models.heads import Head
from fairexplain.models.loading import load_backbone
from fairexplain.models.stored import open_private
from fairexplain.studies.manifest import HELPER
from fairexplain.studies.study import StoredModel, Study


def open_trainee(study: Study, method: str, start: StoredModel | None, settings: Settings) -> Classifier:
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
