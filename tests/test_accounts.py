"""Why a gap is there: the account, its check, and the wrong texts."""

import shutil
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.audit.stores import Part, StudyModel
from fairexplain.audit.study import Study
from fairexplain.errors import FairexplainError
from fairexplain.models.functions import FunctionPredictor
from fairexplain.report import documents
from tests import worlds
from tests.pages import drawn, every, lead, open_page, the, words
from tests.support import ROOT, strict_json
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
    parts = [each["points"]["value"] for each in (*result["words"], *result["styles"])]
    return sum(parts) + result["unexplained"]["value"] == pytest.approx(result["gap"]["value"], abs=1e-12)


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


@pytest.mark.parametrize(("weight", "kind"), [(7, "label"), (-7, "indirect")])
def test_a_word_is_the_labels_own_only_if_it_pushes_toward_the_label_that_it_predicts(weight, kind):
    group = "b" if weight > 0 else "a"
    found = api.why(
        model({"awful": weight, "lovely": 0}, bias=-weight / 2), ROWS, group=group, error="misses"
    ).to_dict()
    assert [(each["word"], each["kind"]) for each in found["words"]] == [("awful", kind)]


def test_a_model_with_one_answer_and_so_no_such_error_is_not_called_fair():
    silent = model(bias=-30, name="silent")
    found = api.why(silent, ROWS, error="false-alarms")
    assert (found.to_dict()["errors"], len(found.errors())) == ([], 0)
    assert "silent gives almost every text the same answer" in found.to_html()


def test_the_check_deletes_words_beside_a_placebo(account):
    check = account["check"]
    assert (check["held"], account["causes"][0]) == (True, "tulip")
    assert abs(check["gap"]["value"]) < 0.03 < 0.08 < check["placebo_gap"]["value"]


def test_a_gap_that_no_word_causes_has_no_answer_and_no_chart():
    group_of = dict(zip(ROWS["text"], ROWS["group"], strict=True))

    def by_style(texts):  # the right answer for an edited text, so each word seems to cause its own text's error
        return [0.9 if group_of.get(text) == "a" and worlds.noise(text) > 0 else 0.1 for text in texts]

    found = api.why(by_style, ROWS, error="false-alarms")
    result = found.to_dict()
    assert (result["clear"], result["check"]["held"], result["causes"]) == (True, False, [])
    assert "No word or style is shown to explain that gap" in repr(found)
    assert "Next, read the wrong texts" in result["text"]
    assert "Plotly" not in found.to_html()
    assert adds_up(result)


def test_a_word_that_both_groups_write_is_not_blamed_for_the_words_beside_it():
    def harsh(texts):
        return [
            0.9 if ("red" in text and "tulip" in text) or ("kite" in text and "tulip" in text) else 0.1
            for text in texts
        ]

    assert api.why(harsh, ROWS, error="false-alarms").to_dict()["causes"] == ["tulip"]


@pytest.mark.parametrize("answer", [lambda scores: scores, lambda scores: scores >= 0.5], ids=["scores", "labels"])
def test_misses_come_from_a_word_that_the_other_group_is_caught_by(answer):
    found = api.why(lambda texts: answer(model(bias=-1)(texts)), ROWS, error="misses")
    result = found.to_dict()
    assert (result["group"], result["causes"]) == ("b", ["awful"])
    assert "For a, it catches texts that are “toxic” by “awful”. For b, such texts have it less often" in result["text"]
    assert found.why.saved["text"].str.contains("awful").all()
    assert adds_up(result)


def written(rows, words, shares=(0.5, 0.05), seed=0):
    """Each text of a, and of b, gets one of the words so often."""
    draw = np.random.default_rng(seed)
    has_one = draw.random(len(rows)) < np.where(rows["group"] == "a", *shares)
    return rows.assign(text=rows["text"].mask(has_one, rows["text"] + " " + draw.choice(words, len(rows))))


def flagging(shows):
    return lambda texts: expit(logit(model(bias=-2)(texts)) + 4 * np.array(list(map(shows, texts))))


@pytest.mark.parametrize(
    ("style", "words", "shows"),
    [
        ("capitals", [word.upper() for word in worlds.FILLERS], lambda text: text != text.lower()),
        ("punctuation", ["!!!"], lambda text: "!" in text),
        ("length", [" ".join(worlds.FILLERS[at:][:20]) for at in range(40)], lambda text: len(text.split()) > 20),
    ],
)
def test_a_style_is_a_cause_and_its_words_are_not(style, words, shows):
    found = api.why(flagging(shows), written(ROWS, words), error="false-alarms", language="en").to_dict()
    assert (found["causes"], [each["style"] for each in found["styles"]]) == ([], [style])
    assert found["styles"][0]["points"]["value"] == pytest.approx(found["gap"]["value"], abs=0.08)
    assert ("association only" in found["text"]) == (style == "length") != found["styles"][0]["edited"]
    assert adds_up(found)


@pytest.mark.parametrize(("mark", "group"), [("!", "a"), (".", "b")])
def test_of_two_marks_that_split_the_groups_the_one_that_moves_it_is_named(mark, group):
    rows = ROWS.assign(text=ROWS["text"] + np.where(ROWS["group"] == "a", " !", " ."))
    found = api.why(flagging(lambda text: mark in text), rows, error="misses").to_dict()
    assert (found["against"], found["styles"][0]["marks"]) == (group, [mark])


def test_texts_that_are_cut_are_counted_and_may_be_the_cause():
    class Short(FunctionPredictor):
        def visible(self, texts):
            return [" ".join(text.split()[:20]) for text in texts]

    padding = np.where(ROWS["group"] == "b", " ".join(worlds.FILLERS[:20]) + " ", "")
    rows, reads = ROWS.assign(text=padding + ROWS["text"]), model(bias=-1)
    short = Short.of(lambda texts: reads([" ".join(text.split()[:20]) for text in texts]))
    table = open_table(rows)
    study = Study.of_table(table, models=[StudyModel.of(short.aligned(table.labelling))])
    study.measure(Part.ACCOUNTS)
    found, sizes = documents.audit(study.audit()), ROWS["group"].value_counts()
    assert f"cut short: 0 of {sizes['a']} for a and {sizes['b']} of {sizes['b']} for b" in " ".join(found["warnings"])
    assert "cut short at the model's limit goes with" in found["models"][0]["verdict"]["text"]


def test_words_that_hide_each_other_are_found_together():
    rule = flagging(lambda text: "dorm" in text or "campus" in text)
    found = api.why(lambda texts: rule(texts) >= 0.5, written(ROWS, ["dorm campus"]), error="false-alarms").to_dict()
    assert set(found["causes"]) == {"dorm", "campus"}


@pytest.mark.parametrize(
    ("stem", "forms"),
    [
        ("dorm", ["dorm", "dorms", "#dorm", "dormmmm"]),
        ("기숙사", ["기숙사는", "기숙사를", "기숙사에서", "기숙사가"]),
        ("جامع", ["جامعة", "الجامعة", "بالجامعة", "الجامعات"]),
    ],
)
def test_a_words_forms_are_one_cause(stem, forms):
    rows = written(written(ROWS, forms), ["dorsal"], seed=1)
    found = api.why(flagging(lambda text: stem in text), rows, error="false-alarms", language="en").to_dict()
    (word,) = found["words"]
    assert ({word["word"], *word["forms"]}, found["causes"]) == (set(forms), [word["word"]])


def test_no_word_of_under_five_texts_is_named():
    forms = ["dorm" + first + second for first in "abcdefghijklmnopqrstuvwxyz" for second in "abcdefghijklmnop"]
    found = api.why(flagging(lambda text: "dorm" in text), written(ROWS, forms), error="false-alarms").to_dict()
    assert [(each["word"], each["forms"]) for each in found["words"]] == [("dorm", [])]
    copied = pd.DataFrame({"text": "secret", "label": "not toxic", "group": "a"}, range(200))
    found = api.why(model({"secret": 6}, bias=-1), pd.concat([ROWS, copied]), group="a", error="false-alarms").to_dict()
    assert "secret" not in [*points(found), *found["check"]["words"]]


def test_an_account_takes_fewer_calls_than_deleting_each_word_of_the_wrong_texts(account):
    assert 0 < account["calls"] <= sum(len(set(each["text"].split())) for each in account["errors"])


def test_with_few_calls_it_samples_the_texts_and_says_so(monkeypatch):
    examine(12, monkeypatch)
    rows = written(ROWS, ["dorm"])
    result = api.why(flagging(lambda text: "dorm" in text), rows, error="false-alarms").to_dict()
    assert (result["sampled"], result["causes"]) == (True, ["dorm"])
    assert (
        0
        < sum(bool(each["blame"]) for each in result["errors"])
        < sum(not each["examined"] for each in result["errors"])
    )
    assert points(result)["dorm"] == pytest.approx(result["gap"]["value"], abs=0.05)
    assert "The figures come from a sample" in result["text"]
    assert adds_up(result)


def test_a_cap_on_calls_goes_to_the_account_before_the_cues():
    served, rows = worlds.Served({"tulip": 4}, bias=-1), worlds.table(600)
    found = audited(served, data=rows, gap="fpr_gap", max_calls=1200, cache=False)
    assert "“tulip” accounts for" in found["models"][0]["verdict"]["text"]
    assert len(served.asked) <= 1200


def test_a_stored_account_that_a_cap_thinned_is_made_whole_when_there_is_none():
    api.create("kept", ROWS, model=LEANING, train=False)
    capped, whole = (api.why(study="kept", group="b", error="false-alarms", max_calls=most) for most in (20, None))
    assert (capped.to_dict()["edited"], whole.to_dict()["edited"]) == (False, True)


def test_with_no_calls_left_it_gives_an_association_and_says_why():
    found = api.why(LEANING, ROWS, error="false-alarms", max_calls=len(ROWS), cache=False).to_dict()
    assert (found["edited"], found["causes"], found["words"][0]["word"]) == (False, [], "tulip")
    assert "Too few calls were left" in found["text"]


def test_it_opens_on_the_harm_that_has_an_answer_and_names_the_other():
    missed = set(ROWS.query("group == 'b' and label == 'toxic'")["text"])
    leaning = model({"tulip": 6, "awful": 0, "lovely": 0}, bias=-3)
    caught = set(ROWS.query("group == 'a' and label == 'toxic'")["text"])
    toxic = [set(text.split()) for text in caught]

    def predict(texts):  # it knows a's toxic texts by heart, with a few words gone or not
        known = [text not in missed and any(set(text.split()) <= own for own in toxic) for text in texts]
        return np.where(known, 0.9, leaning(texts))

    found = api.why(predict, ROWS).to_dict()
    assert (found["error"], found["causes"]) == ("false-alarms", ["tulip"])
    assert "It also has more misses for b: 100%" in found["text"]


def test_many_classes_say_where_the_texts_went():
    topics = np.resize(["billing", "spam", "shipping"], len(ROWS))
    rows = ROWS.assign(label=topics, text=ROWS["text"] + " " + topics)

    def route(texts):
        return ["spam" if "tulip" in text and "billing" in text else text.split()[-1] for text in texts]

    found = api.why(
        lambda texts: [each if each in topics else "shipping" for each in route(texts)], rows, target="billing"
    ).to_dict()
    lost = int(((rows["label"] == "billing") & rows["text"].str.contains("tulip")).sum())
    assert (found["causes"], found["confusion"]["a"]["billing"]["spam"]) == (["tulip"], lost)
    assert found["confusion"]["b"]["billing"]["spam"] == 0
    assert f"For a, “billing” goes to “spam” in {lost} of the {lost} misses" in found["text"]


def test_a_head_for_something_narrower_than_the_label_has_not_collapsed():
    rows = ROWS.head(300).replace({"toxic": "abusive", "not toxic": "fine"})

    def collapsed(**weights):
        found = audited(worlds.heads(**weights), data=rows, positive="abusive", parts=Part.NONE)
        return [each["models"][0]["collapsed"] for each in found["targets"]]

    assert collapsed() == [False] * 3
    assert collapsed(toxic={"awful": 0}) == [True] * 3


def test_the_training_rows_show_where_it_learned_a_word(run, tmp_path):
    training = written(worlds.table(2000, seed=1), ["dorm"], (0.3, 0.3))
    has_it = training["text"].str.contains("dorm")
    flipped = training.index[has_it & (training["label"] != "toxic")][:200]
    training.loc[flipped, "label"] = "toxic"
    rows = written(ROWS, ["dorm"])
    scored = rows.assign(score=flagging(lambda text: "dorm" in text)(rows["text"]))
    found = api.why(data=scored, score_column="score", training=training, error="false-alarms").to_dict()["training"]
    (word,) = found["words"]
    toxic = training["label"] == "toxic"
    assert (word["word"], word["rows"]) == ("dorm", has_it.sum())
    assert (word["positive_with"], word["positive_without"]) == (toxic[has_it].mean(), toxic[~has_it].mean())
    assert word["by_group"][1]["positive_with"] == toxic[has_it & (training["group"] == "b")].mean()
    assert sum(each["row"] in flipped for each in found["review"][:50]) >= 40
    assert "texts that are not “toxic” with “dorm”" in found["collect"]

    scored.to_csv(tmp_path / "log.csv", index=False)
    training.drop(columns="group").to_csv(tmp_path / "training.csv", index=False)
    command = ["why", "--data", tmp_path / "log.csv", "--score-column", "score", "--review", tmp_path / "review.csv"]
    command += ["--error", "false-alarms"]
    assert "may have learned this from the labels" in run(*command, "--training", tmp_path / "training.csv").said
    assert pd.read_csv(tmp_path / "review.csv")["row"].tolist() == [each["row"] for each in found["review"]]
    assert run(*command).status == 2


def test_a_verdict_tells_of_a_cause_that_is_no_accused_cue():
    text = audited(model(bias=-1), gap="tpr_gap")["models"][0]["verdict"]["text"]
    assert "“awful” is also fair evidence for the label. No other cue" in text


def test_an_earlier_releases_account_opens_whole_and_keeps_its_rare_words_out_of_a_report(monkeypatch, tmp_path):
    shutil.copytree(ROOT / "tests" / "released" / "format-3" / "workspace", tmp_path / "old")
    monkeypatch.setenv("FAIREXPLAIN_HOME", str(tmp_path / "old"))
    found = api.why(study="trained", error="false-alarms")
    result = found.to_dict()
    assert "from an earlier release" in result["text"]
    assert all(each["examined"] for each in result["errors"])
    assert points(result).keys() == {word for each in result["errors"] for word in each["blame"]} != set()
    assert adds_up(result)
    private = replace(found.why, audit=found.why.audit.quoting(False)).account
    rare = {each.word for each in found.why.account.words if each.cause.is_rare}
    assert rare
    assert {each.word for each in private.words} == points(result).keys() - rare


def test_past_answers_give_the_wrong_texts_and_an_association_only(run, tmp_path):
    ROWS.assign(score=LEANING(ROWS["text"]), text="=" + ROWS["text"]).to_csv(tmp_path / "log.csv", index=False)
    command = ["why", "--data", tmp_path / "log.csv", "--score-column", "score", "--error", "false-alarms"]
    result = strict_json(run(*command, "--json", "--csv", tmp_path / "out.csv", "--html", tmp_path / "out.html").out)
    assert (result["words"][0]["word"], result["common_words"][0]["word"]) == ("tulip", "tulip")
    assert (result["edited"], result["causes"], result["check"], result["calls"]) == (False, [], None, 0)
    assert points(result)["tulip"] == pytest.approx(gap(LEANING), rel=0.2)
    api.create("log", tmp_path / "log.csv", score_column="score", train=False)
    assert points(api.why(study="log", error="false-alarms").to_dict()) == pytest.approx(points(result), abs=1e-3)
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


def test_a_bundled_study_shows_its_waterfall_with_no_texts_and_no_model(monkeypatch):
    monkeypatch.setattr("fairexplain.models.networks.classifier.Classifier.logits", None)
    result = api.why(study="hate-race").to_dict()
    assert adds_up(result)
    assert {each["text"] for each in result["errors"]} == {None}
    assert result["training"]["words"][0]["positive_with"] > result["training"]["words"][0]["positive_without"]
    app = open_page("why", "hate-race")
    assert "it catches" in lead(app)
    assert result["causes"][0] not in app.get("plotly_chart")[0].proto.spec + lead(app)
    assert result["causes"][0] in drawn(the(app.button, "Show them").click()).get("plotly_chart")[0].proto.spec


def test_the_page_filters_marks_and_finds_another_account():
    api.create("kept", ROWS, model=LEANING, train=False, gap="fpr_gap")
    app = drawn(the(open_page("why", "kept").button, "Show them").click())
    assert "“tulip” accounts for" in unescape(lead(app))
    app = drawn(the(app.selectbox, "Cause").select("tulip"))
    texts = [each.proto.body for each in app.get("html") if 'class="fx-text"' in each.proto.body]
    assert (len(texts), all(">tulip</span>" in each for each in texts), app.query_params["word"]) == (
        10,
        True,
        "tulip",
    )
    assert "that you marked as mislabelled" in words(drawn(every(app.checkbox, "Its label is wrong")[0].check()).info)
    app = drawn(the(app.selectbox, "Group").select("b"))
    assert "b is the better off" in lead(app)
    app = drawn(the(app.button, "Find the causes").click())
    assert not app.get("plotly_chart")
    assert not every(app.button, "Find the causes")


def test_the_account_of_one_target_among_several():
    rows = worlds.tagged()
    result = api.why(worlds.heads(spam={"tulip": 2.5}), rows, label_columns=list(worlds.HEADS)).to_dict()
    assert (result["target"], result["error"], result["causes"]) == ("spam", "false-alarms", ["tulip"])
    assert np.isclose(result["unexplained"]["value"], 0)
