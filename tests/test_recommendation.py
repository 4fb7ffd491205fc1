"""The one chooser, and how its choice is put."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fairexplain import api
from fairexplain.audit.responses import Responses
from fairexplain.fixes.ladders import Ladder, Limits, Price, Step, choose
from fairexplain.fixes.recommendation import Adviser
from fairexplain.report import documents
from fairexplain.report.audits import advice_card
from fairexplain.report.fixes import advice_headline, threshold_in_words
from tests import worlds

LEANING = dict.fromkeys(worlds.CUES["a"], 1.0)
MODELS = {
    "vanilla": worlds.model(LEANING, name="vanilla"),
    "fair": worlds.model(name="fair"),
    "worse": worlds.model(LEANING | {"lovely": 0}, name="worse"),
    "no": worlds.model(bias=-9, name="no"),
}


@pytest.fixture(scope="module")
def audit():
    return api.audit(models=list(MODELS.values()), data=worlds.table(), gap="risk_difference").audit


def advised(audit, **validated_as):
    rows = worlds.table(seed=1)
    scores = {name: MODELS[validated_as.get(name, name)](rows["text"]) for name in MODELS}
    shares = {name: Responses.of_classes(pd.DataFrame({"not toxic": 1 - p, "toxic": p})) for name, p in scores.items()}
    limits = Limits.given(0.15, 0.6)
    return replace(
        audit, adviser=Adviser(lambda *_: [], {"toxic": replace(audit.target, rows=rows)}, shares, limits=limits)
    )


def test_it_is_chosen_on_validation_rows_and_shown_on_test_rows(audit):
    whole = advised(audit)
    chosen = documents.audit(whole)["recommendation"]
    assert (chosen["model"], chosen["fix"], chosen["against"]) == ("fair", "retrain", "vanilla")
    assert chosen["text"].startswith("Ship fair in place of vanilla.")
    assert "The labels themselves say" in chosen["text"]
    assert "AUSC" not in advice_card(whole)
    assert "worse" in whole.dominated
    assert advice_headline(advised(audit, fair="vanilla").recommendation).startswith("Keep vanilla: no fix")


def test_advice_that_the_test_rows_do_not_bear_out_is_put_less_firmly(audit):
    chosen = advised(audit, fair="vanilla", worse="fair").recommendation
    assert advice_headline(chosen).startswith(
        "The best option is to ship worse in place of vanilla, but on the test rows its gain is not clear"
    )


def ladder(fix, *steps):
    made = (Step(left=left, helps=True, trade=Price(trade, trade + 0.01)) for left, trade in steps)
    return Ladder(fix=fix, aim="misses", steps=(Step(left=0.4), *made))


@pytest.mark.parametrize(
    ("corrected", "max_trade", "chosen"),
    [
        (0.29, 0.05, ("threshold", 1)),
        (0.2, 0.05, ("correct", 1)),
        (0.2, 0.2, ("threshold", 2)),
        (0.2, 0.03, ("threshold", 0)),
    ],
)
def test_another_fix_must_clearly_beat_the_threshold_and_keep_the_limits_with_room(corrected, max_trade, chosen):
    choice = choose(
        [ladder("threshold", (0.3, 0.03), (0.1, 0.1)), ladder("correct", (corrected, 0.03))],
        Limits(max_trade=max_trade),
    )
    assert (choice.ladder.fix, choice.at) == chosen


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_threshold_gives_the_stated_rates_as_it_is_printed_with_tied_scores(precision):
    plain, rows = worlds.model(dict.fromkeys(worlds.CUES["a"], 2.0), bias=-1, spread=0.2), worlds.table(1500)

    def model(texts):
        return plain(texts).round(1).astype(precision)

    bill = api.correct(model, rows, error="false-alarms", budget=0.1, max_trade=0.3).bill
    tested = rows.loc[bill.comparison.target.rows.index]
    printed = float(threshold_in_words(bill).split()[4])
    (again,) = api.audit(models=[model], data=tested, decision_threshold=printed).to_dict()["models"]
    stated = bill.plain.comparison.new.error_rates("false-alarms")
    assert {each["group"]: each["fpr"]["value"] for each in again["by_group"]} == pytest.approx(stated)


def test_where_nothing_narrows_the_gap_it_names_the_fix_that_helps_the_worst_off_group():
    advice = api.audit(study="demo").audit.recommendation
    assert not advice.choice.at
    assert advice.for_another_error.aim == "false-alarms"
    assert "On the rows that choose it, this fix takes" in advice_card(advice.audit)


def test_a_study_gives_one_recommendation_whichever_error_was_last_corrected(run):
    def advice(*command):
        said = " ".join(run(*command, "--study", "kept").out.split())
        return said.partition("What to do: ")[2].partition(". ")[0]

    api.create("kept", worlds.table(4000), model=worlds.model({"tulip": 3, "walnut": 3}, bias=-1), train=False)
    for error in ("false-alarms", "misses"):
        after_the_fix = advice("correct", "--name", error, "--error", error)
        in_json = api.audit(study="kept").to_dict()["recommendation"]["text"].partition(". ")[0]
        assert after_the_fix == advice("audit") == in_json != ""
