"""Jobs are folders in the workspace, each with a process of its own that waits for its turn.

No server owns them, so they outlive one, and any number of servers see the same queue.
"""

import os
import secrets
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from fairexplain import limits
from fairexplain.errors import FairexplainError
from fairexplain.jobs.records import Job, Request, process_birth
from fairexplain.paths import workspace_root
from fairexplain.studies import files
from fairexplain.studies.workspace import writing

JOB_FILE = "job.json"
CANCEL_FILE = "cancel"
RESERVE_FILE = "reserve"
_RESERVE_BYTES = 2**18


def job_folder(job_id: str) -> Path:
    return workspace_root() / "jobs" / files.check_name(job_id, "job")


def queue_lock() -> FileLock:
    return FileLock(workspace_root() / "jobs" / ".queue.lock")


def list_jobs() -> list[Job]:
    """Oldest first. A job whose record is damaged is left out."""
    jobs = []
    for path in workspace_root().glob(f"jobs/*/{JOB_FILE}"):
        with suppress(FairexplainError):
            jobs.append(read_job(path.parent.name))
    return sorted(jobs, key=lambda job: job.queued_at)


def read_job(job_id: str) -> Job:
    path = job_folder(job_id) / JOB_FILE
    if not path.exists():
        raise FairexplainError(f"There is no job {job_id!r}.")
    job = files.read_record(path, Job)
    if not job.is_open or job.worker_is_alive:
        return job
    job = files.read_record(path, Job)  # it may have finished between the two looks
    if not job.is_open or job.worker_is_alive:
        return job
    if path.with_name(CANCEL_FILE).exists():
        return job.changed(state="cancelled")
    return job.changed(state="interrupted", error="Its process was killed, or the machine went down.")


def submit(request: Request, *, spawn: bool = True, job_id: str | None = None) -> Job:
    """Queue a job. Without `spawn` the calling process is its worker, and must run it."""
    with writing(), queue_lock():
        waiting = [job for job in list_jobs() if job.is_open]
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
        pid = _spawn(job_id) if spawn else os.getpid()
        job = Job(id=job_id, request=request, pid=pid, process_birth=process_birth(pid), queued_at=time.time())
        files.write_record(folder / JOB_FILE, job)
    return job


def resume(job_id: str) -> Job:
    """Queue an unfinished job again. It goes on from its checkpoint."""
    job = read_job(job_id)
    if job.state == "done":
        raise FairexplainError(f"Job {job_id} is done.")
    return submit(job.request, job_id=job_id)


def cancel(job_id: str) -> None:
    if not read_job(job_id).is_open:
        raise FairexplainError(f"Job {job_id} has already ended.")
    with writing():
        (job_folder(job_id) / CANCEL_FILE).touch()


def open_jobs(study: str) -> list[Job]:
    return [job for job in list_jobs() if job.is_open and job.request.study.casefold() == study.strip().casefold()]


def promised_names(study: str) -> set[str]:
    return {job.request.model.casefold() for job in open_jobs(study) if job.request.model}


def check_idle(study: str) -> None:
    if open_jobs(study):
        raise FairexplainError(f"A job is working on {study}. Wait for it, or cancel it.")


def _spawn(job_id: str) -> int:
    environment = os.environ | {"FAIREXPLAIN_HOME": str(workspace_root())}
    with (job_folder(job_id) / "log.txt").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fairexplain.building.worker", job_id],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would linger as a zombie
    return process.pid
