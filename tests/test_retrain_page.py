import pytest

from fairexplain import api, files
from fairexplain.api import managing
from fairexplain.api.training import measure
from fairexplain.workspace.analyses import load_sweep
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.requests import retrain_request, trace_request
from fairexplain.workspace.study import MODEL_FILE
from tests import tiny
from tests.pages import add_twin, drawn, every, open_page, the, words
from tests.support import set_state, work_on

pytestmark = pytest.mark.usefixtures("no_workers")


def retrain(app):
    return drawn(the(app.button, "Retrain").click())


def test_the_start_stays_when_a_job_adds_a_model_and_does_not_pass_to_another(small):
    add_twin(small, "second")
    app = drawn(the(open_page("retrain", "small").selectbox, "Start from").select("second"))
    add_twin(small, "new")
    retrain(app)
    (job,) = queue.list_jobs()
    assert job.request.start == "second"
    set_state(job, "cancelled")
    managing.delete("small", model="second")
    assert the(drawn(app).button, "Retrain").disabled


def test_a_double_click_queues_one_job_and_another_choice_another(small):
    app = retrain(retrain(open_page("retrain", "small")))
    assert len(queue.list_jobs()) == 1
    retrain(drawn(the(app.number_input, "Seed").set_value(1)))
    assert [job.request.model for job in queue.list_jobs()] == ["parity+ibm-5", "parity+ibm-5-run2"]


def test_every_job_that_can_resume_offers_it(small):
    states = {"a": "interrupted", "b": "cancelled", "c": "failed", "taken": "cancelled", "e": "done", "f": "queued"}
    ids = {name: set_state(queue.submit(retrain_request(small, "ibm", {}, name=name)), states[name]) for name in states}
    add_twin(small, "taken")
    app = open_page("retrain", "small")
    assert [button.key for button in every(app.button, "Resume")] == [f"resume-{ids[name]}" for name in "cba"]
    assert "has taken the name" in words(app.info)
    app = drawn(app.button(key=f"resume-{ids['b']}").click())
    drawn(app.button(key=f"discard-{ids['c']}").click())
    assert {job.request.model: job.state for job in queue.list_jobs() if job.request.model in "abc"} == {
        "a": "interrupted",
        "b": "queued",
    }


def test_a_control_applies_or_is_disabled(small):

    def enabled(app):
        controls = [*app.main.selectbox, *app.number_input, *app.text_input, *app.slider]
        return {control.label for control in controls if not control.disabled}

    app = drawn(the(open_page("retrain", "small").number_input, "Steps").set_value(2))
    assert enabled(app) == {
        "Start from",
        "λ",
        "Name",
        "Exempt words",
        "Steps",
        "Seed",
        "Parity's weight",
        "How far parity lowers a risk difference",
    }
    app = drawn(the(app.button_group, "Mitigations").set_value(["dropout"]))
    assert enabled(app) == {"Name", "Epochs", "Seed"}
    retrain(drawn(the(app.number_input, "Epochs").set_value(0.5)))
    (job,) = queue.list_jobs()
    assert (job.request.start, job.request.settings.epochs) == (None, 0.5)


def test_a_study_whose_brought_model_is_deleted_warns_first_and_can_be_built(reviews, backbone):
    mine = tiny.network_of("bert"), tiny.tokenizer_of("bert")
    api.create("own", reviews.head(120), model=mine, backbone=backbone, settings={"epochs": 0.2})
    app = open_page("manage", "own")
    assert "the classifier that you brought" in words(app.warning)
    drawn(every(app.button, "Delete")[0].click())
    drawn(the(open_page("curves", "own").button, "Build the study").click())
    assert work_on(queue.list_jobs()[-1].id).state == "done"
    assert list(open_study("own").models) == ["vanilla"]
    assert not every(open_page("curves", "own").button, "Build the study")


def test_the_slider_starts_at_the_suggested_weight():
    study = open_study("reviews-gender")
    suggested = load_sweep(study, study.model("vanilla").record.id, "ibm").suggestion(0.5).setting
    assert suggested != study.manifest.recipe.settings.ibm_lambda
    assert the(open_page("retrain", "reviews-gender", budget="50", mitigations="ibm").slider, "λ").value == suggested


@pytest.mark.parametrize("name", ["demo", "dialect", "toxicity-gender", "reviews-gender", "hate-race"])
def test_every_bundled_study_shows_what_each_weight_costs(name):
    app = open_page("retrain", name)
    assert "Suggested: λ" in words(app.caption)
    assert "Run a sweep to" not in words(app.caption)


def test_one_press_trains_the_recipe_that_works(part_of_demo):
    retrain(open_page("retrain", "demo"))
    (job,) = queue.list_jobs()
    bundled = open_study("demo").model("parity+ibm").record
    assert (job.request.method, job.request.settings.steps) == (bundled.method, bundled.settings.steps)


def test_a_job_that_is_being_cancelled_says_so(small):
    queue.cancel(queue.submit(retrain_request(small, "ibm", {})).id)
    assert the(open_page("retrain", "small").button, "Cancelling").disabled


def test_a_function_with_a_helper_is_offered_a_fix_or_a_plain_model(small):
    record = small.model("vanilla").record.changed(kind="function", method="brought")
    files.write_record(small.model("vanilla").folder / MODEL_FILE, record)
    managing.rename("small", "mine", model="vanilla")
    app = open_page("retrain", "small", view="train")
    assert the(app.button_group, "View").options == ["Help a group", "Train a new model"]
    drawn(the(app.button, "Train a plain model").click())
    (job,) = queue.list_jobs()
    assert (job.request.method, job.request.start) == ("vanilla", None)
    with pytest.raises(api.FairexplainError, match="Name its file"):
        trace_request(open_study("small"), "mine", "misses", guess_group=False)


def test_compare_offers_to_try_a_model_that_was_never_tried_on_harmless_sentences(small):
    add_twin(small, "second")
    measure("small")
    assert not every(open_page("compare", "small").button, "Measure again")
    for path in small.find("results/*-sentences-*"):
        path.unlink()
    drawn(the(open_page("compare", "small").button, "Measure again").click())
    assert [job.request.task for job in queue.list_jobs() if job.is_open] == ["measure"]
