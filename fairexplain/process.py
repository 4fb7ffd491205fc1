"""Set-up for the processes that are ours alone: the command, a job's worker and the server."""

import atexit
import ctypes
import gc
import os
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_MEBIBYTE = 2**20


def keep_freed_memory() -> None:
    """Otherwise each layer's output is handed back and faulted in again, which is a seventh of a forward pass."""
    if glibc := _glibc():
        glibc.mallopt(_M_MMAP_THRESHOLD, 32 * _MEBIBYTE)
        glibc.mallopt(_M_TRIM_THRESHOLD, 128 * _MEBIBYTE)


def return_freed_memory() -> None:
    """glibc keeps the freed batches that lie between small results, so a long run would grow with its rows."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@cache
def set_up_process() -> None:
    # Threads that spin while they wait starve each other on a busy machine. OpenMP reads this when torch is imported.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Importing torch and transformers makes a million lasting objects, and checking them is a quarter of a start.
    gc.set_threshold(50_000, 2, 2)
    atexit.register(gc.freeze)
    keep_freed_memory()


def is_public() -> bool:
    """Whether this is a server that others can reach, and so changes nothing and runs no user's code."""
    return os.environ.get("FAIREXPLAIN_PUBLIC", "").lower() not in ("", "0", "false", "no")


def is_first_process() -> bool:
    """Under `accelerate launch`, the one that prints and stores."""
    return os.environ.get("RANK", "0") == "0"
