"""Devices that this machine may lack, through stand-ins."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch.fx.experimental import _config as meta_settings
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from fairexplain.audit.targets import Target
from fairexplain.cues.suite import Cue, Suite
from fairexplain.errors import FairexplainError
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.fixes.training import Run, Trainer
from fairexplain.fixes.training_steps import Guide
from fairexplain.models.explainers import read
from fairexplain.models.networks import adapters
from fairexplain.models.networks import device as devices
from fairexplain.models.networks.loading import as_classifier
from tests import tiny

TEXTS = ["the lamp in my dorm is cheap", "a lovely sturdy kettle works"]
MPS_OUT_OF_MEMORY = "MPS backend out of memory (MPS allocated: 9.01 GiB, other allocations: 384.00 KiB)"


@pytest.fixture
def choose(monkeypatch):
    def set_device(name, *, present=False):
        monkeypatch.setenv("FAIREXPLAIN_DEVICE", name)
        if present:
            monkeypatch.setattr(devices, "_try_out", lambda _: None)
        devices.device.cache_clear()

    yield set_device
    devices.device.cache_clear()


def test_a_gpu_that_cannot_run_a_kernel_gives_way_to_the_cpu(choose, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_try_out", lambda _: 1 / 0)
    choose("")
    assert devices.device().type == "cpu"
    assert "The GPU can't be used" in caplog.text


def classifier(**options):
    return as_classifier((tiny.network_of("bert", **options), tiny.tokenizer_of("bert")))


def trainer(rows, method, **settings):
    model, helper = (classifier(num_hidden_layers=1) for _ in range(2))
    adapters.add_new(model.backbone)
    suite = Suite(
        searched=0, second_largest=0, cues=(Cue(term="dorm", group="younger", texts=9, reveal=(1, 0, 2)),), placebos=()
    )
    run = Run(method, Settings().changed(**settings), rows, rows, Guide(lambda: helper, lambda: suite))
    run = replace(run, target=Target(rows, model.labels, model.labels[-1], ()))
    return model, Trainer(replace(model, adapter=adapters.TRAINEE), run)


def overflow_past(rows, model, message=MPS_OUT_OF_MEMORY):
    def overflow(_, inputs):
        if len(inputs[0]) > rows:
            raise RuntimeError(message)

    model.backbone.network.get_input_embeddings().register_forward_pre_hook(overflow)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "cuda:x", "meta"])
def test_a_wrong_device_is_blamed_on_the_setting(choose, backbone, name):
    choose(name)
    for given in (backbone, (tiny.network_of("bert"), tiny.tokenizer_of("bert"))):
        with pytest.raises(FairexplainError, match=f"^FAIREXPLAIN_DEVICE is '{name}'"):
            as_classifier(given)


@pytest.mark.parametrize("explainer", ["attention", "occlusion", "gradients"])
def test_mps_running_out_of_memory_halves_the_batch(explainer):
    model = classifier()
    expected = read(model, TEXTS, explainer)
    overflow_past(1, model)
    for reading, roomy in zip(read(model, TEXTS, explainer), expected, strict=True):
        assert reading.scores == pytest.approx(roomy.scores, abs=1e-4)
    overflow_past(0, model)
    with pytest.raises(FairexplainError, match="ran out of device memory"):
        read(model, TEXTS, explainer)


def test_mps_running_out_of_memory_splits_a_training_step(reviews):
    _, roomy = trainer(reviews.head(8), "vanilla")
    model, cramped = trainer(reviews.head(8), "vanilla")
    overflow_past(3, model)
    assert cramped.advance() == pytest.approx(roomy.advance(), rel=1e-4)


def test_another_error_is_not_taken_for_a_full_device():
    model = classifier()
    overflow_past(0, model, "shapes cannot be multiplied")
    with pytest.raises(RuntimeError, match="shapes"):
        model.probabilities(TEXTS)


def test_threads_take_turns_on_mps(monkeypatch):
    model, free = classifier(), []

    def try_from_another_thread(*_):
        with ThreadPoolExecutor(1) as pool:
            free.append(pool.submit(devices._mps_lock.acquire, blocking=False).result())

    model.backbone.network.register_forward_hook(try_from_another_thread)
    monkeypatch.setattr(devices, "device", lambda: torch.device("mps"))  # other modules keep their tensors on the CPU
    monkeypatch.setattr(devices, "_mps_lock", type(devices._mps_lock)())
    for explainer in ("attention", "occlusion", "gradients"):
        read(model, TEXTS, explainer)
    assert set(free) == {False}


@pytest.mark.parametrize(("name", "fast"), [("cuda:0", False), ("cuda:1", True)])
def test_bfloat16_is_used_only_where_the_chosen_gpu_has_it(choose, monkeypatch, name, fast):
    """The first is a T4, which emulates it, and the second an A100."""
    current = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device", lambda chosen: nullcontext(current.append(chosen.index)))
    monkeypatch.setattr(torch.cuda, "current_device", current.pop)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: SimpleNamespace(major=(7, 8)[index]))
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda _: True)
    choose(name, present=True)
    assert devices.has_fast_bfloat16() == fast


class OneDevice(TorchDispatchMode):
    """Notes operations that mix devices, which a GPU refuses. Meta tensors hold no values, so each reads as 1."""

    def __init__(self):
        super().__init__()
        self.mixed = []

    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        options, aten = options or {}, torch.ops.aten
        with self:  # in inference mode, composite operations such as item() arrive whole
            if (result := operation.decompose(*arguments, **options)) is not NotImplemented:
                return result
        tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, torch.Tensor)]
        if operation is aten._local_scalar_dense.default and tensors[0].is_meta:
            return torch.ones((), dtype=tensors[0].dtype).item()
        if operation is aten._to_copy.default and tensors[0].is_meta and options.get("device") == torch.device("cpu"):
            return torch.ones(tensors[0].shape, dtype=options.get("dtype") or tensors[0].dtype)
        if operation is not aten.copy_.default and len({each.device for each in tensors if each.dim()}) > 1:
            self.mixed.append(operation)
        return operation(*arguments, **options)


@pytest.fixture
def on_meta(choose, monkeypatch):
    choose("meta", present=True)
    monkeypatch.setattr(inspect.getmodule(torch.optim.Adam), "_device_dtype_check_for_fused", lambda _: None)
    with meta_settings.patch(meta_nonzero_assume_all_nonzero=True), OneDevice() as mode:
        yield mode


def test_the_meta_device_catches_a_tensor_left_behind(on_meta):
    torch.embedding(torch.ones(3, 2, device="meta"), torch.tensor([0, 1]))
    assert on_meta.mixed


def test_explaining_keeps_to_the_chosen_device(on_meta):
    model = classifier(num_hidden_layers=1)
    assert model.backbone.network.device.type == "meta"
    for explainer in ("attention", "occlusion", "gradients"):
        read(model, TEXTS, explainer)
    assert not on_meta.mixed


@pytest.mark.parametrize(("method", "form"), [("ad+parity+cbe+ibm+pairing", "rows"), ("ibm", "scores")])
def test_training_keeps_to_the_chosen_device(on_meta, reviews, method, form):
    model, training = trainer(reviews.head(4), method, ibm_form=form, epochs=1, adversary_goal="equal_opportunity")
    training.fit()
    assert {weight.device.type for weight in model.backbone.network.parameters()} == {"meta"}
    assert not on_meta.mixed
