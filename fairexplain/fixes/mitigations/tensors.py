"""Training state as flat tensors, so that it is stored in safetensors and never pickled."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor
    from torch.optim import Optimizer

Tensors = dict[str, "Tensor"]


def sections(**parts: Mapping[str, Tensor]) -> Tensors:
    return {f"{name}/{key}": tensor for name, part in parts.items() for key, tensor in part.items()}


def section(tensors: Tensors, name: str) -> Tensors:
    return {key.partition("/")[2]: tensor for key, tensor in tensors.items() if key.startswith(f"{name}/")}


def optimizer_tensors(optimizer: Optimizer) -> Tensors:
    return sections(**{str(index): state for index, state in optimizer.state_dict()["state"].items()})


def restore_optimizer(optimizer: Optimizer, tensors: Tensors) -> None:
    indices = {key.partition("/")[0] for key in tensors}
    state = {int(index): section(tensors, index) for index in indices}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
