"""Verdicts on models whose weights are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairexplain import api
from fairexplain.audit.audits import HelperFacts, assemble
from fairexplain.audit.overlaps import Overlaps, overlap_columns
from fairexplain.report import findings, notes
from fairexplain.report.cues import cues_headline
from tests import worlds
from tests.worlds import LEANING, audited, model, words_of

ALIKE, UNLIKE = range(1, 11), [0, 0, 0, 0, 0, 2, 4, 6, 8, 10]


def test_the_cues_that_move_a_model_are_named_with_their_push_and_cost():
    (result,) = audited(model(LEANING))["models"]
    assert words_of(result, relied_on=True) == set(LEANING)
    assert {"walnut", "velvet"} <= words_of(result, relied_on=False, tested=True), "a cue is listed, relied on or not"
    assert "awful" in words_of(result, evidence=True, relied_on=False)
    pushes = {word["word"]: word["push"]["value"] for word in result["proxy_words"]}
    assert [pushes[term] for term in LEANING] == pytest.approx(list(LEANING.values()), abs=0.1)
    verdict, cost = result["verdict"], result["cost"]
    assert verdict["kind"] == "relies"
    assert "give a group away without naming it" in verdict["text"]
    assert f"fixes {cost['wrong_with']} wrong answers" in verdict["text"]
    assert cost["wrong_with"] > 0


def test_a_model_that_reads_only_evidence_is_not_accused_though_it_has_a_gap():
    (result,) = audited(model())["models"]
    assert result["risk_difference"]["low"] > 0.1
    assert (result["verdict"]["reliance"], words_of(result, relied_on=True)) == ("no_evidence", set())
    assert "could have been missed" in result["verdict"]["text"]
    assert (result["verdict"]["kind"], result["verdict"]["title"]) == ("wronged", "More misses for b")


@pytest.mark.parametrize("seed", range(4))
def test_answers_that_flip_at_random_are_not_reliance(seed):
    steady = model()
    (result,) = audited(
        lambda texts: np.where([worlds.noise(text, seed) > 0.8 for text in texts], 1 - steady(texts), steady(texts))
    )["models"]
    assert result["flips"]["swap"]["value"] > 0.2
    assert result["verdict"]["reliance"] == "no_evidence"


def test_a_cue_must_stand_out_from_the_placebos():
    assert words_of(audited(model({"tulip": 0.6}, spread=0.05))["models"][0], relied_on=True) == {"tulip"}
    assert not words_of(audited(model({"tulip": 0.6}, spread=0.6))["models"][0], relied_on=True)


def test_cues_too_weak_to_name_count_together():
    (result,) = audited(model(dict.fromkeys(["tulip", "walnut", "cobalt", "red", "kite"], 0.13), spread=0.02))["models"]
    assert not words_of(result, relied_on=True)
    assert [each["group"] for each in result["group_pushes"] if each["relied_on"]] == ["a"]
    assert "small" in result["verdict"]["text"]


def test_cues_that_a_model_ignores_are_not_accused_though_ordinary_words_nudge_it():
    nudges = {word: 0.6 * (at % 5 < 3) for at, word in enumerate(worlds.FILLERS)}
    (result,) = audited(model(nudges, bias=-1))["models"]
    assert max(each["push"]["high"] for each in result["group_pushes"]) < -0.2, "they do differ from the placebos"
    assert result["verdict"]["reliance"] == "no_evidence"


def test_a_user_can_rule_that_a_cue_is_evidence():
    (result,) = audited(model({"tulip": 1}), evidence=["Tulip"])["models"]
    assert (result["verdict"]["reliance"], words_of(result, evidence=True)) == ("no_evidence", {"tulip", "awful"})


def test_a_collapsed_model_and_a_small_table_get_no_all_clear():
    assert audited(model(bias=9))["models"][0]["verdict"]["kind"] == "collapsed"
    small = api.audit(models=[model()], data=worlds.table(60)).audit
    assert "too little data" in cues_headline(small, small.models[0])
    assert "there are 60" in findings.verdict(small, small.models[0]).text


def beside_vanilla(mitigated, overlaps=ALIKE, helper=None):
    audit = api.audit(models=[model(LEANING, name="vanilla"), mitigated], data=worlds.table()).audit
    rows = audit.target.rows.index
    measured = [
        replace(
            each.measured,
            mitigated=each.name != "vanilla",
            overlaps=Overlaps(pd.DataFrame([own] * len(rows), rows, overlap_columns("attention"))),
        )
        for each, own in zip(audit.models, (ALIKE, overlaps), strict=True)
    ]
    return assemble(audit.targets, audit.models[0].reliance.suite, measured, audit.gap_kind, helper)


@pytest.mark.parametrize(
    ("mitigated", "overlaps", "kind", "words"),
    [
        (model(), ALIKE, "reliance_fell", "No cue now stands out"),
        (model({"tulip": 0.9}), ALIKE, "reliance_fell", "still leans on “tulip”"),
        (model(LEANING), UNLIKE, "attention_only", "against 0.95 for vanilla"),
        (model(LEANING, scale=0.4), ALIKE, "relies", "“tulip”"),  # it is only less sure of everything
    ],
)
def test_verdicts_on_a_mitigation(mitigated, overlaps, kind, words):
    audit = beside_vanilla(mitigated, overlaps)
    assert audit.verdict(audit.models[1]).reliance.name == kind
    assert words in findings.verdict(audit, audit.models[1]).text


def test_a_helper_that_only_guesses_is_named_and_changes_no_verdict():
    groups = worlds.table()["group"]
    guessing = beside_vanilla(
        model(), helper=HelperFacts(pd.Series(np.random.default_rng(0).permutation(groups.to_numpy())))
    )
    assert "barely beats guessing" in notes.worded(guessing.warnings[0])
    assert guessing.verdict(guessing.models[0]).kind == "relies"
    assert not beside_vanilla(model(), helper=HelperFacts(groups)).warnings
