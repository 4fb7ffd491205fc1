"""Loading models by hub name, from a folder, or from memory. Remote code is never run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fairexplain.errors import FairexplainError
from fairexplain.files import cause
from fairexplain.models.networks import checkpoints, merging, trials
from fairexplain.models.networks.backbone import Backbone
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.device import device, device_turn
from fairexplain.models.networks.heads import Head
from fairexplain.models.networks.hub import Location, is_folder, locate


def load_backbone(name: str, revision: str | None = None, *, new_head: int | None = None) -> Backbone:
    """With `new_head`, the classifier has that many outputs and is still to be trained or loaded."""
    device()  # a wrong setting is reported before anything is downloaded
    with naming_failures(name):
        if revision and not is_folder(name):  # a pinned revision that is cached needs no network
            with suppress(Exception):
                return _load(Location(name, revision, cached_only=True), new_head)
        return _load(locate(name, revision), new_head)


def as_classifier(model: Any) -> Classifier:
    """From a hub name, a folder (of a model or a PEFT adapter), a pipeline, or a (model, tokenizer) pair."""
    if not isinstance(model, str | Path):
        from fairexplain.models.networks.in_memory import from_memory  # pipelines are slow to import

        with naming_failures("the model in memory"):
            return _tried(from_memory(model))
    given = str(model)
    backbone = load_backbone(given)
    name = Path(given).expanduser().resolve().name if is_folder(given) else given
    with naming_failures(given):
        return _tried(Classifier(name, backbone, Head.of(backbone.config)))


@contextmanager
def naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except FairexplainError:
        raise
    except Exception as error:  # transformers, PEFT, safetensors and the hub share no base class
        if name.startswith(("/", "./", "../", "~")) and not is_folder(name):
            raise FairexplainError(f"There is no folder {name}.") from error
        if "trust_remote_code" in str(error):
            raise FairexplainError(f"{name} needs its own code to load, which is never run.") from error
        raise FairexplainError(f"Could not load {name}: {cause(error)}.") from error


def _load(location: Location, new_head: int | None) -> Backbone:
    if merging.is_adapter(location):
        if new_head:
            raise FairexplainError(f"{location.name} is an adapter, so it can be a study's model but not its backbone.")
        return Backbone.ready(*merging.read_adapted(location))
    drawn: set[str] = set()
    if new_head:
        network, drawn = checkpoints.read_with_new_head(location, new_head)
    else:
        network = checkpoints.read_trained(location)
    backbone = Backbone.ready(merging.merged(network), checkpoints.read_tokenizer(location))
    backbone.revision, backbone.drawn = location.revision, frozenset(drawn)
    if new_head:
        backbone.tokenizer.truncation_side = "right"
    return backbone


def _tried(model: Classifier) -> Classifier:
    """Some networks load, and then need more than a text to run."""
    with device_turn():
        shape = tuple(model.logits(model.pad(model.encode([trials.TEXT]))).shape)
    if shape != (1, len(model.head.outputs)):
        raise FairexplainError(
            f"{model.name} names {len(model.head.outputs)} labels in its config, but gives scores of shape {shape}."
        )
    return model
