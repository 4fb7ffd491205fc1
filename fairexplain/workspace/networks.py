"""From a study's stored models to classifiers, with one backbone in memory for all that share it."""

import gc
import threading
from collections import OrderedDict
from dataclasses import replace

from fairexplain.errors import FairexplainError
from fairexplain.files import weights_digest
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.models.networks import adapters
from fairexplain.models.networks.backbone import Backbone
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.device import device_turn
from fairexplain.models.networks.heads import Head
from fairexplain.models.networks.loading import load_backbone, naming_failures
from fairexplain.workspace.manifest import UNTRAINED
from fairexplain.workspace.study import StoredModel, StoredStudy

MOST_BACKBONES = 3
MOST_ADAPTERS = 64

_Weights = tuple[str, str | None, int | None]  # location, revision, and the size of a new head
_backbones: OrderedDict[_Weights, Backbone] = OrderedDict()
_loading = threading.Lock()


def open_model(study: StoredStudy, model: StoredModel) -> Classifier:
    """For inference, from any thread."""
    with naming_failures(f"the model {model.name}"):
        backbone = _shared(_weights(study, model))
        adapter = f"id{model.record.id}" if model.record.kind == "adapter" else None
        if adapter and adapter not in backbone.adapters:
            _check_whole(model)
            adapters.attach(backbone, model.folder, adapter)
    return _classifier(study, model, backbone, adapter)


def open_untrained(study: StoredStudy) -> Classifier:
    """The helper's backbone before any fine-tuning. Only its attention means anything."""
    helper = open_model(study, study.helper)
    backbone = _shared((*study.location(study.manifest.backbone), len(helper.labels)))
    return replace(helper, name=UNTRAINED, backbone=backbone, adapter=None)


def open_private(study: StoredStudy, model: StoredModel) -> Classifier:
    """On a backbone of its own, to train or merge. Switching a shared one mid-step drops every gradient."""
    with naming_failures(f"the model {model.name}"):
        location, revision, new_head = _weights(study, model)
        backbone = load_backbone(location, revision, new_head=new_head)
        if model.record.kind == "adapter":
            _check_whole(model)
            adapters.attach(backbone, model.folder, adapters.TRAINEE, trainable=True)
    return _classifier(study, model, backbone, adapters.TRAINEE if backbone.adapters else None)


def _weights(study: StoredStudy, model: StoredModel) -> _Weights:
    record = model.record
    if not record.is_network:
        raise FairexplainError(f"{model.name} is not a Hugging Face model, so the study holds no weights for it.")
    if record.kind == "full":
        # A folder's name can be used again, so the id stands in for a revision.
        return str(model.folder), record.id, None
    return *study.location(record.base), None if record.label_map else len(record.labels)


def _shared(weights: _Weights) -> Backbone:
    with device_turn(), _loading:
        if weights not in _backbones or len(_backbones[weights].adapters) >= MOST_ADAPTERS:
            _backbones[weights] = load_backbone(weights[0], weights[1], new_head=weights[2])
        _backbones.move_to_end(weights)
        if len(_backbones) > MOST_BACKBONES:
            _backbones.popitem(last=False)
            gc.collect()  # a network's modules refer to each other, so dropping it frees nothing by itself
        return _backbones[weights]


def _classifier(study: StoredStudy, model: StoredModel, backbone: Backbone, adapter: str | None) -> Classifier:
    record = model.record
    if record.label_map:  # a model that a user brought reads as much as it ever did
        return Classifier(model.name, backbone, Head.of(backbone.config), adapter).aligned(
            study.labelling, record.label_map
        )
    limit = record.settings.reading_limit if record.settings else None
    head = Head(record.labels, record.labels, sigmoid=study.labelling.independent and record.method != HELPER)
    return Classifier(model.name, backbone, head, adapter, limit)


def _check_whole(model: StoredModel) -> None:
    if weights_digest(model.folder) != model.record.checksum:
        raise FairexplainError(f"The weights of {model.name} are damaged: they are not the ones that were saved.")
