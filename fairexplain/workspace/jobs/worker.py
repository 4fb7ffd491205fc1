"""The process behind a job: `python -m fairexplain.workspace.jobs.worker JOB_ID`."""

import sys
from collections.abc import Callable
from pathlib import Path

from fairexplain.errors import CancelledError, FairexplainError
from fairexplain.process import is_first_process, set_up_process
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.records import Job, Request, resolve
from fairexplain.workspace.jobs.running import Running
from fairexplain.workspace.measuring import measure_all


def run_here(request: Request, progress: Progress = SILENT) -> Job | None:
    """Queue a job and work on it in this process. Under `accelerate launch` only the first keeps a record."""
    if not is_first_process():
        perform(request, None, SILENT)
        return None
    job = Running(queue.submit(request, spawn=False).id, progress).run(_work)
    if job.state == "cancelled":
        raise CancelledError
    if job.state == "failed":
        raise FairexplainError(job.error)
    return job


def perform(
    request: Request, checkpoints: Path | None, progress: Progress, made: Callable[[str], None] = lambda _: None
) -> None:
    study, start = resolve(request)
    if request.task == "measure":
        measure_all(study, progress)
        return
    from fairexplain.workspace.jobs.tasks import Tasks  # a job that is still queued holds no torch

    tasks = Tasks(study, checkpoints)
    if request.task == "build":
        tasks.build(progress)
    elif request.task == "retrain" and request.model and request.method:
        tasks.retrain(request.model, request.method, start, request.settings, progress, made)
    elif request.task == "mend" and request.model and start and request.goal:
        tasks.mend(request.model, start, request.goal, progress, made)
    elif request.task == "trace" and start and request.goal:
        tasks.trace(start, request.goal, progress)
    elif request.task == "sweep" and start and request.method:
        tasks.sweep(start, request.method, request.lambdas, request.settings, progress)
    elif request.task == "faithfulness" and start:
        tasks.search_faithfulness(start, request.rows, progress)


def _work(running: Running) -> None:
    if running.job.request.task != "measure":  # which may need no torch
        from fairexplain.models.networks.device import device_name

        running.update(device=device_name())
    perform(running.job.request, running.checkpoints, running.progress, lambda made: running.update(model_id=made))


if __name__ == "__main__":
    set_up_process()
    Running(sys.argv[1]).run(_work)
