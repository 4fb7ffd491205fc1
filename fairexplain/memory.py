"""Tuning glibc's allocator, whose defaults don't suit a run of batches. Elsewhere these do nothing."""

import ctypes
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
