import pytest

from fairexplain import limits
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.requests import retrain_request, sweep_request


@pytest.mark.parametrize("name", [name for name, value in Settings() if type(value) in (int, float)])
def test_every_number_has_an_upper_limit(name):
    with pytest.raises(FairexplainError, match=f"Bad setting: {name}"):
        Settings().changed(**{name: "10000000000"})


def test_a_stored_setting_past_its_limit_opens_but_does_not_run():
    stored = Settings.model_validate({"steps": 10**9}).changed(seed=1)
    with pytest.raises(FairexplainError, match="steps: the limit is 100,000"):
        stored.check_limits()


def test_epochs_are_limited_by_the_steps_that_they_come_to(monkeypatch):
    monkeypatch.setattr(limits, "RUN_STEPS", 1000)
    demo, changes = open_study("demo"), {"epochs": 10, "batch_size": 1}
    assert retrain_request(demo, "ibm", changes).settings.epochs == 10, "this one lasts its steps"
    with pytest.raises(FairexplainError, match="limit of 1,000 steps"):
        retrain_request(demo, "dropout", changes)


def test_a_sweep_has_a_limit_on_its_runs():
    with pytest.raises(FairexplainError, match="51 values of λ; the limit is 50"):
        sweep_request(open_study("demo"), "ibm", {}, lambdas=range(51))
