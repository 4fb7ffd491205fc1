"""What a network can do, found by trying it on a short text. No list of architectures would stay complete."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch

from fairexplain.errors import FairexplainError
from fairexplain.models.networks.device import device_turn, is_out_of_memory
from fairexplain.models.networks.tokens import Tokens

if TYPE_CHECKING:
    from fairexplain.models.networks.classifier import Classifier

TEXT = "a short text"


def passes(model: "Classifier", trial: Callable[["Classifier"], bool]) -> bool:
    """One trial answers for every model on the backbone."""
    findings = model.backbone.findings
    if trial.__name__ not in findings:
        try:
            with device_turn():
                findings[trial.__name__] = trial(model)
        except Exception as error:  # each architecture declines in its own way
            if is_out_of_memory(error):
                raise FairexplainError(f"{model.name} ran out of device memory on one text.") from error
            findings[trial.__name__] = False
    return findings[trial.__name__]


def gives_attention(model: "Classifier") -> bool:
    """A full token-by-token map for each layer, from one stack of layers."""
    config = model.backbone.config
    if config.is_encoder_decoder or hasattr(config, "attention_window"):
        return False
    batch = model.pad(model.encode([TEXT]))
    shapes: set[torch.Size] = set()
    model.run(batch, lambda layer: shapes.add(layer.shape[2:]))
    return shapes == {(batch.ids.shape[1],) * 2}


def gives_gradients(model: "Classifier") -> bool:
    batch = model.pad(model.encode([TEXT]))
    presence = torch.ones_like(batch.ids, dtype=torch.float32, requires_grad=True)
    with torch.enable_grad():
        torch.autograd.grad(model.faded_logits(batch, presence).sum(), presence)
    return True


def ignores_padding(model: "Classifier") -> bool:
    """FNet mixes padding in, as do the convolutions and pooling of some others."""
    return _answers_as_alone(model, *model.encode([TEXT, f"{TEXT}, " * 6]))


def ignores_other_texts(model: "Classifier") -> bool:
    """Dynamic quantisation takes its scale from the whole batch."""
    (tokens,) = model.encode([TEXT])
    reversed_text = np.array(tokens.ids)
    reversed_text[tokens.is_text] = reversed_text[tokens.is_text][::-1]
    other = replace(tokens, ids=reversed_text.tolist())
    return _answers_as_alone(model, tokens, other) and _answers_as_alone(model, other, tokens)


def _answers_as_alone(model: "Classifier", text: Tokens, beside: Tokens) -> bool:
    alone, batched = (model.logits(model.pad(batch))[0] for batch in ([text], [text, beside]))
    return bool((alone - batched).abs().max() <= 1e-5 + 5e-5 * alone.abs().max())
