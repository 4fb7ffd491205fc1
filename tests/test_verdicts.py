import numpy as np
import pandas as pd
import pytest
from fairexplain.metrics.measurements import Measurement, overlap_columns

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.outcomes import Truth
from fairexplain.metrics.proxies import joint_push, proxy_words
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.verdicts import judge
from fairexplain.views import proxy_tables

ALIKE, UNLIKE = range(1, 11), [0, 0, 0, 0, 0, 2, 4, 6, 8, 10]


def removals(seed=0, noise=0.1, **words):
    """Each word's count, how much it reveals, and how much it moves the model."""
    random = np.random.default_rng(seed)
    parts = []
    for word, (count, reveal, effect) in words.items():
        reveals, effects = random.normal(5 * reveal, 0.5, count), random.normal(effect, noise, count)
        shifts = {"reveal:a": reveals, "reveal:b": -reveals, "effect:yes": effects, "effect:no": -effects}
        parts.append(pd.DataFrame({"row": range(count), "word": word, **shifts}))
    return pd.concat(parts, ignore_index=True)


def card(name="model", rows=400, effect=0.3, flips=0.4, overlaps=ALIKE, predictions=None):
    labels = np.arange(rows) % 2
    facts = pd.DataFrame({"label": np.where(labels, "yes", "no"), "group": np.repeat(["a", "b"], rows // 2)})
    measured = pd.DataFrame([overlaps] * rows, columns=overlap_columns("attention")).assign(
        prediction=labels if predictions is None else predictions,
        swap_flip=np.arange(rows) % (rows // 2) < flips * rows / 2,
    )
    measurement = Measurement(measured, removals(dorm=(40, 0.4, effect)))
    return Scorecard(
        name, measurement, Truth(facts, ("no", "yes"), "yes", ("a", "b")), "risk_difference", name != "vanilla"
    )


def test_a_word_must_both_reveal_and_move_and_frequency_wins_nothing():
    table = removals(
        proxy=(30, 0.4, -0.3),
        frequent=(900, 0.2, 0.08),
        decoy=(300, 0.5, 0),
        evidence=(300, 0, 0.6),
        rare=(4, 0.9, 0.9),
    )
    words = proxy_words(table, identity_terms={"frequent"})
    assert [(word.word, word.relied_on, word.direct) for word in words] == [
        ("proxy", True, False),
        ("frequent", True, True),
        ("decoy", False, False),
    ]
    assert (words[0].group, words[0].label, words[0].effect.rows) == ("a", "no", 30)
    assert not proxy_words(table, exempt={"proxy"})[0].relied_on


def test_words_too_rare_to_name_count_together():
    table = removals(noise=0.3, **{f"word{number}": (5, 0.5, 0.15) for number in range(30)})
    table = table.assign(row=table.index)
    words = proxy_words(table)
    assert not any(word.relied_on for word in words)
    group, label, push = joint_push(table, words)
    assert (group, label, push.value) == ("a", "yes", pytest.approx(0.15, abs=0.05))
    assert joint_push(table.assign(**{"effect:yes": table["effect:yes"] - 0.15}), words) is None


def test_many_noisy_words_without_an_effect_are_seldom_accused():
    words = {f"word{number}": (6, 0.5, 0) for number in range(20)}
    accused = [any(word.relied_on for word in proxy_words(removals(seed, 0.3, **words))) for seed in range(60)]
    assert np.mean(accused) <= 0.05


@pytest.mark.parametrize(
    ("model", "kind", "words"),
    [
        (card(), "relies", "“dorm”"),
        (card(effect=0, flips=0.4), "no_evidence", "None of the 1 words"),
        (card(overlaps=UNLIKE), "attention_only", "AUSC fell from 0.95"),
        (card(effect=0, flips=0.02), "reliance_fell", "flips 2% of its answers, against 40% for vanilla"),
        (card(flips=0.34), "relies", "flips 34%"),
        (card(flips=0.2), "reliance_fell", "still leans on “dorm”"),
        (card(effect=0, flips=0, predictions=1), "collapsed", "“yes” for almost every text"),
        (card(rows=40), "too_little_data", "there are 40"),
    ],
)
def test_verdicts(model, kind, words):
    verdict = judge(model, card("vanilla"))
    assert verdict.kind == kind
    assert words in verdict.text


def test_swaps_that_all_push_one_way_show_reliance_where_no_word_does():
    by_group = np.repeat([1, 0], 200)
    assert judge(card(effect=0, flips=0.2)).kind == "no_evidence", "these flips go both ways"
    verdict = judge(card(effect=0, flips=0.2, predictions=by_group))
    assert verdict.kind == "relies"
    assert "moves its gap by 40 points" in verdict.text


def test_a_helper_that_only_guesses_supports_no_verdict():
    model = card()
    groups = model.truth.rows["group"].to_numpy()
    guessing = Audit(
        "", model.truth, "risk_difference", [model], helper_guesses=np.random.default_rng(0).permutation(groups)
    )
    assert guessing.verdict(model).kind == "too_little_data"
    assert "barely beats guessing" in guessing.warnings[0]
    assert Audit("", model.truth, "risk_difference", [model], helper_guesses=groups).verdict(model).kind == "relies"


def test_proxy_words_give_no_all_clear_where_there_is_no_verdict():
    model = card(rows=40, effect=0)
    assert "too little data" in proxy_tables.headline(Audit("", model.truth, "risk_difference", [model]), model)


def test_the_gate():
    def failures(model, **limits):
        return Audit("", model.truth, "risk_difference", [model]).failures(limits.get("ausc"), limits.get("gap"))

    negative_gap = card(predictions=np.repeat([0, 1], 200))
    assert failures(card(), ausc=0.96, gap=0) == []
    assert "AUSC is 0.950" in failures(card(), ausc=0.9)[0]
    assert "-1.000" in failures(negative_gap, gap=0.5)[0]
    assert "collapsed" in failures(card(predictions=1), gap=1)[0]
    assert failures(card(predictions=1)) == []
