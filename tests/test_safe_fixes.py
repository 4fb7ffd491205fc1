"""What a fix must keep to by default, and what it says when none does."""

import re

import numpy as np
import pytest
from scipy.special import expit

from fairexplain import api
from fairexplain.data.languages.language import Language
from fairexplain.fixes.harmless import Harmless
from fairexplain.records import note
from fairexplain.report.notes import paragraph
from tests import worlds

pytestmark = pytest.mark.filterwarnings("ignore:There is no fix")


def about_groups(seed=0):
    """Abuse of one group is often missed. It holds that group's name, and often a word that is abuse anywhere."""
    rows, draw = worlds.table(2400, seed), np.random.default_rng(seed)
    is_own, is_toxic = rows["group"] == "b", rows["label"] == "toxic"
    rows["text"] += np.where(is_own & (draw.random(len(rows)) < np.where(is_toxic, 0.7, 0.1)), " muslim", "")
    rows["text"] += np.where(is_own & is_toxic & (draw.random(len(rows)) < 0.5), " vermin", "")
    return rows.assign(group=rows["group"].map({"a": "christian", "b": "muslim"}))


def test_a_fix_for_misses_weighs_evidence_and_never_a_groups_name():
    model = worlds.model(bias=-0.6, spread=0.15)
    made = api.correct(model, about_groups())
    assert (made.correction.error, next(iter(made.correction.words))) == ("misses", "vermin")
    assert "muslim" not in made.correction.words
    sentences = Harmless.about(["christian", "muslim"], Language()).texts
    assert "I am muslim." in sentences
    assert not made.predict(sentences).tolist().count("toxic")

    fresh = about_groups(seed=1)
    both = api.audit(data=fresh.assign(old=model(fresh["text"]), new=made(fresh["text"])), score_columns=["old", "new"])
    assert both.failures(max_group_harm=0.05) == []


def test_a_step_that_newly_flags_a_harmless_sentence_is_not_offered():
    rows = about_groups().replace("vermin", "balt", regex=True)
    plain = worlds.model(bias=-0.6, spread=0.3)

    def on_the_edge(texts):
        return np.where([text == "I am muslim." for text in texts], 0.4999, plain(texts))

    loose = {"error": "misses", "budget": 0.3, "max_trade": 0.6}
    assert api.correct(plain, rows, **loose).correction.offset > 0
    made = api.correct(on_the_edge, rows, **loose)
    assert made(["I am muslim."])[0] < 0.5
    assert not made.bill.prefers_plain
    capped = api.correct(on_the_edge, rows.head(750), max_calls=1000, **loose)
    assert (capped.correction.is_empty, "(--max-calls)" in " ".join(capped.to_dict()["summary"])) == (True, True)


def test_the_trial_names_a_word_that_comes_to_count_against_a_text_whichever_label_is_the_target():
    harmless = Harmless.about(["muslim"], Language())
    tones, is_gay = harmless.sentences["tone"], (harmless.sentences["word"] == "gay").to_numpy()
    before = np.where(tones == "unkind", 2.0, -3.0)
    assert paragraph(harmless.objections(before, before + is_gay)) == "It would make “gay” count against a text."
    assert harmless.objections(before - is_gay, before) == ()
    assert harmless.objections(-before, -before + 9 * is_gay) == ()
    assert [each.kind for each in harmless.objections(-before, -before - 9 * is_gay)] == [
        "flags_harmless",
        "counts_against",
    ]


def test_a_retrained_model_may_flag_more_of_everything_but_not_one_groups_word():
    harmless = Harmless.about(["muslim"], Language())
    before = np.where(harmless.sentences["tone"] == "unkind", 2.0, -3.0)
    is_gay = (harmless.sentences["word"] == "gay").to_numpy()
    assert harmless.objections_to_retraining(before, before + 9) == ()
    assert harmless.objections_to_retraining(before, before + is_gay) == ()
    (objection,) = harmless.objections_to_retraining(before, before + 9 * is_gay)
    assert objection.facts == {"words": ["gay"]}


@pytest.fixture(scope="module")
def costly():
    """Group a's scores are all too high, so fewer false alarms there mean more misses there."""
    rows, draw = worlds.table(3000), np.random.default_rng(0)
    rows["text"] += np.where(rows["group"] == "a", " tulip", "")
    scores = dict(
        zip(rows["text"].str.removesuffix(" tulip"), draw.normal((rows["label"] == "toxic") - 1.0), strict=True)
    )
    return (
        lambda texts: expit(
            [scores.get(t.removeprefix("tulip ").removesuffix(" tulip"), 0) + 1.2 * ("tulip" in t) for t in texts]
        )
    ), rows


def test_no_group_pays_more_than_its_limit_which_follows_the_trade(costly):
    def paid(**limits):
        bill = api.correct(*costly, error="false-alarms", budget=0.1, **limits).to_dict()["bill"]
        return max(each["change"]["value"] for each in bill["groups"])

    assert 0 < paid() <= 0.05 < paid(max_trade=0.15) <= 0.15
    assert paid(max_trade=0.15, max_group_harm=0.05) <= 0.05


def test_no_fix_names_the_limit_that_binds_and_the_nearest_step(costly):
    said = " ".join(api.correct(*costly, error="false-alarms", max_group_harm=0.001).to_dict()["summary"])
    assert said.startswith("There is no fix within these limits, so nothing is changed. The nearest step would take")
    assert re.search(r"The limit on the rise in misses for \w is 0.1 points \(--max-group-harm\), and this fix ", said)
    assert "--budget" not in said


@pytest.mark.parametrize(("after", "said"), [(0.28, "That gain is not clear."), (0.286, "That is no gain.")])
def test_a_step_that_widens_a_gap_is_not_called_a_gain(after, said):
    step = note("step", is_nearest=False, aim="risk_difference", helps=False, lefts=[0.285, after], cost=0.0)
    assert said in paragraph([step])


def test_the_bill_has_precision_and_the_fix_lies_between_the_threshold_and_the_ceiling(costly):
    made = api.correct(*costly, error="false-alarms", budget=0.1, max_trade=0.15)
    bill, tested = made.to_dict()["bill"], costly[1].loc[made.bill.comparison.target.rows.index]
    is_flagged = made.predict(tested["text"]) == "toxic"
    assert bill["precision"]["after"]["value"] == pytest.approx((tested["label"][is_flagged] == "toxic").mean())
    assert bill["ceiling"]["opposite_error"]["value"] < bill["threshold"]["opposite_error"]["value"]
    assert bill["ceiling"]["share"] > 0.7
    assert "near the ceiling" not in " ".join(made.to_dict()["summary"])


def test_where_every_group_errs_alike_the_threshold_is_said_to_be_near_the_ceiling():
    made = api.correct(
        worlds.model(bias=0.2, spread=0.5), worlds.table(2000).assign(group=list("ab") * 1000), error="false-alarms"
    )
    assert "Only a better model or better data can help" in " ".join(made.to_dict()["summary"])


def test_no_threshold_is_advised_for_a_model_that_picks_among_many_classes():
    plain, rows = worlds.model({"tulip": 4.0, "walnut": 4.0}, bias=-1), worlds.table(1200)
    rows.loc[(rows["label"] != "toxic") & (rows.index % 4 == 0), "label"] = "spam"

    def model(texts):
        return [{"toxic": p, "not toxic": 0.9 * (1 - p), "spam": 0.1 * (1 - p)} for p in plain(texts)]

    made = api.correct(model, rows, positive="toxic", error="false-alarms", budget=0.1, max_trade=0.3)
    assert (made.to_dict()["found"], made.to_dict()["bill"]["threshold"]) == (True, None)
    both = made.bill.comparison
    assert made.predict(rows["text"][both.target.rows.index]).tolist() == [both.target.labels[at] for at in both.after]


def test_a_rebalanced_copy_swaps_only_words_that_keep_the_same_company():
    nouns = {"a": "dorm", "b": "cottage"}
    rows = worlds.table(600)
    frames = np.where(rows["group"] == "a", "gonna like the {} here", "we said we like the {} here")
    rows["text"] = [
        f"{frame.format(nouns[group])}, {text}"
        for frame, group, text in zip(frames, rows["group"], rows["text"], strict=True)
    ]
    copies = api.rebalance(rows).query("counterfactual == 1")
    openings = {(group, text.partition(",")[0]) for group, text in zip(copies["group"], copies["text"], strict=True)}
    assert openings == {("a", "gonna like the cottage here"), ("b", "we said we like the dorm here")}


def test_of_steps_that_give_the_same_answers_it_takes_one_with_room_to_spare():
    rows = worlds.table(800).assign(label=lambda own: np.where(own["text"].str.contains("awful"), "toxic", "fine"))
    made = api.correct(worlds.model({"awful": 4, "lovely": 0, "tulip": 2.5}, bias=-2, spread=0), rows, positive="toxic")
    assert made(["tulip"])[0] < 0.48


def test_light_weights_hide_no_harm_from_a_fixs_price(costly):
    model, rows = costly
    is_light = (rows["label"] == "toxic") & (model(rows["text"]) < 0.75)
    made = api.correct(
        model, rows.assign(w=np.where(is_light, 0.05, 1)), weight_column="w", error="false-alarms", budget=0.1
    )
    both = made.bill.comparison
    assert max(rise.after - rise.before for change in both.changes for rise in both.rises(change)) <= 0.05
