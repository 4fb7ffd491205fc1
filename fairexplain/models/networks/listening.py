"""Handing each layer's attention to a listener as the forward pass makes it.

Stock SDPA returns no attention, and eager attention returns it after dropout and keeps every layer.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface

Listener = Callable[[torch.Tensor], None]  # takes [batch, heads, queries, keys]

_IMPLEMENTATION = "fairexplain"
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def wire(network: Any) -> None:
    """Route a model's attention through this module, if its architecture allows that."""
    if hasattr(sys.modules[type(network).__module__], "eager_attention_forward"):
        network.set_attn_implementation(_IMPLEMENTATION)


def forward(network: Any, config: Any, listener: Listener | None, **inputs: Any) -> Any:
    if listener and config._attn_implementation != _IMPLEMENTATION:
        output = network(**inputs, output_attentions=True)
        for layer in getattr(output, "attentions", None) or ():
            listener(layer)
        return output
    token = _listener.set(listener)
    try:
        return network(**inputs)
    finally:
        _listener.reset(token)


def _attend(module: Any, *tensors: Any, dropout: float = 0.0, **options: Any) -> tuple[torch.Tensor, None]:
    eager = sys.modules[type(module).__module__].eager_attention_forward
    output, attention = eager(module, *tensors, dropout=dropout, **options)
    if listener := _listener.get():
        listener(eager(module, *tensors, dropout=0.0, **options)[1] if dropout else attention)
    return output, None


AttentionInterface.register(_IMPLEMENTATION, _attend)
# Without a mask function under the same name, padding is attended.
AttentionMaskInterface.register(_IMPLEMENTATION, AttentionMaskInterface()["eager"])
