"""Set-up for the processes that are ours alone: the command, a job's worker and the server."""

import atexit
import gc
import os
from functools import cache

from fairexplain.memory import keep_freed_memory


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
