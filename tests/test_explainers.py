import copy

import numpy as np
import pytest
import torch
from scipy.special import logit

from fairexplain.data.words import remove_words, split_words
from fairexplain.models.attention import read_attention
from fairexplain.models.explainers import EXPLAINERS, read
from fairexplain.models.gradients import read_gradients
from fairexplain.models.networks.loading import as_classifier
from fairexplain.models.readings import AGGREGATIONS, Aggregation
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.faithfulness import score_faithfulness
from fairexplain.workspace.networks import open_model
from tests import reference, tiny

TEXTS = [
    "The kettle is lovely, but my roommate's unimpressed!",
    "naïve 😍 東京は寒い",
    "good <b>x</b> [SEP] </s> **z** $1\n\n  and last",
    "ok",
]


def pair(family):
    network, tokenizer = tiny.network_of(family), tiny.tokenizer_of(family)
    network.set_attn_implementation("eager")
    return network, tokenizer


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "mpnet"])
def test_batched_scores_agree_with_the_reference(family):
    network, tokenizer = pair(family)
    for text, reading in zip(TEXTS, read(as_classifier((network, tokenizer)), TEXTS), strict=True):
        assert reading.scores == pytest.approx(reference.word_scores(network, tokenizer, text), rel=1e-4)
        assert np.isfinite(reading.scores).all(), "every word is read, the last one too"


def test_all_64_aggregations_agree_with_the_reference():
    network, tokenizer = pair("bert")
    readings = read_attention(as_classifier((network, tokenizer)), TEXTS, AGGREGATIONS)[0]
    for aggregation, reading in zip(AGGREGATIONS, readings, strict=True):
        assert reading.scores == pytest.approx(
            reference.word_scores(network, tokenizer, TEXTS[0], aggregation), rel=1e-4
        )
        assert reading.ranked_words() == readings[AGGREGATIONS.index(aggregation.distinct)].ranked_words()
    assert len({aggregation.distinct for aggregation in AGGREGATIONS}) == 27


def test_products_over_long_and_causal_texts_stay_finite():
    (reading,) = read(
        as_classifier(pair("gpt2")), ["the lamp is fine " * 90], aggregation=Aggregation("mul", "mul", "mul")
    )
    assert np.isfinite(reading.scores[:100]).all()


def test_a_typed_special_token_is_a_token_of_the_text():
    network, tokenizer = pair("bert")
    (tokens,) = as_classifier((network, tokenizer)).encode(["a [SEP] b"])
    assert (tokens.ids, tokens.spans.tolist()) == (tokenizer("a [SEP] b")["input_ids"], [[0, 1], [2, 7], [8, 9]])
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.split_special_tokens = True
    assert as_classifier((network, tokenizer)).encode(["a [SEP] b"])[0].ids.count(3) == 1


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_occlusion_is_the_fall_of_the_original_class(family):
    model, text = as_classifier(pair(family)), TEXTS[0]
    (reading,) = read(model, [text], "occlusion")
    before = model.probabilities([text])[0]
    after = [model.probabilities([remove_words(text, [word])])[0] for word in split_words(text)]
    assert reading.scores == pytest.approx([before.max() - each[before.argmax()] for each in after], abs=1e-5)


def test_gradients_add_up_to_the_change_from_the_baseline():
    network, tokenizer = pair("bert")
    (reading,) = read_gradients(as_classifier((network, tokenizer)), TEXTS[:1], steps=400)
    blank = copy.deepcopy(network)
    with torch.no_grad():
        words = blank.get_input_embeddings().weight
        words[tokenizer.unk_token_id] = words[4:] = 0  # all but [PAD], [CLS] and [SEP]
        baseline = blank(**tokenizer(TEXTS[0], return_tensors="pt")).logits.softmax(-1)[0, reading.prediction]
    change = logit(reading.probabilities.max()) - logit(baseline.item())
    assert abs(change) > 0.02
    assert reading.token_scores.sum() == pytest.approx(change, abs=2e-3)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlnet"])
def test_gradients_of_texts_in_one_batch_are_those_of_each_alone(family, monkeypatch):
    monkeypatch.setattr("fairexplain.models.networks.tokens._MOST_PADDING", 1)  # so that unlike lengths share a batch
    network, tokenizer = pair(family)
    model, texts, rows = as_classifier((network, tokenizer)), ["ok", "a lovely sturdy kettle", "it is cheap"], []
    model.backbone.network.register_forward_hook(lambda _, __, output: rows.append(len(output.logits)))
    for text, reading in zip(texts, read(model, texts, "gradients"), strict=True):
        assert reading.token_scores == pytest.approx(reference.token_gradients(network, tokenizer, text), abs=1e-4)
    assert rows[-1] == 20 * len(texts)


@pytest.mark.parametrize("explainer", EXPLAINERS)
def test_every_explainer_finds_the_obvious_word(explainer):
    study = open_study("demo")
    # With no clue this helper guesses "older", so it is a younger author's word that its answer rests on.
    (reading,) = read(open_model(study, study.helper), ["I paid for this lamp out of my scholarship."], explainer)
    assert reading.ranked_words()[0].text == "scholarship"


def test_faithfulness_matches_its_definition_and_runs_each_mask_once(monkeypatch):
    model, texts = (
        as_classifier(pair("bert")),
        ["the lamp in my dorm is cheap but it works", "a lovely sturdy kettle"],
    )
    falls = []
    for text, reading in zip(texts, read(model, texts), strict=True):
        ranking, count = reading.ranked_words(), -(-3 * len(reading.words) // 10)
        masked = model.probabilities([remove_words(text, ranking[:count]), remove_words(text, ranking[count:])])
        falls.append(reading.probabilities.max() - masked[:, reading.prediction])
    encoded, encode = [], type(model).encode
    monkeypatch.setattr(type(model), "encode", lambda self, batch: encoded.extend(batch) or encode(self, batch))
    found = score_faithfulness(model, texts)
    scores = found.scores["sum,sum,sum"]
    assert [scores.comprehensiveness[1][0], scores.sufficiency[1][0]] == pytest.approx(np.mean(falls, axis=0), abs=1e-4)
    assert len(found.scores) == 65
    assert found.scores[found.best].merit == max(each.merit for name, each in found.scores.items() if name != "random")
    assert len(encoded) == len(set(encoded))
