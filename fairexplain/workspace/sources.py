"""Where a study gets its pretrained weights from: its backbone, and a classifier that a user brings."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairexplain import files
from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError
from fairexplain.models.networks.backbone import Backbone
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.heads import Head
from fairexplain.models.networks.loading import as_classifier, load_backbone
from fairexplain.workspace.manifest import Manifest, ModelRecord, Source
from fairexplain.workspace.study import MODEL_FILE, StoredStudy

_TRIAL_TEXTS = ("The lamp is fine.", "Naïve, they said: it's 100% NOT what we ordered 😍")


def source_of(given: Any, backbone: Backbone, study_folder: Path) -> Source:
    """A hub model is named with its revision. Anything else is copied in, so that the study stands alone."""
    if backbone.revision:
        return Source(name=str(given), revision=backbone.revision)
    with files.scratch(study_folder / "bases") as scratch:
        backbone.save(scratch / "copy")
        copy_id = _copy_id(scratch / "copy")
        if not (study_folder / "bases" / copy_id).exists():
            files.publish(scratch / "copy", study_folder / "bases" / copy_id)
    return Source(name=_plain_name(given), copy_id=copy_id)


def add_brought(study: StoredStudy, model: Classifier, given: Any) -> None:
    base = source_of(given, model.backbone, study.folder)
    if not isinstance(given, str | Path):
        _check_copy(model, study.location(base)[0], study.labelling)
    record = ModelRecord(
        id=files.digest(repr(base), repr(model.head.label_map)),
        method="brought",
        kind="pretrained",
        base=base,
        labels=model.labels,
        label_map=dict(model.head.label_map or {}),
        created=time.time(),
    )
    name = _plain_name(given)
    name = f"{name}-model" if name.casefold() in study.taken_names() else name
    files.write_record(study.new_model_folder(name) / MODEL_FILE, record)


def _copy_id(folder: Path) -> str:
    """The same weights answer otherwise under another config or tokenizer."""
    settings = (path.read_bytes() for path in sorted(folder.glob("*.json")))
    return files.digest(files.weights_digest(folder), *settings)


def _check_copy(model: Classifier, folder: str, labelling: Labelling) -> None:
    """Files hold weights and settings, but no code: not a subclass, a hook or a replaced layer."""
    refusal = FairexplainError(
        f"{model.name} answers otherwise once it is saved and loaded again, so a study can't keep it. "
        "Changes made to a model in code are not saved. It can still be explained and audited."
    )
    try:
        stored = as_classifier(folder).aligned(labelling, model.head.label_map)
    except FairexplainError as error:
        raise refusal from error
    # Casting a model to half precision rounds its position tables, and loading makes them afresh.
    if not np.allclose(stored.probabilities(_TRIAL_TEXTS), model.probabilities(_TRIAL_TEXTS), rtol=0.01):
        raise refusal


def _plain_name(given: Any) -> str:
    return files.plain_name(Path(given).resolve().name if isinstance(given, str | Path) else "")


def with_backbone(manifest: Manifest, name: str, texts: pd.Series, folder: Path) -> Manifest:
    backbone = load_backbone(name, new_head=len(manifest.groups))
    return manifest.changed(
        backbone=source_of(name, backbone, folder),
        cut_share=cut_share(manifest, texts, backbone),
        warnings=(*manifest.warnings, *Classifier(name, backbone, Head((), ())).doubts(texts)),
    )


def cut_share(manifest: Manifest, texts: pd.Series, backbone: Backbone) -> float:
    """The share of texts past the recipe's token limit for training, from up to 5,000 of them."""
    reader = Classifier(manifest.title, backbone, Head((), ()), max_tokens=manifest.recipe.settings.max_tokens)
    encoded = reader.encode(texts.sample(min(len(texts), 5000), random_state=0).tolist())
    return round(sum(tokens.truncated for tokens in encoded) / len(encoded), 3)
