"""Jobs are folders in the workspace, each with a process of its own that waits for its turn."""

import os
import secrets
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from fairexplain import files, limits
from fairexplain.errors import FairexplainError
from fairexplain.install import require
from fairexplain.paths import workspace_root
from fairexplain.workspace.catalog import writing
from fairexplain.workspace.jobs.records import Job, Request, made_model, pinned, process_birth, resolve
from fairexplain.workspace.loader import read_record

# Windows has no sessions. A group of its own keeps Ctrl-C from it, and a hidden console outlasts the user's.
_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000

JOB_FILE = "job.json"
CANCEL_FILE = "cancel"
RESERVE_FILE = "reserve"
_RESERVE_BYTES = 2**18


def spawn_worker(job_folder: Path) -> int:
    detached: dict[str, Any] = (
        {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
        if psutil.WINDOWS
        else {"start_new_session": True}
    )
    with (job_folder / "log.txt").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fairexplain.workspace.jobs.worker", job_folder.name],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"FAIREXPLAIN_HOME": str(workspace_root())},
            **detached,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would linger as a zombie
    return process.pid


def job_folder(job_id: str) -> Path:
    return workspace_root() / "jobs" / files.check_name(job_id, "job")


def queue_lock() -> FileLock:
    return FileLock(workspace_root() / "jobs" / ".queue.lock")


def list_jobs() -> list[Job]:
    """Oldest first."""
    jobs = (_read(path) for path in workspace_root().glob(f"jobs/[!.]*/{JOB_FILE}"))
    return sorted(filter(None, jobs), key=lambda job: job.queued_at)


def read_job(job_id: str) -> Job:
    if not (job := _read(job_folder(job_id) / JOB_FILE)):
        raise FairexplainError(f"There is no job {job_id!r}.")
    return job


def submit(request: Request, *, spawn: bool = True, job_id: str | None = None, once: bool = False) -> Job:
    """Queue a job. Without `spawn` the calling process is its worker, and must run it.

    With `once`, a job in the queue that does the same is returned in its place.
    """
    if request.task != "measure":
        require(f"The job “{request.title}”")
    request = pinned(request)
    with writing(), queue_lock():
        waiting = [job for job in list_jobs() if job.is_open]
        if once and (same := [job for job in waiting if request.repeats(job.request)]):
            return same[0]
        limits.check(len(waiting) + 1, limits.QUEUED_JOBS, "jobs in the queue")
        if job_id in {job.id for job in waiting}:
            raise FairexplainError(f"Job {job_id} is already under way.")
        if request.model and request.model.casefold() in promised_names(request.study):
            raise FairexplainError(f"A job in the queue is already making {request.model!r}. Choose another name.")
        job_id = job_id or f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        folder = job_folder(job_id)
        folder.mkdir(exist_ok=True)
        (folder / CANCEL_FILE).unlink(missing_ok=True)
        # Given up when the job ends, so that even on a full disk there is room to say why.
        (folder / RESERVE_FILE).write_bytes(os.urandom(_RESERVE_BYTES))
        pid = spawn_worker(folder) if spawn else os.getpid()
        job = Job(id=job_id, request=request, pid=pid, process_birth=process_birth(pid), queued_at=time.time())
        files.write_record(folder / JOB_FILE, job)
    return job


def resume(job_id: str) -> Job:
    """Queue an unfinished job again. It goes on from its checkpoint."""
    job = read_job(job_id)
    if job.is_open:
        raise FairexplainError(f"Job {job_id} is already under way.")
    if job.state != "done" and made_model(job):  # it was stopped with nothing left to do
        return _rewrite(job.changed(state="done", stage="Done", progress=1.0).model_copy(update={"error": None}))
    if why := obstacle(job):
        raise FairexplainError(f"Job {job_id} can't be resumed. {why}")
    return submit(job.request, job_id=job_id)


def obstacle(job: Job) -> str | None:
    """Why a job that has ended can't be resumed."""
    if job.state == "done":
        return "It is done."
    if job.request.task == "unknown":
        return job.error
    try:
        job.request.settings.check_limits()
        study, _ = resolve(job.request)
    except FairexplainError as error:
        return str(error)
    if (name := job.request.model) and name.casefold() in study.taken_names() and not made_model(job):
        return f"Another model has taken the name {name!r}. Rename that one first."
    return None


def forget(job_id: str) -> None:
    """Remove the record, log and checkpoints of a job that has ended."""
    with writing(), queue_lock():
        if read_job(job_id).is_open:
            raise FairexplainError(f"Job {job_id} is under way. Cancel it first.")
        files.discard(job_folder(job_id))


def forget_study(study: str) -> None:
    """So that a later study of that name starts with no history."""
    for job in list_jobs():
        if job.request.study.casefold() == study.strip().casefold():
            forget(job.id)


def follow_rename(study: str, new_name: str) -> None:
    for job in list_jobs():
        if job.request.study.casefold() == study.strip().casefold():
            _rewrite(job.changed(request=job.request.changed(study=new_name)))


def cancel(job_id: str) -> None:
    if not read_job(job_id).is_open:
        raise FairexplainError(f"Job {job_id} has already ended.")
    with writing():
        (job_folder(job_id) / CANCEL_FILE).touch()


def is_cancelling(job: Job) -> bool:
    return (job_folder(job.id) / CANCEL_FILE).exists()


def open_jobs(study: str) -> list[Job]:
    return [job for job in list_jobs() if job.is_open and job.request.study.casefold() == study.strip().casefold()]


def promised_names(study: str) -> set[str]:
    return {job.request.model.casefold() for job in open_jobs(study) if job.request.model}


def check_idle(study: str) -> None:
    if open_jobs(study):
        raise FairexplainError(f"A job is working on {study}. Wait for it, or cancel it.")


def _rewrite(job: Job) -> Job:
    with writing(), queue_lock():
        files.write_record(job_folder(job.id) / JOB_FILE, job, indent=None)
    return job


def _read(path: Path) -> Job | None:
    """A job whose record is damaged has failed. None if it is gone."""
    try:
        return _as_it_stands(path)
    except FairexplainError as error:
        if not path.exists():
            return None
        return Job(
            id=path.parent.name,
            request=Request(task="unknown", study=""),
            state="failed",
            stage="Unknown",
            error=str(error),
            pid=0,
            process_birth=0,
            queued_at=path.stat().st_mtime,
        )


def _as_it_stands(path: Path) -> Job:
    job = read_record(path, Job)
    if not job.is_open or job.worker_is_alive:
        return job
    job = read_record(path, Job)  # it may have finished between the two looks
    if not job.is_open or job.worker_is_alive:
        return job
    if path.with_name(CANCEL_FILE).exists():
        return job.changed(state="cancelled")
    return job.changed(state="interrupted", error="Its process was killed, or the machine went down.")
