"""The pretrained model that a new study's helper and Vanilla start from."""

from pathlib import Path

import pandas as pd

from fairexplain.building.sources import source_of
from fairexplain.models.classifier import Backbone, Classifier
from fairexplain.models.heads import Head
from fairexplain.models.loading import load_backbone
from fairexplain.studies.manifest import Manifest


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
