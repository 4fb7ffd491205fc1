"""What differs from one transformers architecture to another."""

import inspect
from typing import Any, Literal

import torch

_LIMIT_WHERE_NONE_IS_SET = 2048  # attention's memory grows with the square of it
_NO_LIMIT = 10**9  # a tokenizer without a limit reports a huge one
_STOCK_LAYERS = ("torch.nn.", "transformers.", "fairexplain.")


def token_limit(network: Any, tokenizer: Any) -> int:
    config = network.config.get_text_config()
    # XLNet reports -1, and T5 nothing: their positions are relative.
    positions = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None) or -1
    for name, module in network.named_modules():
        # RoBERTa counts positions from after its padding index.
        if name.endswith("position_embeddings") and getattr(module, "padding_idx", None) is not None:
            positions -= module.padding_idx + 1
    limits = [int(limit) for limit in (positions, tokenizer.model_max_length) if 0 < limit < _NO_LIMIT]
    return min(limits, default=_LIMIT_WHERE_NONE_IS_SET)


def is_causal(network: Any) -> bool:
    flags = [module.is_causal for module in network.modules() if hasattr(module, "is_causal")]
    return all(flags) if flags else hasattr(network, "score")  # what the head of every decoder is called


def pooling(network: Any) -> Literal["first", "last", "mean"]:
    """Which positions' states the head reads. EuroBERT's "late" takes the mean after the head."""
    config = network.config
    if is_causal(network) or config.is_encoder_decoder:
        return "last"
    named = getattr(config, "classifier_pooling", None) or getattr(config, "summary_type", None)
    return "mean" if named in ("mean", "late") else "last" if named in ("last", "cls_index") else "first"


def takes_token_types(network: Any, tokenizer: Any) -> bool:
    name = "token_type_ids"
    return name in tokenizer.model_input_names and name in inspect.signature(network.forward).parameters


def mixes_adapters(config: Any) -> bool:
    """Whether each row of a batch can have its own adapter.

    PEFT needs a head of plain linear layers, which RoBERTa's is not, and the batch as every adapted layer's first
    dimension, which in XLNet and DeBERTa it is not.
    """
    return config.model_type in ("bert", "distilbert")


def head_modules(network: Any) -> list[str]:
    """The names of the layers that lie over the encoder and its pooler."""
    return [
        name
        for name, module in network.named_children()
        if module is not network.base_model and name != "pooler" and any(True for _ in module.parameters())
    ]


def fit_to_batches(network: Any) -> None:
    """Hooks for the positions that a head reads. A network with layers of its owner's making may read any."""
    if not all(type(module).__module__.startswith(_STOCK_LAYERS) for module in network.modules()):
        return
    config = network.config
    if config.model_type in ("bert", "roberta", "xlm-roberta") and not config.chunk_size_feed_forward:
        network.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(_first_position_only)
    pads_with_text = getattr(config, "pad_token_is_spare", False) and hasattr(network, "score")
    if pads_with_text or getattr(config, "summary_type", None) == "last":
        network.base_model.register_forward_hook(_end_before_padding, with_kwargs=True)


def _first_position_only(_: Any, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    """These heads read the first position alone, so after the last attention no other needs computing."""
    return tuple(states[:, :1] for states in inputs)


def _end_before_padding(_: Any, __: Any, inputs: dict[str, Any], output: Any) -> None:
    """XLNet's head reads the last position, padding or not. A decoder's skips a spare pad token, typed or not."""
    states, attended = output.last_hidden_state, inputs.get("attention_mask")
    if attended is not None and states.shape[1] > 1:
        last = states.take_along_dim((attended.sum(1) - 1)[:, None, None], dim=1)
        output.last_hidden_state = last.expand_as(states)
