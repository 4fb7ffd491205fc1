"""Sharing work between the processes that `accelerate launch` started. With one process it is a plain loop."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from accelerate import PartialState
from accelerate.utils import gather_object

from fairexplain.memory import return_freed_memory
from fairexplain.models.device import device
from fairexplain.progress import SILENT, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_BETWEEN_TRIMS = 6


def processes() -> PartialState:
    return PartialState(cpu=device().type == "cpu")


def sharded(work: Callable[[Item], Result], items: Sequence[Item], progress: Progress = SILENT) -> list[Result]:
    """`work`'s result for each item, in order, on every process."""
    state = processes()
    own = range(state.process_index, len(items), state.num_processes)
    results = []
    for position in own:
        results.append((position, work(items[position])))
        progress(len(results) / len(own))
        if len(results) % _ITEMS_BETWEEN_TRIMS == 0:
            return_freed_memory()
    return [result for _, result in sorted(gather_object(results), key=lambda pair: pair[0])]
