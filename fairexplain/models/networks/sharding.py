"""Sharing work between the processes that `accelerate launch` started. With one process it is a plain loop."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object

from fairexplain.models.networks.device import device
from fairexplain.process import return_freed_memory
from fairexplain.progress import SILENT, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_BETWEEN_TRIMS = 2


class Alone:
    """Stands in for an Accelerator where there is one process.

    Accelerate keeps its state for the whole process, so a real one would take on, or fix, a caller's own settings.
    """

    process_index, num_processes, is_main_process = 0, 1, True
    backward = staticmethod(torch.Tensor.backward)
    clip_grad_norm_ = staticmethod(torch.nn.utils.clip_grad_norm_)

    def _as_it_is(self, given: Any = None, *_: Any, **__: Any) -> Any:
        return given

    prepare = unwrap_model = gather = pad_across_processes = reduce = wait_for_everyone = _as_it_is


def processes() -> Any:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return Alone()
    return Accelerator(
        cpu=device().type == "cpu",
        device_placement=False,  # it would move the network to the first GPU, whichever was chosen
        # Pairing runs two forward passes a step, and a broadcast between them breaks the backward pass.
        kwargs_handlers=[DistributedDataParallelKwargs(broadcast_buffers=False)],
    )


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
    results = gather_object(results) if state.num_processes > 1 else results
    return [result for _, result in sorted(results, key=lambda pair: pair[0])]
