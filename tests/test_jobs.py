"""The queue, and faults, with real processes."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from fairexplain import api, limits
from fairexplain.errors import CancelledError, FairexplainError
from fairexplain.progress import Progress
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.jobs.requests import retrain_request
from fairexplain.workspace.jobs.worker import run_here
from tests.support import ended, run_process, set_state, strict_json, wait_for


def models():
    return list(open_study("small").models)


def start(name, steps):
    return api.train("small", "ibm", name=name, background=True, settings={"steps": steps})["job"]


def test_jobs_take_turns_and_outlive_the_process_that_queued_them(small):
    queued = run_process(
        "train", "--study", "small", "--method", "ibm", "--set", "steps=100000", "--background", "--json"
    )
    endless, second, third = strict_json(queued.stdout)["job"], start("second", 5), start("third", 5)
    job = wait_for(lambda: (job := queue.read_job(endless)).losses and job)
    assert set(job.losses[0]) == {"step", "loss", "R"}
    assert [job["state"] for job in api.jobs()] == ["running", "queued", "queued"]
    with pytest.raises(FairexplainError, match="already making 'second'"):
        start("second", 5)
    queue.cancel(third)
    assert ended(third).state == "cancelled"
    queue.cancel(endless)
    assert (ended(endless).state, ended(second).state) == ("cancelled", "done")
    assert ended(second).started_at >= ended(endless).ended_at
    assert models() == ["vanilla", "second"]


@pytest.mark.parametrize("stage", ["Training", "Measuring"])
def test_a_killed_job_says_so_lists_nothing_and_resumes_to_the_same_weights(small, home, stage):
    job_id = start("killed", 120)
    job = wait_for(lambda: (job := queue.read_job(job_id)).stage.startswith(stage) and job)
    psutil.Process(job.pid).kill()
    assert ended(job_id).state == "interrupted"
    assert "killed" in ended(job_id).error
    assert models() == ["vanilla"]
    queue.resume(job_id)
    resumed = ended(job_id)
    assert resumed.state == "done"
    assert all(losses["step"] > 1 for losses in resumed.losses), "it did not start over"
    api.train("small", "ibm", name="whole", settings={"steps": 120})
    killed, whole = (
        model["probabilities"]
        for model in api.explain("my dorm", study="small", models=["killed", "whole"]).to_dict()["models"]
    )
    assert killed == pytest.approx(whole, abs=1e-3)
    assert not list(home.glob("studies/small/models/.staging-*"))


def test_a_cancel_while_saving_leaves_no_model(small):
    def cancel_on_save(stage, fraction, losses):
        if stage == "Saving":
            queue.cancel(api.jobs()[0]["id"])

    with pytest.raises(CancelledError):
        run_here(retrain_request(small, "ibm", {}), Progress(cancel_on_save))
    assert ([job["state"] for job in api.jobs()], models()) == (["cancelled"], ["vanilla"])


def test_a_process_that_took_over_a_workers_id_is_not_the_worker(small):
    job = queue.submit(Request(task="build", study="small"), spawn=False)
    assert queue.read_job(job.id).state == "queued"
    set_state(job, "running", process_birth=job.process_birth - 1)
    assert queue.read_job(job.id).state == "interrupted"
    assert api.train("small", "control")["model"] == "control", "the queue moves on"


def test_a_full_queue_refuses(small, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_JOBS", 1)
    queue.submit(Request(task="build", study="small"), spawn=False)
    with pytest.raises(FairexplainError, match="2 jobs in the queue; the limit is 1"):
        start("more", 1)


def test_without_the_hub_a_cached_backbone_works_and_a_missing_one_is_named(tmp_path):
    api.explain("so that the backbone is cached", study="demo")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        command = ("explain", "my dorm lamp", "--study", "demo", "--json")
        uncached = offline | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
        with ThreadPoolExecutor() as pool:
            cached, missing = pool.map(lambda each: run_process(*command, env=each), (offline, uncached))
    assert strict_json(cached.stdout)["helper"]["prediction"] == "younger"
    assert missing.returncode == 2
    assert "Could not load sentence-transformers/all-MiniLM-L6-v2" in missing.stderr
    assert "Traceback" not in missing.stderr
