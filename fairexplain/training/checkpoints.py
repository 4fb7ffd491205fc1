"""Training state as flat tensors, so that it is stored in safetensors and never pickled."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from fairexplain.studies.files import staged

Tensors = dict[str, torch.Tensor]


def sections(**parts: Mapping[str, torch.Tensor]) -> Tensors:
    return {f"{name}/{key}": tensor for name, part in parts.items() for key, tensor in part.items()}


def section(tensors: Tensors, name: str) -> Tensors:
    return {key.partition("/")[2]: tensor for key, tensor in tensors.items() if key.startswith(f"{name}/")}


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> Tensors:
    return sections(**{str(index): state for index, state in optimizer.state_dict()["state"].items()})


def restore_optimizer(optimizer: torch.optim.Optimizer, tensors: Tensors) -> None:
    indices = {key.partition("/")[0] for key in tensors}
    state = {int(index): section(tensors, index) for index in indices}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def write(path: Path, tensors: Tensors) -> None:
    with staged(path) as draft:
        draft.write_bytes(save({key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}))


def read(path: Path) -> Tensors | None:
    """None if there is no usable checkpoint; the run then starts over and loses only time."""
    try:
        return load_file(path)
    except (FileNotFoundError, SafetensorError):
        return None
