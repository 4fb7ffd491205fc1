"""However its owner saves or wraps a model, it answers as it does for them, or is refused with the reason."""

import copy
import io
import json

import peft
import pytest
import sentencepiece
import torch
import transformers

from fairexplain import api
from fairexplain.errors import FairexplainError
from fairexplain.models.networks.loading import as_classifier
from tests import tiny
from tests.reference import piped

TEXTS = ["see <url> for this kettlebell, which my grandson likes although its lid broke on the first day", "it is ok"]
MULTI_LABEL = {"labels": ("toxic", "insult", "threat"), "problem_type": "multi_label_classification"}


def answers(given):
    model = as_classifier(given)
    return [dict(zip(model.labels, row, strict=True)) for row in model.probabilities(TEXTS)]


def pipeline(family="bert", task="text-classification", network=None, **settings):
    tokenizer = copy.deepcopy(tiny.tokenizer_of(family))
    return transformers.pipeline(task, network or tiny.network_of(family), tokenizer=tokenizer, **settings)


def with_added_tokens(network):
    tokenizer = copy.deepcopy(tiny.tokenizer_of("bert"))
    tokenizer.add_tokens(["kettlebell"])
    tokenizer.add_special_tokens({"additional_special_tokens": ["<url>"]})
    network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    return tokenizer


def loaded(folder, family="bert", **options):
    return transformers.AutoModelForSequenceClassification.from_pretrained(tiny.save(folder, family, **options))


def adapted(network, kind=peft.LoraConfig, **options):
    """As if trained: whatever training would change is changed."""
    network = peft.get_peft_model(network, kind(task_type="SEQ_CLS", **options)).eval()
    for weight in network.parameters():
        if weight.requires_grad:
            weight.data += 0.1 * torch.randn_like(weight)
    return network


def test_added_tokens_are_read_whole():
    network = tiny.network_of("bert")
    tokenizer = with_added_tokens(network)
    assert answers((network, tokenizer)) == piped(network, TEXTS, tokenizer)


def test_a_token_without_an_embedding_is_named():
    with pytest.raises(FairexplainError, match="no embedding for '<url>'"):
        answers((tiny.network_of("bert"), with_added_tokens(tiny.network_of("bert"))))


@pytest.mark.parametrize("family", ["albert", "xlnet", "deberta-v2", "xlm-roberta"])
def test_a_tokenizer_saved_only_as_a_sentencepiece_model(tmp_path, reviews, family):
    file = {"deberta-v2": "spm.model", "xlm-roberta": "sentencepiece.bpe.model"}.get(family, "spiece.model")
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(reviews["text"].head(50)),
        model_writer=pieces,
        vocab_size=100,
        control_symbols=["[CLS]", "[SEP]"],
        minloglevel=2,
    )
    (tmp_path / file).write_bytes(pieces.getvalue())
    tiny.network_of(family).save_pretrained(tmp_path)
    assert answers(tmp_path) == piped(str(tmp_path), TEXTS)
    assert len(set(as_classifier(tmp_path).encode(TEXTS)[0].ids)) > 15, "the pieces are not all unknown"


def test_weights_in_a_bin_file_or_in_shards(tmp_path):
    network = tiny.network_of("bert")
    for folder in ("bin", "shards"):
        tiny.tokenizer_of("bert").save_pretrained(tmp_path / folder)
    network.save_pretrained(tmp_path / "shards", max_shard_size="50KB")
    network.config.save_pretrained(tmp_path / "bin")
    torch.save(network.state_dict(), tmp_path / "bin/pytorch_model.bin")
    assert answers(tmp_path / "bin") == answers(tmp_path / "shards") == piped(network, TEXTS, tiny.tokenizer_of("bert"))


@pytest.mark.parametrize(
    ("family", "base", "options"),
    [
        ("bert", MULTI_LABEL, {}),
        ("bert", {"labels": ("toxic",)}, {}),
        ("roberta", {}, {"use_dora": True}),
        ("distilbert", {}, {"target_modules": ["q_lin", "word_embeddings"], "bias": "all"}),
        ("llama", {}, {"kind": peft.IA3Config}),
    ],
)
def test_an_adapter_keeps_its_bases_labels_and_kind_of_head(tmp_path, family, base, options):
    network, tokenizer = adapted(loaded(tmp_path / "base", family, **base), **options), tiny.tokenizer_of(family)
    network.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    expected = piped(network, TEXTS, tokenizer)
    for given in (tmp_path / "adapter", (network, tokenizer), pipeline(family, network=network)):
        assert [{label: found[label] for label in expected[0]} for found in answers(given)] == expected
    assert answers(tmp_path / "base") != answers(tmp_path / "adapter")


def test_an_adapter_that_brings_the_head_its_base_lacks(tmp_path):
    encoder = tiny.save(tmp_path / "base", network=tiny.network_of("bert").bert)
    network = adapted(transformers.AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3))
    network.save_pretrained(tmp_path / "adapter")
    assert answers(tmp_path / "adapter") == piped(network, TEXTS, tiny.tokenizer_of("bert"))


def test_an_adapter_saved_without_part_of_its_head_is_refused(tmp_path):
    encoder = tiny.save(tmp_path / "base", "modernbert", tiny.network_of("modernbert").model)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(encoder)
    adapted(network, target_modules=["Wqkv"]).save_pretrained(tmp_path / "adapter")
    with pytest.raises(FairexplainError, match=r"holds head\.dense\.weight, so its answers would be noise"):
        answers(tmp_path / "adapter")


def test_an_adapter_whose_base_has_changed_is_refused(tmp_path):
    adapted(loaded(tmp_path / "base")).save_pretrained(tmp_path / "adapter")
    for layers in (1, 3):
        tiny.save(tmp_path / "base", num_hidden_layers=layers)
        with pytest.raises(FairexplainError, match="does not fit its base"):
            answers(tmp_path / "adapter")


def test_an_adapter_with_added_tokens_needs_their_embeddings_and_its_tokenizer(tmp_path):
    network = loaded(tmp_path / "base")
    tokenizer, network = with_added_tokens(network), adapted(network)
    network.save_pretrained(tmp_path / "whole", save_embedding_layers=True)
    with pytest.raises(FairexplainError, match="no tokenizer"):
        answers(tmp_path / "whole")
    network.save_pretrained(tmp_path / "part", save_embedding_layers=False)
    for folder in ("whole", "part"):
        tokenizer.save_pretrained(tmp_path / folder)
    assert answers(tmp_path / "whole") == piped(network, TEXTS, tokenizer)
    with pytest.raises(FairexplainError, match="embeddings were not saved"):
        answers(tmp_path / "part")


def test_an_adapter_that_is_loaded_by_transformers_or_switched_off(tmp_path):
    network, tokenizer = adapted(loaded(tmp_path / "base")), tiny.tokenizer_of("bert")
    network.save_pretrained(tmp_path / "adapter")
    own = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "adapter")
    assert answers((own, tokenizer)) == piped(own, TEXTS, tokenizer)
    with network.disable_adapter():
        assert answers((network, tokenizer)) == piped(str(tmp_path / "base"), TEXTS)


def test_prompt_tuning_is_refused(tmp_path):
    network = adapted(loaded(tmp_path / "base"), peft.PromptTuningConfig, num_virtual_tokens=2)
    network.save_pretrained(tmp_path / "adapter")
    for given in (tmp_path / "adapter", (network, tiny.tokenizer_of("bert"))):
        with pytest.raises(FairexplainError, match="adds tokens of its own"):
            answers(given)


@pytest.mark.parametrize(
    "settings",
    [
        {"truncation": True, "max_length": 8},
        {"max_length": 8},
        {"max_length": 8, "truncation": False},
        {"padding": "max_length", "max_length": 64, "truncation": True},
        {"function_to_apply": "sigmoid"},
        {"top_k": 1, "batch_size": 2},
    ],
    ids=str,
)
def test_a_pipelines_settings_are_followed(settings):
    given = pipeline(**settings)
    assert answers(given) == piped(given, TEXTS)


def test_a_pipelines_settings_are_stored_and_exported(tmp_path, reviews, backbone):
    given = pipeline(truncation=True, max_length=8)
    given.tokenizer.truncation_side = "left"
    api.create("shop", reviews.head(60), model=given, backbone=backbone, settings={"epochs": 0.1})
    (stored,) = api.explain(TEXTS[0], study="shop").to_dict()["models"]
    api.export("shop", tmp_path / "out", model=stored["name"])
    assert stored["probabilities"] == piped(given, TEXTS)[0]
    assert stored["probabilities"] == piped(str(tmp_path / "out"), TEXTS, truncation=True)[0]
    assert (stored["scores"][0], stored["scores"][-1] is None) == (None, False)


class Shouting(transformers.TextClassificationPipeline):
    def preprocess(self, text, **options):
        return super().preprocess(text.upper(), **options)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"task": "zero-shot-classification", "candidate_labels": ["toxic", "fine"]}, "zero-shot"),
        ({"task": "feature-extraction"}, "does not classify texts"),
        ({"pipeline_class": Shouting}, "its own preprocess"),
        ({"function_to_apply": "none"}, "not probabilities"),
        ({"add_special_tokens": False}, "add_special_tokens=False is not supported"),
        ({"family": "fnet", "padding": "max_length", "max_length": 64}, "pads each text"),
    ],
)
def test_a_pipeline_that_cannot_be_followed_is_refused(options, reason):
    with pytest.raises(FairexplainError, match=reason):
        answers(pipeline(**options))


def test_a_model_changed_in_code_is_explained_but_not_stored(reviews, backbone):
    network, tokenizer = tiny.network_of("bert"), tiny.tokenizer_of("bert")
    network.classifier.register_forward_hook(lambda _, __, logits: logits / 3)
    assert answers((network, tokenizer)) == piped(network, TEXTS, tokenizer)
    with pytest.raises(FairexplainError, match="answers otherwise once it is saved"):
        api.create("shop", reviews.head(60), model=(network, tokenizer), backbone=backbone)


def test_a_model_cast_to_half_precision_is_stored(reviews, backbone):
    given = tiny.network_of("llama").bfloat16(), tiny.tokenizer_of("llama")
    api.create("shop", reviews.head(60), model=given, backbone=backbone, settings={"epochs": 0.1})
    (stored,) = api.explain(TEXTS[1], study="shop").to_dict()["models"]
    assert stored["probabilities"] == pytest.approx(answers(given)[1], abs=0.01)


@pytest.mark.filterwarnings("ignore:.*quantiz")
def test_a_quantised_model_answers_each_text_alone():
    network = torch.ao.quantization.quantize_dynamic(tiny.network_of("bert"), {torch.nn.Linear})
    texts, tokenizer = ["it is fine", "it is cheap", "a sturdy kettle"], tiny.tokenizer_of("bert")
    model = as_classifier((network, tokenizer))
    assert model.probabilities(texts)[:, 0].tolist() == [each["positive"] for each in piped(network, texts, tokenizer)]


def test_a_pad_token_without_an_embedding_does_not_pad():
    network, tokenizer = tiny.network_of("llama"), copy.deepcopy(tiny.tokenizer_of("llama"))
    tokenizer.add_special_tokens({"pad_token": "[PAD]"})
    assert answers((network, tokenizer)) == piped(network, TEXTS, tokenizer)


def test_a_checkpoint_for_another_task_or_with_repeated_labels_is_refused(tmp_path):
    tagger = transformers.AutoModelForTokenClassification.from_config(tiny.network_of("modernbert").config)
    with pytest.raises(FairexplainError, match="does not classify whole texts"):
        answers(tiny.save(tmp_path / "tagger", network=tagger))
    with pytest.raises(FairexplainError, match="labels repeat"):
        answers(tiny.save(tmp_path / "repeats", labels=("good", "bad", "good")))


def test_a_stock_type_with_a_class_of_its_own_is_refused(tmp_path):
    tiny.save(tmp_path)
    own = {"architectures": ["Own"], "auto_map": {"AutoModelForSequenceClassification": "own.Own"}}
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | own))
    with pytest.raises(FairexplainError, match="its own code"):
        answers(tmp_path)


@pytest.mark.parametrize("text", [("a question", "an answer"), {"text": "a question", "text_pair": "an answer"}])
def test_a_pair_of_texts_is_refused(text):
    with pytest.raises(FairexplainError, match="Pairs and lists of texts are not supported"):
        api.explain(text, study="demo")
