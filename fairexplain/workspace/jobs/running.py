"""A job from its worker's side: wait for its turn, report progress, and record how it ended."""

import shutil
import time
import traceback
from collections.abc import Callable
from typing import Any

from fairexplain import files
from fairexplain.errors import CancelledError, FairexplainError
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.catalog import writing
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.records import Job

_REPORT_SECONDS = 0.5
_MOST_LOSSES = 400


class Running:
    def __init__(self, job_id: str, also: Progress = SILENT) -> None:
        self._folder = queue.job_folder(job_id)
        self.checkpoints = self._folder / "checkpoints"
        self.progress = Progress(self._report)
        self._also = also
        self._losses: list[dict[str, float]] = []
        self._reported_at = 0.0
        with queue.queue_lock():  # held by `submit` until the record is written
            self.job = queue.read_job(job_id)

    def run(self, work: Callable[["Running"], None]) -> Job:
        try:
            with writing():
                self._wait_for_turn()
                self.update(state="running", stage="Loading the models", started_at=time.time())
                work(self)
            self._end(state="done", stage="Done", progress=1.0)
        except (CancelledError, KeyboardInterrupt):
            self._end(state="cancelled")
        except FairexplainError as error:
            self._end(state="failed", error=str(error))
        except Exception as error:
            self._end(state="failed", error=f"{type(error).__name__}: {files.cause(error)}.")
            traceback.print_exc()
        return self.job

    def update(self, **changes: Any) -> None:
        self.job = self.job.changed(**changes)
        files.write_record(self._folder / queue.JOB_FILE, self.job, indent=None)

    def _wait_for_turn(self) -> None:
        while any(job.is_open and job.queued_at < self.job.queued_at for job in queue.list_jobs()):
            self._also.part(0, 0, "Waiting for an earlier job")(0)
            self._stop_if_cancelled()
            time.sleep(1)
        self._stop_if_cancelled()

    def _stop_if_cancelled(self) -> None:
        if (self._folder / queue.CANCEL_FILE).exists():
            raise CancelledError

    def _report(self, stage: str, fraction: float, losses: dict[str, float]) -> None:
        self._also.listen(stage, fraction, losses)
        if losses:
            if self._losses and losses["step"] <= self._losses[-1]["step"]:  # the job's next model
                self._losses = []
            self._losses.append({name: round(value, 4) for name, value in losses.items()})
        if stage != self.job.stage or time.monotonic() - self._reported_at > _REPORT_SECONDS:
            thinned = self._losses[:: len(self._losses) // _MOST_LOSSES + 1]
            self.update(stage=stage, progress=max(round(fraction, 4), self.job.progress), losses=thinned)
            self._reported_at = time.monotonic()
        self._stop_if_cancelled()

    def _end(self, **outcome: Any) -> None:
        (self._folder / queue.RESERVE_FILE).unlink(missing_ok=True)
        if outcome["state"] == "done":
            shutil.rmtree(self.checkpoints, ignore_errors=True)
        self.update(**outcome, ended_at=time.time())
