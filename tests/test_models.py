"""Models as people have them."""

import json
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import peft
import pytest
import torch
import transformers

from fairexplain import api
from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError
from fairexplain.models.explainers import read
from fairexplain.models.networks.loading import as_classifier
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.networks import MOST_BACKBONES, open_model, open_untrained
from tests import reference, tiny

TEXT = "The naïve lamp 😍 in my dorm is lovely"


@pytest.fixture(scope="module")
def helper(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("helper"), labels=("older", "younger"), seed=1)


def explained(model, helper, text=TEXT, **options):
    return api.explain(text, models=[model], helper=helper, **options).to_dict()


def piped(model, text=TEXT, **options):
    return reference.piped(model, [text], **options)[0]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_probabilities_equal_the_pipelines(tmp_path, helper, family):
    folder = tiny.save(tmp_path, family, labels=("zebra", "apple", "mango"))
    result = explained(folder, helper)
    assert result["models"][0]["probabilities"] == piped(folder)
    assert result["explainer"] == ("occlusion" if family == "gpt2" else "attention")
    assert 0 < result["models"][0]["ausc"] <= 0.95


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_700_tokens_on_a_512_token_model(tmp_path, helper, family):
    folder = tiny.save(tmp_path, family)
    result = explained(folder, helper, "it is " * 350, explainer="attention")
    assert result["truncated"]
    assert result["models"][0]["scores"][0] is not None
    assert result["models"][0]["scores"][-1] is None
    assert len(as_classifier(folder).encode(["it is " * 350])[0].ids) == 512


def test_a_model_with_no_pad_token_gives_the_same_answers_in_a_batch(tmp_path):
    model, texts = as_classifier(tiny.save(tmp_path, "gpt2")), ["ok", TEXT, ""]
    assert model.probabilities(texts) == pytest.approx(
        np.vstack([model.probabilities([text]) for text in texts]), abs=1e-5
    )


def test_a_checkpoint_saved_in_half_precision_with_sdpa(tmp_path, helper):
    folder = tiny.save(tmp_path, network=tiny.network_of("bert").half())
    config = json.loads((tmp_path / "config.json").read_text()) | {"attn_implementation": "sdpa"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = explained(folder, helper, explainer="attention")["models"][0]
    assert model["probabilities"] == piped(folder, dtype=torch.float32)
    assert None not in model["scores"]


def test_scores_that_are_not_finite_are_refused(helper):
    network = tiny.network_of("bert")
    network.bert.embeddings.LayerNorm.weight.data[0] = torch.nan
    with pytest.raises(FairexplainError, match="not finite"):
        explained((network, tiny.tokenizer_of("bert")), helper)


def test_a_single_logit_head(tmp_path, helper):
    folder = tiny.save(tmp_path, labels=("toxic",))
    probabilities = explained(folder, helper)["models"][0]["probabilities"]
    assert probabilities["toxic"] == piped(folder)["toxic"]
    assert probabilities["not toxic"] == pytest.approx(1 - probabilities["toxic"])


def test_a_multi_label_head(tmp_path, helper):
    folder = tiny.save(tmp_path, labels=("rude", "toxic", "threat"), problem_type="multi_label_classification")
    assert explained(folder, helper)["models"][0]["probabilities"] == piped(folder)
    assert (
        as_classifier(folder).aligned(Labelling.of(["fine", "Toxic"])).probabilities([TEXT])[0, 1]
        == piped(folder)["toxic"]
    )


def test_labels_match_by_name_or_mapping_and_never_by_position(tmp_path):
    named = as_classifier(tiny.save(tmp_path / "a", labels=("POSITIVE", "NEGATIVE")))
    assert named.aligned(Labelling.of(["negative", "positive"])).probabilities([TEXT]) == pytest.approx(
        named.probabilities([TEXT])[:, ::-1]
    )
    unnamed = as_classifier(tiny.save(tmp_path / "b", labels=("LABEL_0", "LABEL_1", "LABEL_2")))
    with pytest.raises(FairexplainError, match=r"answers LABEL_0, LABEL_1, LABEL_2.*--map"):
        unnamed.aligned(Labelling.of(["0", "1", "2"]))
    mapped = unnamed.aligned(Labelling.of(["bad", "good"]), {"label_0": "good", "LABEL_1": "bad", "LABEL_2": "Good"})
    assert mapped.probabilities([TEXT])[0, 0] == pytest.approx(unnamed.probabilities([TEXT])[0, 1])


def test_a_checkpoint_without_a_trained_head_is_refused(tmp_path, helper):
    with pytest.raises(FairexplainError, match="no trained classifier head"):
        explained(tiny.save(tmp_path, network=tiny.network_of("bert").bert), helper)


def test_a_model_without_attention_is_offered_occlusion(tmp_path, helper):
    folder = tiny.save(tmp_path, "fnet")
    with pytest.raises(FairexplainError, match=r"no attention to read\. Use the occlusion"):
        explained(folder, helper, explainer="attention")
    result = explained(folder, helper)
    assert (result["explainer"], result["models"][0]["probabilities"]) == ("occlusion", piped(folder))


def test_a_peft_adapter(tmp_path, helper):
    base = transformers.AutoModelForSequenceClassification.from_pretrained(tiny.save(tmp_path / "base"))
    adapted = peft.get_peft_model(base, peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False)).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    with torch.no_grad():
        expected = adapted(**tiny.tokenizer_of("bert")(TEXT, return_tensors="pt")).logits.softmax(-1)[0].tolist()
    for model in (tmp_path / "adapter", (adapted, tiny.tokenizer_of("bert"))):
        assert list(explained(model, helper)["models"][0]["probabilities"].values()) == pytest.approx(
            expected, abs=1e-5
        )
    assert expected[0] != piped(str(tmp_path / "base"))["positive"]


def test_remote_code_is_never_run(tmp_path, helper):
    tiny.save(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    auto_map = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": auto_map}))
    with pytest.raises(FairexplainError, match="never run"):
        explained(tmp_path, helper)
    assert not (tmp_path / "ran").exists()


def test_a_model_in_memory_is_left_as_it_was(helper):
    network = tiny.network_of("bert").train()
    explained(transformers.pipeline("text-classification", network, tokenizer=tiny.tokenizer_of("bert")), helper)
    explained((network.train(), tiny.tokenizer_of("bert")), helper)
    assert network.training
    assert network.config._attn_implementation == "sdpa"
    assert all(weight.requires_grad for weight in network.parameters())


def test_running_out_of_memory_halves_the_batch(tmp_path):
    model, sizes = as_classifier(tiny.save(tmp_path)), []

    def work(batch):
        if len(batch.ids) > 2:
            raise torch.OutOfMemoryError
        sizes.append(len(batch.ids))
        return batch.attended.sum(1).tolist()

    assert model.in_batches(model.encode(["it " * n for n in (5, 1, 3, 2, 4)]), work) == [7, 3, 5, 4, 6]
    assert sum(sizes) == 5


def test_threads_on_one_backbone_get_the_answers_they_would_get_alone():
    study = open_study("demo")
    models = [open_model(study, each) for each in (study.helper, *study.models.values()) if not each.record.mended]
    models.append(open_untrained(study))
    assert len({id(model.backbone) for model in models}) == 1
    work = [(model, text) for text in study.manifest.examples for model in models]
    alone = [read(model, [text])[0].scores.tolist() for model, text in work]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda pair: read(pair[0], [pair[1]])[0].scores.tolist(), work)) == alone
    assert len({tuple(scores) for scores in alone}) == len(work)


def test_a_panel_answers_as_its_models_do_and_a_failure_leaves_no_trace():
    study = open_study("demo")
    models = [open_model(study, study.model(name)) for name in ("helper", "ibm", "vanilla")]
    alone, panel = [read(model, [TEXT])[0] for model in models], models[0].panel_with(models[1:], TEXT)
    for together, own in zip(read(panel, [TEXT] * 3), alone, strict=True):
        assert together.scores == pytest.approx(own.scores, rel=1e-4)
        assert together.probabilities == pytest.approx(own.probabilities, abs=1e-5)
    with pytest.raises(ZeroDivisionError):
        panel.run(panel.pad(panel.encode([TEXT] * 3)), lambda layer: 1 / 0)
    assert read(models[2], [TEXT])[0].scores.tolist() == alone[2].scores.tolist()


def test_backbones_in_memory_are_bounded(small, tmp_path):
    api.export("small", tmp_path / "small.zip")
    weights = []
    for number in range(MOST_BACKBONES + 2):
        api.import_study(tmp_path / "small.zip", f"copy{number}")
        study = open_study(f"copy{number}")
        api.explain(TEXT, study=study.name)
        weights.append(weakref.ref(next(open_model(study, study.helper).backbone.network.parameters())))
    assert sum(each() is not None for each in weights) == MOST_BACKBONES
