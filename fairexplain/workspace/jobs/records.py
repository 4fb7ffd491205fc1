"""What a job is asked to do, how far it has come, and the study and models that it is about."""

import re
import time
from typing import Any, Literal

import psutil

from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.records import FORMAT, Digest, Record
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.manifest import MEND, Goal
from fairexplain.workspace.study import StoredModel, StoredStudy

State = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]


_CLOCK_SLACK = 2  # seconds: elsewhere a process's start is dated by a clock that is adjusted


class Request(Record):
    task: Literal["retrain", "mend", "trace", "sweep", "faithfulness", "build", "measure", "unknown"]
    study: str
    model: str | None = None  # that a retrain or a mend makes
    method: str | None = None
    start: str | None = None  # the model to start from, or to score
    target: str | None = None  # where the study has several
    settings: Settings = Settings()
    lambdas: tuple[float, ...] = ()
    rows: int = 0
    goal: Goal | None = None
    # Names can pass to other things while a job waits to be resumed, so queueing adds what they stood for.
    data_id: Digest | None = None
    start_id: Digest | None = None

    @property
    def title(self) -> str:
        return {
            "retrain": f"Train {self.model}" + (f" from {self.start}" if self.start else ""),
            "mend": f"{'Mend' if self.method == MEND else 'Correct'} {self.start} as {self.model}",
            "trace": f"Find the fixes of {self.start}",
            "sweep": f"Sweep λ from {self.start}",
            "faithfulness": f"Score the faithfulness of {self.start}",
            "build": f"Build {self.study}",
            "measure": f"Measure {self.study}",
            "unknown": "A job whose record is damaged",
        }[self.task]

    def repeats(self, other: "Request") -> bool:
        """Whether they differ at most in the number that keeps two runs' names apart."""
        first, second = (each.changed(model=re.sub(r"-run\d+$", "", each.model or "")) for each in (self, other))
        return first == second


class Job(Record):
    format: int = FORMAT
    id: str
    request: Request
    state: State = "queued"
    pid: int
    process_birth: float  # tells the worker from a later process that was given its id
    queued_at: float
    started_at: float | None = None
    ended_at: float | None = None
    stage: str = "Waiting for its turn"
    progress: float = 0.0
    device: str | None = None
    losses: tuple[dict[str, float], ...] = ()
    error: str | None = None
    model_id: Digest | None = None  # of what a retrain made, noted just before it appears

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def worker_is_alive(self) -> bool:
        try:
            return abs(process_birth(self.pid) - self.process_birth) < (0.005 if psutil.LINUX else _CLOCK_SLACK) and (
                psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
            )
        except psutil.Error:
            return False

    @property
    def seconds_left(self) -> float | None:
        if self.state != "running" or not self.started_at or self.progress < 0.03:
            return None
        return (time.time() - self.started_at) * (1 - self.progress) / self.progress

    def to_dict(self) -> dict[str, Any]:
        shown = self.model_dump(include={"id", "state", "pid", "progress", "stage", "error"})
        return shown | self.request.model_dump(include={"task", "study", "model"})


def process_birth(pid: int) -> float:
    """Linux dates processes from boot, so there this is kept clear of changes to the clock."""
    return psutil.Process(pid).create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def pinned(request: Request) -> Request:
    """With the identities behind its names, and the names that those have now."""
    study, start = resolve(request)
    if start:
        request = request.changed(start=start.name, start_id=start.record.id)
    return request.changed(study=study.name, data_id=study.manifest.data_id)


def resolve(request: Request) -> tuple[StoredStudy, StoredModel | None]:
    """The study, and the model to start from."""
    study = open_study(request.study).about(request.target)
    if not is_about(request, study):
        raise FairexplainError(f"The study that was named {request.study} is gone, and another has its name.")
    name = study.name_of(request.start_id) if request.start_id else request.start
    if request.start and not name:
        raise FairexplainError(f"The model that it starts from, {request.start}, has been deleted.")
    return study, study.model(name) if name else None


def is_about(request: Request, study: StoredStudy) -> bool:
    same_name = request.study.strip().casefold() == study.name.casefold()
    return same_name and request.data_id in (None, study.manifest.data_id)


def made_model(job: Job, study: StoredStudy | None = None) -> str | None:
    """The present name of the model that the job made, if it is there."""
    if not job.model_id and (job.state != "done" or not job.request.model):
        return None
    study = study or open_study(job.request.study)
    if job.model_id:
        return study.name_of(job.model_id)
    return job.request.model if job.request.model in study.models else None  # its record has only the name
