"""Which device runs the models, and how much goes to it at once."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch
from accelerate.utils.memory import should_reduce_batch_size

from fairexplain.errors import FairexplainError
from fairexplain.files import cause

_mps_lock = threading.RLock()


@cache
def device() -> torch.device:
    """CUDA, MPS or the CPU, whichever is there. FAIREXPLAIN_DEVICE overrides the choice."""
    if name := os.environ.get("FAIREXPLAIN_DEVICE", "").strip():
        return _named(name)
    found = (
        _own_gpu() if torch.cuda.is_available() else torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    )
    try:
        _try_out(found)
    except Exception as error:  # a GPU may be too old for this build of torch, or be full
        logging.getLogger("fairexplain").warning(f"The GPU can't be used ({cause(error)}), so the CPU is.")
        return torch.device("cpu")
    return found


def device_name() -> str:
    if device().type == "cuda":
        return torch.cuda.get_device_name(device())
    return "Apple GPU" if device().type == "mps" else device().type.upper()


def batch_tokens() -> int:
    """A CPU is fastest while a batch fits its cache; a GPU, when the batch fills a fair part of its memory."""
    if device().type == "cuda":
        free_bytes, _ = torch.cuda.mem_get_info(device())
        return min(max(free_bytes // 2**19, 1024), 65_536)
    return 4096 if device().type == "mps" else 1024


def has_fast_bfloat16() -> bool:
    """Before Ampere, CUDA only emulates it, which is slower than float32."""
    if device().type != "cuda":
        return False
    with torch.cuda.device(device()):
        return torch.cuda.is_bf16_supported(including_emulation=False)


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an exception for it. MPS and the CPU raise a plain RuntimeError."""
    too_large_for_mps = isinstance(error, RuntimeError) and str(error).startswith("Invalid buffer size")
    return isinstance(error, torch.OutOfMemoryError) or should_reduce_batch_size(error) or too_large_for_mps


@contextmanager
def device_turn() -> Iterator[None]:
    """Surrounds all work on the device, as MPS is not safe across threads. Take it before any other lock."""
    with _mps_lock if device().type == "mps" else nullcontext():
        yield


def _own_gpu() -> torch.device:
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


def _named(name: str) -> torch.device:
    try:
        chosen = _own_gpu() if name.lower() == "cuda" else torch.device(name.lower())
        _try_out(chosen)
    except Exception as error:  # torch raises four kinds, depending on the device and on how it was built
        raise FairexplainError(
            f"FAIREXPLAIN_DEVICE is {name!r}, which is not a device that torch can use here. Set it to cpu, cuda, "
            "cuda:N or mps, or unset it."
        ) from error
    if name.lower().startswith("cuda:") and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise FairexplainError(
            f"FAIREXPLAIN_DEVICE is {name!r}, but each process needs a GPU of its own. Choose them with "
            "CUDA_VISIBLE_DEVICES."
        )
    return chosen


def _try_out(chosen: torch.device) -> None:
    torch.ones(1, device=chosen).add(1).item()  # a kernel, since memory alone can be had on any GPU
