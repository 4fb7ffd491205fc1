"""Models by hub name, against a stand-in on this machine."""

import shutil

import peft
import pytest
import torch
import transformers
from huggingface_hub import constants

from fairexplain import api
from fairexplain.errors import FairexplainError
from fairexplain.models.networks.loading import as_classifier, load_backbone
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.networks import open_private
from tests import tiny
from tests.local_hub import LocalHub
from tests.reference import piped
from tests.support import wait_for

TEXT = "My grandson likes this kettle"
OUTAGES = ["hang", "drop", (503, "")]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with LocalHub() as server:
        settings = {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # it remembers its address
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def break_down(hub, monkeypatch, fault):
    hub.fault, hub.requests = fault, []
    if fault == "hang":
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)


def answer(model):
    return dict(zip(model.labels, model.probabilities([TEXT])[0], strict=True))


def test_a_name_gives_the_newest_commit_and_a_pinned_one_needs_no_hub(hub, tmp_path):
    old, new = (tiny.save(tmp_path / str(seed), seed=seed) for seed in (0, 1))
    pinned = hub.publish("shop/model", old)
    first = as_classifier("shop/model")
    assert (first.backbone.revision, answer(first)) == (pinned, piped(old, [TEXT])[0])
    hub.publish("shop/model", new)
    assert answer(as_classifier("shop/model")) == piped(new, [TEXT])[0]
    hub.requests.clear()
    for absent in (tmp_path / "cache").glob("*/.no_exist"):  # a snapshot, or a mirror, notes no missing files
        shutil.rmtree(absent)
    again = load_backbone("shop/model", pinned)
    assert torch.equal(again.network.classifier.weight, first.backbone.network.classifier.weight)
    assert not hub.requests


def test_an_adapter_and_its_base_by_name(hub, tmp_path):
    hub.publish("shop/base", tiny.save(tmp_path / "base"))
    base = transformers.AutoModelForSequenceClassification.from_pretrained("shop/base")
    adapted = peft.get_peft_model(base, peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    hub.publish("shop/adapter", tmp_path / "adapter")
    assert answer(as_classifier("shop/adapter")) == piped(adapted, [TEXT], tiny.tokenizer_of("bert"))[0]


def test_a_bin_checkpoint_is_not_sent_for_conversion(hub, tmp_path, monkeypatch):
    network, asked = tiny.network_of("bert"), []
    tiny.save(tmp_path / "old", network=network)
    (tmp_path / "old/model.safetensors").unlink()
    torch.save(network.state_dict(), tmp_path / "old/pytorch_model.bin")
    hub.publish("shop/old", tmp_path / "old")
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *_, **__: asked.append(True))
    assert answer(as_classifier("shop/old")) == piped(network, [TEXT], tiny.tokenizer_of("bert"))[0]
    assert not asked
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION")
    as_classifier("shop/old")
    assert wait_for(lambda: asked, 10), "left to itself, transformers does ask"


@pytest.mark.parametrize("family", ["modernbert", "deberta-v2"])
def test_what_a_backbone_lacks_is_the_same_on_each_load(hub, tmp_path, reviews, family):
    hub.publish("shop/encoder", tiny.save(tmp_path / "encoder", family, tiny.network_of(family).base_model))
    api.create("shop", reviews.head(60), backbone="shop/encoder", settings={"epochs": 0.1})
    study = open_study("shop")
    assert study.manifest.backbone.revision == hub.commits["shop/encoder", "main"][0]
    first, second = (answer(open_private(study, study.model("vanilla"))) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("fault", OUTAGES, ids=str)
def test_a_hub_that_is_down_is_asked_once_and_the_cache_is_used(hub, tmp_path, monkeypatch, fault):
    hub.publish("shop/model", tiny.save(tmp_path / "model"))
    before = answer(as_classifier("shop/model"))
    break_down(hub, monkeypatch, fault)
    assert answer(as_classifier("shop/model")) == before
    with pytest.raises(FairexplainError, match=r"shop/other: the hub did not serve it.*no copy is cached"):
        as_classifier("shop/other")
    assert hub.requests == ["/shop/model/resolve/main/config.json", "/shop/other/resolve/main/config.json"]


@pytest.mark.parametrize(("fault", "reason"), [(None, "neither a folder nor a model"), ((403, "GatedRepo"), "gated")])
def test_a_name_that_the_hub_refuses(hub, fault, reason):
    hub.fault = fault
    with pytest.raises(FairexplainError, match=reason):
        as_classifier("shop/model")


@pytest.mark.parametrize("fault", ["hang", "drop"])
def test_a_download_that_stalls_or_breaks_names_the_model_and_leaves_nothing_broken(hub, tmp_path, monkeypatch, fault):
    hub.publish("shop/model", folder := tiny.save(tmp_path / "model"))
    hub.download_fault = fault
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.2)
    monkeypatch.setattr("huggingface_hub.file_download.time.sleep", lambda _: None)
    with pytest.raises(FairexplainError, match="Could not load shop/model"):
        as_classifier("shop/model")
    hub.download_fault = None
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 10)
    assert answer(as_classifier("shop/model")) == piped(folder, [TEXT])[0]


def test_a_model_that_was_fetched_at_a_pinned_revision_opens_offline_by_name(hub, tmp_path, monkeypatch):
    pinned = hub.publish("shop/model", folder := tiny.save(tmp_path / "model"))
    load_backbone("shop/model", pinned)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert answer(as_classifier("shop/model")) == piped(folder, [TEXT])[0]
