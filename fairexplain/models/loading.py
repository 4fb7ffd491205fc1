"""Loading checkpoints by hub name or folder. Remote code is never run."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftConfig, PeftModel
from safetensors import safe_open
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import cached_file

from fairexplain.errors import FairexplainError
from fairexplain.models import listening
from fairexplain.models.classifier import Backbone, Classifier
from fairexplain.models.device import device
from fairexplain.models.heads import Head
from fairexplain.models.linear import use_onednn
from fairexplain.studies.files import cause

# The load report would warn of every new head that is about to be trained.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_backbone(name: str, revision: str | None = None, *, new_head: int | None = None) -> Backbone:
    """With `new_head`, the classifier has that many outputs and is still to be trained or loaded."""
    with naming_failures(name):
        name = str(Path(name).expanduser()) if name.startswith("~") else name
        if revision:  # a pinned revision that is cached needs no network
            with suppress(Exception):
                return _load(name, new_head, revision=revision, local_files_only=True)
        return _load(name, new_head, revision=revision)


def as_classifier(model: Any) -> Classifier:
    """From a hub name, a folder (of a model or a PEFT adapter), a pipeline, or a (model, tokenizer) pair."""
    if isinstance(model, str | Path):
        folder = Path(model).expanduser()
        name, location = (folder.resolve().name, str(folder)) if folder.is_dir() else (str(model), str(model))
        with naming_failures(str(model)):
            backbone = _load_adapted(location) if is_adapter(location) else load_backbone(location)
    else:
        with naming_failures("the model in memory"):
            pair = model if isinstance(model, tuple) else (model.model, model.tokenizer)
            network, tokenizer = copy.deepcopy(pair)  # the caller's own stay as they were
            network = network.merge_and_unload() if isinstance(network, PeftModel) else network
            network.set_attn_implementation("eager")
            name, backbone = Path(network.name_or_path).name or "model", _ready(network.float(), tokenizer)
    return Classifier(name, backbone, Head.of(backbone.config))


def current_revision(name: str) -> str:
    with naming_failures(name):
        return Path(cached_file(name, "config.json")).parent.name


def is_adapter(name: str) -> bool:
    with naming_failures(name):
        return bool(cached_file(name, "adapter_config.json", _raise_exceptions_for_missing_entries=False))


@contextmanager
def naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except FairexplainError:
        raise
    except Exception as error:  # transformers, PEFT, safetensors and the hub share no base class
        if name.startswith(("/", "./", "../", "~")) and not Path(name).expanduser().is_dir():
            raise FairexplainError(f"There is no folder {name}.") from error
        if "trust_remote_code" in str(error):
            raise FairexplainError(f"{name} needs its own code to load, which is never run.") from error
        raise FairexplainError(f"Could not load {name}: {cause(error)}.") from error


def _load(name: str, new_head: int | None, **options: Any) -> Backbone:
    options["trust_remote_code"] = False
    config = AutoConfig.from_pretrained(name, **options)
    if new_head:
        config.num_labels, config.problem_type = new_head, None
    network, report = AutoModelForSequenceClassification.from_pretrained(
        name,
        config=config,
        dtype=torch.float32,
        attn_implementation="eager",
        ignore_mismatched_sizes=bool(new_head),
        output_loading_info=True,
        **options,
    )
    if report["missing_keys"] and not new_head:
        raise FairexplainError(
            f"{name} has no trained classifier head (it lacks {min(report['missing_keys'])}), so its "
            "answers would be noise. Use it as a study's backbone instead."
        )
    # Such a pooler is drawn at random on each load, and no adapter would save it.
    for key in report["missing_keys"]:
        if key.endswith("pooler.dense.weight"):
            torch.nn.init.eye_(network.get_parameter(key))
    return _ready(network, AutoTokenizer.from_pretrained(name, **options))


def _load_adapted(name: str) -> Backbone:
    adapter = PeftConfig.from_pretrained(name)
    with safe_open(cached_file(name, "adapter_model.safetensors"), "pt") as weights:
        keys = weights.keys()
        last_layers = (".classifier.weight", ".out_proj.weight", ".score.weight")
        sizes = [weights.get_slice(key).get_shape()[0] for key in keys if key.endswith(last_layers)]
    backbone = load_backbone(adapter.base_model_name_or_path, adapter.revision, new_head=min(sizes, default=None))
    backbone.network = PeftModel.from_pretrained(backbone.network, name).merge_and_unload().eval()
    return backbone


def _ready(network: Any, tokenizer: Any) -> Backbone:
    if not getattr(tokenizer, "is_fast", False) or len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise FairexplainError("The model has no tokenizer that reports character offsets (tokenizer.json).")
    tokenizer.truncation_side = "right"
    config = network.config
    if config.pad_token_id is None:
        candidates = (tokenizer.pad_token_id, tokenizer.eos_token_id, 0)
        config.pad_token_id = next(token for token in candidates if token is not None)
    config.use_cache = False
    listening.wire(network)
    _skip_unread_positions(network)
    use_onednn(network)
    return Backbone(network.to(device()).eval().requires_grad_(False), tokenizer, config)


def _skip_unread_positions(network: Any) -> None:
    """These heads read the first position alone, so after the last attention no other needs computing."""
    if network.config.model_type in ("bert", "roberta", "xlm-roberta"):
        last = network.base_model.encoder.layer[-1].attention.output
        last.register_forward_pre_hook(lambda _, inputs: tuple(states[:, :1] for states in inputs))
