"""A pipeline, or a (model, tokenizer) pair, as a copy that answers as it does."""

import copy
from pathlib import Path
from typing import Any

from accelerate.utils import extract_model_from_parallel
from transformers import (
    Pipeline,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    TextClassificationPipeline,
    ZeroShotClassificationPipeline,
)

from fairexplain.errors import FairexplainError
from fairexplain.models.networks import trials
from fairexplain.models.networks.backbone import Backbone
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.device import device_turn
from fairexplain.models.networks.heads import Head
from fairexplain.models.networks.merging import merged

_FOLLOWED = {"truncation", "max_length", "split_special_tokens", "padding", "padding_side", "pad_to_multiple_of"}
_WITHOUT_EFFECT = {"return_all_scores", "verbose", "use_fast"}
_WRAPPERS = ("forward", "_original_forward")
_PROBLEM_TYPES = {"sigmoid": "multi_label_classification", "softmax": "single_label_classification"}


def from_memory(given: Any) -> Classifier:
    if isinstance(given, Pipeline):
        return _from_pipeline(given)
    if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], PreTrainedTokenizerBase)):
        raise FairexplainError(
            f"A model is a hub name, a folder, a pipeline or a (model, tokenizer) pair, not {type(given).__name__}."
        )
    return _classifier(*_copies(*given))


def _copies(network: Any, tokenizer: Any) -> tuple[Any, Any]:
    """The caller's own stay as they were."""
    with device_turn():
        network = extract_model_from_parallel(network, keep_torch_compile=False)
        # A Trainer with bf16 or fp16 leaves an autocast wrapper on the forward pass, which is bound to the original.
        wrappers = _WRAPPERS if _WRAPPERS[1] in vars(network) else ()
        network = copy.deepcopy(network, {id(vars(network)[name]): None for name in wrappers})
        for name in wrappers:
            delattr(network, name)
        network = merged(network.float())
    kind = type(network)
    other_task = kind.__module__.startswith("transformers.") and "ForSequenceClassification" not in kind.__name__
    if other_task or not isinstance(network, PreTrainedModel):
        raise FairexplainError(
            f"A {kind.__name__} does not classify texts. Load the model with AutoModelForSequenceClassification."
        )
    network.set_attn_implementation("eager")
    if network.is_activation_checkpointing:
        network.activation_checkpointing_disable()
    return network, copy.deepcopy(tokenizer)


def _classifier(network: Any, tokenizer: Any) -> Classifier:
    name = Path(network.name_or_path).name or "model"
    return Classifier(name, Backbone.ready(network, tokenizer), Head.of(network.config))


def _from_pipeline(pipeline: Any) -> Classifier:
    """Its settings go into the tokenizer and the config, so that they are stored and exported with the model."""
    _check_kind(pipeline)
    network, tokenizer = _copies(pipeline.model, pipeline.tokenizer)
    settings = pipeline._preprocess_params
    _follow_reading(tokenizer, settings)
    if function := pipeline._postprocess_params.get("function_to_apply"):
        _follow_scoring(network.config, function.value)
    model = _classifier(network, tokenizer)
    if settings.get("padding") == "max_length" or settings.get("pad_to_multiple_of"):
        side = settings.get("padding_side") or tokenizer.padding_side
        if side == "left" or not trials.passes(model, trials.ignores_padding):
            raise FairexplainError(
                "This pipeline pads each text, which can change its answers. Make it without padding."
            )
    return model


def _check_kind(pipeline: Any) -> None:
    if isinstance(pipeline, ZeroShotClassificationPipeline):
        raise FairexplainError(
            "A zero-shot pipeline scores pairs of a text and a label, and pairs are not supported. "
            "Use a text-classification pipeline."
        )
    if not isinstance(pipeline, TextClassificationPipeline):
        raise FairexplainError(f"A {type(pipeline).__name__} does not classify texts. Use a text-classification one.")
    for step in ("__call__", "preprocess", "_forward", "postprocess"):
        if step in vars(pipeline) or getattr(type(pipeline), step) is not getattr(TextClassificationPipeline, step):
            raise FairexplainError(f"This pipeline has its own {step}, which would be left out here.")


def _follow_reading(tokenizer: Any, settings: dict[str, Any]) -> None:
    for name in settings.keys() - _FOLLOWED - _WITHOUT_EFFECT:
        if (name, settings[name]) != ("add_special_tokens", True):
            raise FairexplainError(f"This pipeline's setting {name}={settings[name]!r} is not supported.")
    truncation = settings.get("truncation")
    if truncation is None:  # transformers takes max_length alone to ask for it
        truncation = not settings.get("padding")
    if settings.get("max_length") and truncation not in (False, "do_not_truncate"):
        tokenizer.model_max_length = settings["max_length"]
    tokenizer.split_special_tokens = settings.get("split_special_tokens", tokenizer.split_special_tokens)


def _follow_scoring(config: Any, function: str) -> None:
    if function not in _PROBLEM_TYPES or (function, config.num_labels) == ("softmax", 1):
        raise FairexplainError(f"With function_to_apply={function!r}, this pipeline's scores are not probabilities.")
    config.problem_type = _PROBLEM_TYPES[function]
