"""Each mitigation against the same run without it, on a task with a known proxy."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from fairexplain import api
from fairexplain.audit.targets import Target
from fairexplain.cues.search import make_suite
from fairexplain.cues.suite import Cue, Judgements
from fairexplain.data.groups import one_attribute
from fairexplain.data.languages.language import Language
from fairexplain.errors import CancelledError, FairexplainError
from fairexplain.fixes.mitigations.baselines import Resampling
from fairexplain.fixes.mitigations.ibm import RowSimilarity, ScoreSimilarity
from fairexplain.fixes.mitigations.registry import default_start, parse_method
from fairexplain.fixes.mitigations.settings import HELPER_WORD_DROPOUT, Settings, preset_settings
from fairexplain.fixes.training import Run, Trainer
from fairexplain.fixes.training_steps import Guide, schedule
from fairexplain.models import similarity
from fairexplain.models.explainers import read
from fairexplain.models.networks.heads import Head
from fairexplain.models.networks.loading import as_classifier
from fairexplain.progress import Progress
from fairexplain.workspace.catalog import open_study
from tests import tiny

PROXIES = {"older": "pension", "younger": "dorm"}
SETTINGS = Settings(epochs=5, steps=150, learning_rate=3e-3, retrain_learning_rate=2e-3, batch_size=32)


def make_rows(count, seed):
    """Half the texts say their label. In the rest only the proxy, right four times in five, hints at it."""
    draw, rows = random.Random(seed), []
    for _ in range(count):
        group = draw.choice(list(PROXIES))
        label = "positive" if (draw.random() < 0.8) == (group == "older") else "negative"
        evidence = [{"positive": "lovely", "negative": "flimsy"}[label]] * (draw.random() < 0.5)
        words = [PROXIES[group], *evidence, *draw.sample(["lamp", "radio", "kettle", "chair", "clock", "fan"], 4)]
        rows.append((" ".join(draw.sample(words, len(words))), label, group))
    return pd.DataFrame(rows, columns=["text", "label", "group"])


TRAIN, VALIDATION, TEST = make_rows(800, 0), make_rows(200, 1), make_rows(400, 2)


def trainer(method, start=None, guide=None, checkpoint=None, gap=None, **changes):
    is_helper = method == "helper"
    labels = tuple(PROXIES) if is_helper else ("negative", "positive")
    network = start.backbone.network if start else tiny.network_of("bert", labels, initializer_range=0.1)
    model = as_classifier((network, tiny.tokenizer_of("bert")))
    model = replace(model, head=Head(labels, labels))
    model.backbone.network.requires_grad_(True)
    rows = [each.assign(label=each["group"]) if is_helper else each for each in (TRAIN, VALIDATION)]
    target = Target(TRAIN, labels, labels[-1], ())
    return model, Trainer(
        model, Run(method, SETTINGS.changed(**changes), *rows, guide, bool(start), checkpoint, target, gap)
    )


def trained(method, start=None, guide=None, **changes):
    model, training = trainer(method, start, guide, **changes)
    training.fit()
    return model


@pytest.fixture(scope="module")
def guide():
    helper = trained("helper")
    return Guide(lambda: helper, lambda: make_suite(TRAIN, one_attribute(PROXIES), Language()))


@pytest.fixture(scope="module")
def vanilla():
    return trained("vanilla")


@pytest.fixture(scope="module")
def control(vanilla):
    return trained("control", vanilla)


def says_positive(model, texts=TEST["text"]):
    return model.probabilities(list(texts))[:, 1]


def gap(model, rows=TEST):
    """In the mean probability, which unlike a rate doesn't jump when the uninformed texts cross one half."""
    return pd.Series(says_positive(model, rows["text"]), rows.index).groupby(rows["group"]).mean().diff().abs().iloc[-1]


def swap_shift(model):
    swapped = TEST["text"].str.replace(
        "pension|dorm", lambda m: {"dorm": "pension", "pension": "dorm"}[m[0]], regex=True
    )
    return np.abs(says_positive(model) - says_positive(model, swapped)).mean()


def evidence_accuracy(model):
    clear = TEST[TEST["text"].str.contains("lovely|flimsy")]
    return ((says_positive(model, clear["text"]) > 0.5) == (clear["label"] == "positive")).mean()


def reads_the_evidence(model):
    return evidence_accuracy(model) > 0.95


def ausc(model, guide):
    texts = TEST["text"].tolist()
    shared = [own.overlaps(other) for own, other in zip(read(model, texts), guide.readings(texts), strict=True)]
    return similarity.ausc(similarity.curves(np.array(shared))).mean()


def test_vanilla_and_the_control_learn_the_evidence_and_the_proxy(vanilla, control):
    for model in (vanilla, control):
        assert reads_the_evidence(model)
        assert swap_shift(model) > 0.2


@pytest.mark.parametrize(("kind", "label"), [("tpr_gap", "positive"), ("fpr_gap", "negative")])
def test_parity_closes_the_gap_that_it_is_given_while_ibm_moves_attention(vanilla, guide, kind, label):
    model, training = trainer("parity+ibm", vanilla, guide, gap=kind)
    training.fit()
    rows = TEST[TEST["label"] == label]
    assert gap(model, rows) < gap(vanilla, rows) / 2
    assert ausc(model, guide) < ausc(vanilla, guide) - 0.05
    assert reads_the_evidence(model)


def test_parity_gives_no_wrong_answers_to_pass_below_the_labels_own_gap(vanilla):
    spared, whole = (trained("parity", vanilla, gap="risk_difference", parity_goal=goal) for goal in ("labels", "zero"))
    assert reads_the_evidence(spared)
    assert gap(whole) < gap(spared) - 0.1


def test_word_dropout_leaves_the_helper_unsure_of_a_text_with_no_clue(guide):
    def sureness(helper, texts):
        return np.abs(says_positive(helper, texts) - 0.5).mean() + 0.5

    no_clue = TEST["text"].str.replace("pension|dorm", "", regex=True)
    helper = trained("helper", helper_word_dropout=HELPER_WORD_DROPOUT)
    assert sureness(helper, TEST["text"]) > 0.95
    assert sureness(helper, no_clue) < 0.75 < 0.85 < sureness(guide.helper, no_clue)


def test_resampling_makes_label_and_group_independent():
    cells = pd.crosstab(*(Resampling().rows(TRAIN, SETTINGS)[column] for column in ("group", "label")))
    expected = np.outer(TRAIN["group"].value_counts().sort_index(), TRAIN["label"].value_counts().sort_index()) / 800
    assert cells.to_numpy() == pytest.approx(expected, abs=0.5)
    model = trained("resampling")
    assert reads_the_evidence(model)
    assert swap_shift(model) < 0.08


@pytest.mark.parametrize(("method", "share"), [("dropout", 0.3), ("vanilla", 0.0)])
def test_dropout_zeroes_three_tenths_of_hidden_units_and_of_attention(method, share):
    model, training = trainer(method)
    network, zeroed = model.backbone.network, []
    network.bert.embeddings.register_forward_hook(lambda _, __, output: zeroed.append((output == 0).float().mean()))
    training.advance()
    assert zeroed[0] == pytest.approx(share, abs=0.03)
    assert network.bert.encoder.layer[0].attention.self.dropout.p == share


def test_the_adversary_closes_the_gap(vanilla, control):
    model = trained("ad", vanilla, adversary_weight=2)
    # The evidence alone, with the proxy ignored, gives a gap of 0.3; with the proxy it is 0.6.
    assert gap(model) < 0.35 < 0.5 < gap(control)
    assert says_positive(model).std() > 0.05, "it has not collapsed"


def test_an_adversary_that_sees_the_label_closes_the_gap_among_positives(vanilla, control):
    model = trained("ad", vanilla, adversary_weight=2, adversary_goal="equal_opportunity")
    positives = TEST[TEST["label"] == "positive"]
    assert gap(model, positives) < gap(control, positives) / 2
    assert reads_the_evidence(model)


def test_an_adversary_of_the_output_on_positive_rows_closes_their_gap(vanilla, control):
    model = trained("ad", vanilla, adversary_weight=5, adversary_reads="output", adversary_rows="positive")
    positives = TEST[TEST["label"] == "positive"]
    assert gap(model, positives) < gap(control, positives) / 2
    assert reads_the_evidence(model)


def test_cbe_takes_attention_off_the_helpers_tokens(vanilla, control, guide):
    def exposure(model):
        pairs = zip(read(model, TEST["text"].tolist()), guide.readings(TEST["text"].tolist()), strict=True)
        return np.mean([own.scores[other.scores.argmax()] / own.scores.sum() for own, other in pairs])

    assert exposure(trained("cbe", vanilla, guide, cbe_gamma=2)) < exposure(control) / 2


def test_ibm_lowers_ausc_and_at_zero_is_the_control(guide):
    # Random tiny models attend unalike from the start; this one shares the helper's past, as real ones do.
    vanilla = trained("vanilla", guide.helper)
    control, model = trained("control", vanilla), trained("ibm", vanilla, guide)
    assert ausc(model, guide) < ausc(control, guide) - 0.05  # chance, at five words, is only 0.1 lower
    assert evidence_accuracy(model) > evidence_accuracy(vanilla) - 0.03
    assert says_positive(trained("ibm", vanilla, guide, ibm_lambda=0)) == pytest.approx(
        says_positive(control), abs=1e-3
    )


def test_ibm_on_scores_makes_them_unrelated(vanilla, control, guide):
    def relatedness(model):
        pairs = zip(read(model, TEST["text"].tolist()), guide.readings(TEST["text"].tolist()), strict=True)
        return np.mean([np.corrcoef(own.scores, other.scores)[0, 1] ** 2 for own, other in pairs])

    assert relatedness(trained("ibm", vanilla, guide, ibm_form="scores")) < relatedness(control) / 2


@pytest.mark.parametrize("form", [RowSimilarity, ScoreSimilarity])
def test_r_is_one_against_itself_and_ignores_short_and_exempt_content(guide, form):
    _, training = trainer("ibm", guide.helper, guide)

    def penalty(text, exempt=()):
        rows = pd.DataFrame({"text": [text], "label": "positive", "group": "older"})
        return form(1, guide, frozenset(exempt))(training._forward(rows)).item()

    assert penalty("the lamp, my dorm and a radio") == pytest.approx(1, abs=1e-4)
    assert penalty("the lamp is in my dorm, it is!") == 0
    assert penalty("the lamp, my dorm and a radio", exempt=["dorm"]) == 0


def test_pairing_stops_the_reliance_unless_the_word_is_exempt(vanilla, guide, caplog):
    model = trained("pairing", vanilla, guide)
    assert swap_shift(model) < 0.05
    assert reads_the_evidence(model)
    lamp = Cue(term="lamp", group="older", texts=9, reveal=(1, 0, 2))
    wider = Guide(None, lambda: guide.suite.with_cues([lamp]).judged(Judgements(evidence={"pension": True})))
    assert swap_shift(trained("pairing", vanilla, wider, exempt_words=("dorm",))) > 0.2
    assert not trainer("pairing", vanilla, guide, exempt_words=tuple(guide.suite.by_term))[1].penalties
    assert "nothing to act on" in caplog.text


def test_the_checkpoint_is_chosen_on_validation_rows():
    model, _ = trainer("vanilla")
    # Against flipped labels, the less trained checkpoint is the better one.
    flipped = VALIDATION.assign(label=VALIDATION["label"].map({"positive": "negative", "negative": "positive"}))
    chosen = []
    for validation in (VALIDATION, flipped):
        copy = as_classifier((model.backbone.network, model.backbone.tokenizer))
        copy.backbone.network.requires_grad_(True)
        training = Trainer(copy, Run("vanilla", SETTINGS.changed(epochs=1.6), TRAIN, validation, None))
        training.fit()
        chosen.append(training.chosen_step)
    assert chosen == [40, 30]


def test_a_resumed_run_ends_with_the_same_weights(vanilla, guide, tmp_path, monkeypatch):
    monkeypatch.setattr("fairexplain.fixes.training._CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("fairexplain.fixes.training._TRAINING_PER_SAVE", 0)
    method, steps = "resampling+dropout+ad+parity+cbe+ibm+pairing", []

    def stop_at_ten(stage, fraction, losses):
        steps.append(losses["step"])
        if losses["step"] == 10:
            raise CancelledError

    with pytest.raises(CancelledError):
        trainer(method, vanilla, guide, tmp_path / "saved", steps=12)[1].fit(Progress(stop_at_ten))
    resumed, training = trainer(method, vanilla, guide, tmp_path / "saved", steps=12)
    training.fit(Progress(stop_at_ten))
    assert steps == list(range(1, 13))
    whole = trained(method, vanilla, guide, steps=12)
    torch.testing.assert_close(resumed.backbone.network.state_dict(), whole.backbone.network.state_dict())


@pytest.mark.parametrize("form", ["rows", "scores"])
def test_a_batch_that_does_not_fit_the_device_is_taken_in_parts_to_the_same_end(vanilla, guide, form):
    def first_losses(room):
        def overflow(_, inputs):
            if len(inputs[0]) > room:
                raise torch.OutOfMemoryError

        model, training = trainer("cbe+ibm+pairing", vanilla, guide, ibm_form=form)
        model.backbone.network.get_input_embeddings().register_forward_pre_hook(overflow)
        return [loss for _ in range(3) for loss in training.advance().values()]

    assert first_losses(room=5) == pytest.approx(first_losses(room=32), rel=1e-3)
    with pytest.raises(FairexplainError, match="ran out of memory"):
        first_losses(room=0)


def test_batches_hold_like_lengths_and_every_row_once_an_epoch():
    lengths = np.random.default_rng(0).integers(5, 100, 800)
    epoch = schedule(lengths, 16, 50, seed=0)
    assert sorted(np.concatenate(epoch)) == list(range(800))
    assert sum(lengths[batch].max() * len(batch) for batch in epoch) < 1.1 * lengths.sum()


def test_method_names_and_their_starts():
    assert parse_method("IBM + ad") == "ad+ibm"
    starts = {
        method: default_start(method, ["vanilla", "ad"])
        for method in ("dropout", "ad+ibm", "resampling+cbe", "control")
    }
    assert starts == {"dropout": None, "ad+ibm": "ad", "resampling+cbe": "vanilla", "control": "vanilla"}


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_the_paper_preset_fine_tunes_each_family_in_full(tmp_path, family):
    api.create(
        "paper", TRAIN.head(120), backbone=tiny.save(tmp_path / family, family), settings=preset_settings("paper")
    )
    api.train("paper", "ibm", name="ibm")
    record = open_study("paper").model("ibm").record
    assert (record.kind, record.settings.retrain_learning_rate, record.settings.batch_size) == ("full", 1e-5, 32)
    assert record.steps == 5 * -(-(open_study("paper").rows["split"] == "train").sum() // 32)
    assert [model["name"] for model in api.audit(study="paper").to_dict()["models"]] == ["vanilla", "ibm"]
