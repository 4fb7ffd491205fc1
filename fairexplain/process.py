"""Set-up for the processes that are ours alone: the command, a job's worker and the server."""

import atexit
import gc
from functools import cache


@cache
def collect_garbage_seldom() -> None:
    """Importing torch and transformers makes a million lasting objects, and checking them is a quarter of a start."""
    gc.set_threshold(50_000, 2, 2)
    atexit.register(gc.freeze)
