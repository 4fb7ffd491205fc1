"""A caller's own use of Accelerate, in the same process."""

import pytest
from accelerate import Accelerator
from accelerate.state import AcceleratorState, PartialState

from fairexplain import api
from fairexplain.models.networks.loading import as_classifier
from tests import tiny

TEXT = "My grandson likes this kettle"


@pytest.fixture(autouse=True)
def fresh_state():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


def test_training_neither_sets_nor_follows_accelerates_state(small):
    api.train("small", "ad", name="before", settings={"steps": 2})
    assert not PartialState._shared_state
    theirs = Accelerator(cpu=True, mixed_precision="bf16")
    api.train("small", "ad", name="after", settings={"steps": 2})
    before, after = api.explain(TEXT, study="small", models=["before", "after"]).to_dict()["models"]
    assert (after["probabilities"], theirs.mixed_precision) == (pytest.approx(before["probabilities"]), "bf16")


def test_a_model_that_was_trained_in_bfloat16_is_read_in_float32_and_left_as_it_was():
    network, tokenizer = tiny.network_of("bert"), tiny.tokenizer_of("bert")
    plain = as_classifier((network, tokenizer)).probabilities([TEXT])
    wrapped = Accelerator(cpu=True, mixed_precision="bf16").prepare(network)
    assert as_classifier((wrapped, tokenizer)).probabilities([TEXT]) == pytest.approx(plain, abs=1e-7)
    assert "forward" in vars(wrapped)
