"""Which device runs the models, and how much goes to it at once."""

import os
from functools import cache

import torch


@cache
def device() -> torch.device:
    """CUDA, MPS or the CPU, whichever is there. FAIREXPLAIN_DEVICE overrides the choice."""
    if chosen := os.environ.get("FAIREXPLAIN_DEVICE"):
        return torch.device(chosen)
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def device_name() -> str:
    if device().type == "cuda":
        return torch.cuda.get_device_name(device())
    return "Apple GPU" if device().type == "mps" else "CPU"


def batch_tokens() -> int:
    """A CPU is fastest while a batch fits its cache; a GPU, when the batch fills a fair part of its memory."""
    if device().type == "cuda":
        free_bytes, _ = torch.cuda.mem_get_info(device())
        return min(max(free_bytes // 2**19, 1024), 65_536)
    return 4096 if device().type == "mps" else 1024
