"""A job that is resumed does its own work on its own models, or says why it can't."""

import shutil

import pytest

from fairexplain import api
from fairexplain.api import managing
from fairexplain.errors import FairexplainError
from fairexplain.progress import Progress
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.requests import retrain_request
from tests.pages import add_twin
from tests.support import set_state, strict_json, work_on

pytestmark = pytest.mark.usefixtures("no_workers")


def queued(study, steps=2):
    return queue.submit(retrain_request(study, "control", {"steps": steps}, name="mine"))


def test_another_model_with_its_name_is_not_its_work(small):
    job_id = set_state(queued(small), "cancelled")
    add_twin(small, "Mine", method="control", start_id=small.model("vanilla").record.id)
    with pytest.raises(FairexplainError, match="Another model has taken the name 'mine'"):
        queue.resume(job_id)
    assert queue.read_job(job_id).state == "cancelled"


def test_it_follows_renames_goes_on_from_a_cancel_and_knows_its_own_model(small):
    job, start_id = queued(small, steps=4), small.model("vanilla").record.id
    cancelling = Progress(lambda stage, fraction, losses: losses and queue.cancel(job.id))
    assert work_on(job.id, also=cancelling).state == "cancelled"
    managing.rename("small", "moved", model="vanilla")
    add_twin(small, "vanilla", like="moved")
    managing.rename("small", "renamed")

    assert queue.resume(job.id).request.title == "Train mine from moved"
    steps = []
    done = work_on(job.id, also=Progress(lambda stage, fraction, losses: losses and steps.append(losses["step"])))
    assert (done.state, steps) == ("done", [2, 3, 4])
    assert open_study("renamed").model("mine").record.start_id == start_id

    set_state(done, "interrupted", error="Killed just after its model appeared.")
    managing.rename("renamed", "kept", model="mine")
    assert (queue.resume(job.id).state, queue.read_job(job.id).error) == ("done", None)
    assert "mine" not in open_study("renamed").models


def test_a_model_that_has_taken_its_starts_name_is_not_its_start(small):
    job_id = set_state(queued(small), "interrupted")
    add_twin(small, "other")
    managing.delete("small", model="vanilla")
    managing.rename("small", "vanilla", model="other")
    with pytest.raises(FairexplainError, match="vanilla, has been deleted"):
        queue.resume(job_id)


def test_a_study_that_has_taken_its_studys_name_is_not_its_study(small, tmp_path):
    job_id = set_state(queued(small), "interrupted")
    shutil.rmtree(small.folder)  # as by hand, which leaves its jobs
    api.export("demo", tmp_path / "demo.zip")
    api.import_study(tmp_path / "demo.zip", "small")
    with pytest.raises(FairexplainError, match="another has its name"):
        queue.resume(job_id)


@pytest.mark.parametrize("damage", ["{", "", "[]", '{"format": 99}', "[" * 100_000], ids=len)
def test_a_damaged_record_is_listed_until_it_is_forgotten(run, small, damage):
    job = queued(small)
    (queue.job_folder(job.id) / queue.JOB_FILE).write_text(damage)
    (listed,) = strict_json(run("jobs", "--json").out)
    assert (listed["id"], listed["state"]) == (job.id, "failed")
    assert "job.json is" in listed["error"]
    assert "job.json is" in run("jobs", "--resume", job.id).err
    assert "No jobs yet" in run("jobs", "--forget", job.id).out


def test_a_job_under_way_is_not_forgotten(run, small):
    assert "Cancel it first" in run("jobs", "--forget", queued(small).id).err
