"""Each architecture answers as transformers' pipeline does, on every path that a model takes."""

import numpy as np
import pytest
import torch

from fairexplain import api
from fairexplain.errors import FairexplainError
from fairexplain.fixes.training import set_dropout
from fairexplain.models.explainers import read
from fairexplain.models.gradients import read_gradients
from fairexplain.models.networks import adapters
from fairexplain.models.networks.loading import as_classifier
from tests import tiny
from tests.reference import piped

WITH_ATTENTION = (*tiny.FAMILIES, "albert", "deberta-v2", "electra", "llama", "modernbert", "mpnet", "qwen2", "xlnet")
ARCHITECTURES = (*WITH_ATTENTION, "bart", "fnet", "longformer", "t5")
TEXTS = ["The naïve lamp 😍 in my dorm is lovely, but it keeps sticking", "it is fine", "a [SEP] <pad> kettle</s>"]
QUICK = {"epochs": 0.4, "steps": 2, "max_tokens": 64}


def pair(family, **options):
    return tiny.network_of(family, **options), tiny.tokenizer_of(family)


def named(model, rows):
    return [dict(zip(model.labels, row, strict=True)) for row in rows]


def explained(study, model):
    return api.explain(TEXTS[0], study=study, models=[model]).to_dict()["models"][0]["probabilities"]


@pytest.fixture(scope="module")
def rows(reviews):
    endings = [f" {'</s>' * (number % 3 == 0)} {number}" for number in range(60)]
    return reviews.head(60).assign(text=lambda table: table["text"].str[:40] + endings)


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_every_explainer_gives_the_pipelines_answers_or_declines(family):
    network, tokenizer = pair(family)
    model, expected = as_classifier((network, tokenizer)), piped(network, TEXTS, tokenizer)
    assert named(model, model.probabilities(TEXTS)) == expected
    for explainer in ("occlusion", "gradients", "attention"):
        if explainer == "attention" and family not in WITH_ATTENTION:
            with pytest.raises(FairexplainError, match="no attention to read"):
                read(model, TEXTS, explainer)
            continue
        together, (alone,) = read(model, TEXTS[1:], explainer), read(model, TEXTS[1:2], explainer)
        assert named(model, (reading.probabilities for reading in together)) == expected[1:]
        assert together[0].scores == pytest.approx(alone.scores, abs=1e-4)
        assert np.ptp(alone.scores) > 0


@pytest.mark.parametrize("family", ["bart", "t5", "longformer"])
def test_gradients_add_up_where_a_network_needs_its_ids(family):
    # T5 normalises each embedding, which with its usual epsilon puts a leap at the start of the path.
    network, tokenizer = pair(family, layer_norm_epsilon=0.5)
    (reading,) = read_gradients(as_classifier((network, tokenizer)), TEXTS[1:2], steps=100)
    inputs = tokenizer(TEXTS[1], return_tensors="pt")
    with torch.no_grad():
        whole = network(**inputs).logits[0]
        network.get_input_embeddings().weight[inputs["input_ids"][0, 1:-1]] = 0
        change = whole - network(**inputs).logits[0]
    margin = change[reading.prediction] - change[1 - reading.prediction]
    assert reading.token_scores.sum() == pytest.approx(margin.item(), rel=0.01)


@pytest.mark.parametrize("family", ["roberta", "modernbert", "xlnet", "llama", "bart"])
def test_a_brought_model_is_audited_stored_trained_and_exported(tmp_path, family, rows, backbone):
    folder = tiny.save(tmp_path / "own", family)
    api.create("shop", rows, model=folder, backbone=backbone, settings=QUICK)
    assert explained("shop", "own") == piped(folder, TEXTS[:1])[0]

    audited = api.audit(study="shop", data=rows.head(20)).to_dict()["models"][0]
    says = [max(answer, key=lambda label: answer[label].expected) for answer in piped(folder, rows["text"].head(20))]
    assert audited["accuracy"]["value"] == pytest.approx((rows["label"].head(20) == says).mean())

    api.judge("shop", add=["dorm"])  # so few rows show no cue, and pairing needs one
    api.train("shop", "ad+pairing", name="mended")
    api.export("shop", tmp_path / "out", model="mended")
    assert explained("shop", "mended") == piped(str(tmp_path / "out"), TEXTS[:1])[0]
    assert explained("shop", "mended") != piped(folder, TEXTS[:1])[0]


@pytest.mark.parametrize("family", ["xlm-roberta", "electra", "mpnet", "deberta-v2"])
def test_a_study_on_a_backbone_without_a_head(tmp_path, family, rows):
    folder = tiny.save(tmp_path / "encoder", family, tiny.network_of(family).base_model)
    api.create("shop", rows, backbone=folder, settings=QUICK)
    api.export("shop", tmp_path / "out", model="vanilla")
    assert explained("shop", "vanilla") == piped(str(tmp_path / "out"), TEXTS[:1])[0]


@pytest.mark.parametrize("family", ["llama", "qwen2", "bart", "t5", "modernbert", "deberta-v2"])
def test_dropout_is_raised_and_removed_however_a_layer_keeps_it(family):
    network, inputs = tiny.network_of(family).train(), tiny.tokenizer_of(family)(TEXTS[0], return_tensors="pt")
    for share in (0.3, 0):
        set_dropout(network, share)
        assert torch.equal(network(**inputs).logits, network(**inputs).logits) == (share == 0)


def test_a_model_that_lora_cannot_adapt_is_pointed_to_full_fine_tuning():
    with pytest.raises(FairexplainError, match="full_fine_tuning"):
        adapters.add_new(as_classifier(pair("ibert")).backbone)


@pytest.mark.parametrize(
    ("family", "options", "head"),
    [
        ("modernbert", {"classifier_pooling": "cls"}, lambda network, state: network.classifier(network.head(state))),
        ("modernbert", {"classifier_pooling": "mean"}, lambda network, state: network.classifier(network.head(state))),
        ("electra", {}, lambda network, state: network.classifier(state[:, None])),
        ("xlnet", {}, lambda network, state: network.logits_proj(network.sequence_summary(state[:, None]))),
        ("llama", {}, lambda network, state: network.score(state)),
    ],
)
def test_an_adversary_reads_the_state_that_the_head_reads(family, options, head):
    network, tokenizer = pair(family, **options)
    model = as_classifier((network, tokenizer))
    batch = model.pad(model.encode(TEXTS[:2]))
    with model.active() as active, torch.no_grad():
        output = model.backbone.forward(active, batch, output_hidden_states=True)
        assert head(network, model.backbone.pooled(output, batch)) == pytest.approx(output.logits, abs=1e-4)
