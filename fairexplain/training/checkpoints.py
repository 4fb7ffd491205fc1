"""A run's saved state."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save

from fairexplain.mitigations.tensors import Tensors
from fairexplain.studies.files import staged


def write(path: Path, tensors: Tensors) -> None:
    with staged(path) as draft:
        draft.write_bytes(save({key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}))


def read(path: Path) -> Tensors | None:
    """None if there is no usable checkpoint; the run then starts over and loses only time."""
    try:
        return load(path.read_bytes())  # Windows can't replace a file that is mapped
    except (FileNotFoundError, SafetensorError):
        return None
