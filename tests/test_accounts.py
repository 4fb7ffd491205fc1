"""Why a gap is there: the account, its check, and the wrong texts."""

from html import unescape

import numpy as np
import pandas as pd
import pytest

from fairexplain import api
from fairexplain.errors import FairexplainError
from tests import worlds
from tests.pages import drawn, every, lead, open_page, the, words
from tests.support import strict_json
from tests.worlds import audited, model

ROWS = worlds.table()
HARMLESS = ROWS[ROWS["label"] != "toxic"]
LEANING = model({"tulip": 3}, bias=-1, name="mine")


def points(result):
    return {each["word"]: each["points"]["value"] for each in result["words"]}


def gap(predict, rows=HARMLESS):
    rates = pd.Series(predict(rows["text"]) >= 0.5, rows.index).groupby(rows["group"]).mean()
    return rates["a"] - rates["b"]


def adds_up(result):
    return sum(points(result).values()) + result["unexplained"]["value"] == pytest.approx(
        result["gap"]["value"], abs=1e-12
    )


def examine(wrong_texts, monkeypatch):
    monkeypatch.setattr("fairexplain.audit.study.account_size", lambda **_: wrong_texts)


@pytest.fixture(scope="module")
def account():
    return api.why(LEANING, ROWS, error="false alarms").to_dict()


def test_the_true_word_leads_with_the_points_that_it_causes(account):
    first = account["words"][0]
    assert (account["group"], account["against"], first["word"], first["kind"]) == ("a", "b", "tulip", "indirect")
    assert account["gap"]["value"] == pytest.approx(gap(LEANING))
    assert first["points"]["low"] < gap(LEANING) - gap(model(bias=-1)) < first["points"]["high"]
    assert first["points"]["value"] == pytest.approx(gap(LEANING) - gap(model(bias=-1)), rel=0.1)
    assert first["exposure"] == {
        "a": pytest.approx(HARMLESS.query("group == 'a'")["text"].str.contains("tulip").mean()),
        "b": 0,
    }
    assert adds_up(account)
    assert account["kinds"]["indirect"]["value"] == pytest.approx(first["points"]["value"])
    assert {each["row"] for each in account["errors"]} == set(HARMLESS.index[LEANING(HARMLESS["text"]) >= 0.5])


@pytest.mark.parametrize(("error", "weight"), [("false-alarms", 7), ("misses", -7)])
def test_a_word_that_predicts_the_right_answer_is_not_the_wrong_ones_own(error, weight):
    found = api.why(model(dict.fromkeys(worlds.EVIDENCE, weight), bias=-weight / 2), ROWS, error=error).to_dict()
    own = {each["word"] for each in found["words"] if each["kind"] == "label"}
    assert worlds.EVIDENCE.keys() <= points(found).keys()
    assert own == {"awful" if error == "false-alarms" else "lovely"}


def test_a_model_with_one_answer_and_so_no_such_error_is_not_called_fair():
    silent = model(bias=-30, name="silent")
    found = api.why(silent, ROWS, error="false-alarms")
    assert (found.to_dict()["errors"], len(found.errors())) == ([], 0)
    assert "silent gives almost every text the same answer" in found.to_html()


def test_the_check_deletes_words_beside_a_placebo(account):
    check = account["check"]
    assert (check["held"], account["causes"][0]) == (True, "tulip")
    assert abs(check["gap"]["value"]) < 0.03 < 0.08 < check["placebo_gap"]["value"]


def test_a_gap_that_no_word_causes_fails_the_check_and_names_none():
    group_of = dict(zip(ROWS["text"], ROWS["group"], strict=True))

    def by_style(texts):  # the right answer for an edited text, so each word seems to cause its own text's error
        return [0.9 if group_of.get(text) == "a" and worlds.noise(text) > 0 else 0.1 for text in texts]

    result = api.why(by_style, ROWS, error="false-alarms").to_dict()
    assert (result["clear"], result["check"]["held"], result["causes"]) == (True, False, [])
    assert "This explanation fails its check" in result["text"]
    assert adds_up(result)


def test_a_word_that_both_write_is_told_from_one_that_is_judged_harshly():
    def harsh(texts):
        return [0.9 if "balt" in text and any(cue in text for cue in worlds.CUES["a"]) else 0.1 for text in texts]

    balt = next(
        each for each in api.why(harsh, ROWS, error="false-alarms").to_dict()["words"] if each["word"] == "balt"
    )
    assert balt["from_harshness"] > 3 * abs(balt["from_exposure"])


def test_misses_bare_labels_and_errors_that_no_deletion_clears():
    result = api.why(lambda texts: model({"maple": -6})(texts) >= 0.6, ROWS, error="misses").to_dict()
    assert (result["group"], result["words"][0]["word"]) == ("b", "maple")
    assert result["unexplained"]["value"] > 0.2, "most misses lack a word, and hold none to blame"
    assert adds_up(result)


def test_a_long_text_is_searched_by_spans():
    padding = " ".join(first + second for first in worlds.FILLERS[:10] for second in worlds.FILLERS[:20])
    rows = ROWS.head(300).assign(text=lambda own: padding + " " + own["text"])
    result = api.why(LEANING, rows, error="false-alarms").to_dict()
    assert result["words"][0]["word"] == "tulip"
    assert result["calls"] < 70 * len(result["errors"])


def test_past_the_stated_number_of_errors_it_samples_and_says_so(monkeypatch):
    examine(12, monkeypatch)
    result = api.why(LEANING, ROWS, error="false-alarms").to_dict()
    assert (result["sampled"], sum(each["examined"] for each in result["errors"])) == (True, 12)
    assert "a sample of 12 of the" in result["text"]
    assert adds_up(result)


def test_a_small_sample_names_no_word_that_only_a_text_or_two_stand_for(monkeypatch):
    examine(12, monkeypatch)
    leaning = model(dict.fromkeys(("tulip", "walnut", "cobalt"), 3), bias=-1, spread=0.5)
    found = api.why(leaning, ROWS, error="false-alarms").to_dict()
    checked = {each["word"]: each["points"] for each in found["words"] if each["word"] in found["check"]["words"]}
    unsure = {word for word, own in checked.items() if own["low"] <= 0 < own["value"]}
    assert unsure
    assert set(found["causes"]) == checked.keys() - unsure
    assert "Going by 12 of the wrong texts, “" in found["text"]


def test_a_small_group_gets_its_share_of_the_sample_by_its_rate(monkeypatch):
    examine(30, monkeypatch)
    rows = worlds.table(3000)[lambda own: (own["group"] == "b") | (own.index < 600)].reset_index(drop=True)
    leaning = model(dict.fromkeys(("tulip", "walnut", "maple"), 3), bias=-1)
    found = api.why(leaning, rows, group="a", error="false-alarms").to_dict()
    examined = rows["group"].iloc[[each["row"] for each in found["errors"] if each["examined"]]]
    harmless = rows[rows["label"] != "toxic"]
    rates = harmless.assign(flagged=leaning(harmless["text"]) >= 0.5).groupby("group")["flagged"].mean()
    assert (examined == "a").sum() == pytest.approx(30 * rates["a"] / rates.sum(), abs=1)
    assert adds_up(found)


def test_many_gaps_do_not_thin_the_sample_of_each(monkeypatch):
    examine(50, monkeypatch)
    weights = {"mild": 3, "worst": 7, "bad": 4}
    rows = ROWS.assign(**dict.fromkeys(weights, ROWS["text"].str.contains("awful") * 1))

    def heads(texts):
        return {name: model({"tulip": weight}, bias=-1)(texts) for name, weight in weights.items()}

    found = api.audit(models=[heads], data=rows, label_columns=list(weights)).to_dict()
    verdicts = {each["label"]: each["models"][0]["verdict"]["text"] for each in found["targets"]}
    assert all("wrongly flags" in text for text in verdicts.values())
    assert {name for name, text in verdicts.items() if "“tulip” accounts" in text} == {"worst", "bad"}


def test_a_verdict_says_when_it_looked_for_a_cause_in_a_sample_only():
    rows = worlds.table(3000)
    flagged = set(rows.query("group == 'a'")["text"])
    by_style = audited(lambda texts: [0.9 if text in flagged else 0.1 for text in texts], data=rows)
    assert "Only 400 of the wrong texts were examined" in by_style["models"][0]["verdict"]["text"]


def test_past_answers_give_the_wrong_texts_and_an_association_only(run, tmp_path):
    ROWS.assign(score=LEANING(ROWS["text"]), text="=" + ROWS["text"]).to_csv(tmp_path / "log.csv", index=False)
    command = ["why", "--data", tmp_path / "log.csv", "--score-column", "score", "--error", "false-alarms"]
    result = strict_json(run(*command, "--json", "--csv", tmp_path / "out.csv", "--html", tmp_path / "out.html").out)
    assert (result["words"], result["common_words"][0]["word"], result["check"]) == ([], "tulip", None)
    assert "association only" in run(*command).said
    listed = pd.read_csv(tmp_path / "out.csv")
    assert listed["row"].tolist() == [each["row"] for each in result["errors"]]
    assert listed["text"].str.startswith("'=").all()
    assert run(*command, "--csv", tmp_path / "log.csv").status == 2


def test_labels_that_were_flipped_look_doubtful_and_a_mark_is_kept():
    flipped = ROWS.index[
        (LEANING(ROWS["text"]) > 0.8)
        & ROWS["text"].str.contains("awful")
        & (ROWS["group"] == "a")
        & (ROWS["label"] == "toxic")
    ][:12]
    rows = ROWS.assign(label=ROWS["label"].mask(ROWS.index.isin(flipped), "not toxic"))
    api.create("kept", rows, model=LEANING, train=False, gap="fpr_gap")
    errors = api.why(study="kept").errors().set_index("row")
    assert errors.loc[flipped, "suspect"].mean() > 0.8 > 0.4 > errors.drop(flipped)["suspect"].mean()
    api.judge("kept", wrong_labels=dict.fromkeys(flipped.tolist(), True), evidence={"awful": True})
    result = api.why(study="kept").to_dict()
    assert result["gap_without_marked"]["value"] == pytest.approx(gap(LEANING, HARMLESS))
    assert result["gap"]["value"] == pytest.approx(gap(LEANING, rows[rows["label"] != "toxic"])), "no label is changed"
    with pytest.raises(FairexplainError, match="no row 9999"):
        api.judge("kept", wrong_labels={9999: True})


def test_a_verdict_starts_from_the_harm_and_its_words():
    verdict = audited(LEANING, gap="fpr_gap")["models"][0]["verdict"]
    assert verdict["title"] == "More false alarms for a"
    assert (
        verdict["text"].index("wrongly flags")
        < verdict["text"].index("“tulip” accounts for")
        < verdict["text"].index("leans")
    )


@pytest.mark.parametrize("word", ["women", "kno"])
def test_a_groups_name_or_spelling_is_not_excused_by_the_labels(word):
    rows = ROWS.assign(
        text=ROWS["text"].str.replace("awful", word), group=ROWS["group"].map({"a": "female", "b": "male"})
    )
    assert word in worlds.words_of(audited(model({word: 3}), data=rows)["models"][0], relied_on=True)
    assert word in worlds.words_of(audited(model({word: 3}), data=rows, evidence=[word])["models"][0], evidence=True)


@pytest.mark.parametrize(
    ("options", "message"), [({"group": "c"}, "It can be for: "), ({"error": "typos"}, "false-alarms or misses")]
)
def test_what_cannot_be_asked_is_refused(options, message):
    with pytest.raises(FairexplainError, match=message):
        api.why(LEANING, ROWS.head(200), **options)


def test_the_opening_study_shows_its_waterfall_with_no_texts_and_no_model(monkeypatch):
    monkeypatch.setattr("fairexplain.models.networks.classifier.Classifier.logits", None)
    result = api.why(study="dialect").to_dict()
    assert adds_up(result)
    assert {each["text"] for each in result["errors"]} == {None}
    app = open_page("why", "dialect")
    assert "false alarms for aae" in lead(app)
    assert result["words"][0]["word"] not in app.get("plotly_chart")[0].proto.spec
    assert result["words"][0]["word"] in drawn(the(app.button, "Show them").click()).get("plotly_chart")[0].proto.spec


def test_the_page_filters_marks_and_finds_another_account():
    api.create("kept", ROWS, model=LEANING, train=False, gap="fpr_gap")
    app = drawn(the(open_page("why", "kept").button, "Show them").click())
    assert "“tulip” accounts for" in unescape(lead(app))
    app = drawn(the(app.selectbox, "Blamed on").select("tulip"))
    texts = [each.proto.body for each in app.get("html") if 'class="fx-text"' in each.proto.body]
    assert (len(texts), all(">tulip</span>" in each for each in texts), app.query_params["word"]) == (
        10,
        True,
        "tulip",
    )
    assert "that you marked as mislabelled" in words(drawn(every(app.checkbox, "Its label is wrong")[0].check()).info)
    app = drawn(the(app.selectbox, "Group").select("b"))
    assert "b is the better off" in lead(app)
    assert drawn(the(app.button, "Find the words").click()).get("plotly_chart")


def test_the_account_of_one_target_among_several():
    rows = worlds.tagged()
    result = api.why(worlds.heads(spam={"tulip": 2.5}), rows, label_columns=list(worlds.HEADS)).to_dict()
    assert (result["target"], result["error"], result["causes"]) == ("spam", "false-alarms", ["tulip"])
    assert np.isclose(result["unexplained"]["value"], 0)
