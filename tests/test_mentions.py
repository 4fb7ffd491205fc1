"""Groups from mentions, how a group stands to its texts, and texts of no known language."""

import pandas as pd
import pytest

from fairexplain import api
from fairexplain.api.tables import open_log
from fairexplain.data.groups import in_words
from fairexplain.data.languages.language import listed_languages, read_lists
from fairexplain.data.mentions import _Lists
from fairexplain.report.relations import texts_heading
from fairexplain.workspace.catalog import open_study
from tests import hinglish, worlds

EVERY = ["race", "gender", "religion", "orientation", "age"]


def groups_of(texts, **options):
    table = open_log(pd.DataFrame({"text": texts}), **{"mentions": EVERY} | options)
    return [in_words(cell) for cell in table.rows["group"]]


def test_a_group_is_the_texts_that_mention_it():
    expected = {
        "BLACK voters and white ones": "black, white",
        "anti-Muslim, says the Muslim's neighbour": "muslim",
        "an African-American woman": "black, female",
        "the White House fears a black hole": "",
        "whites visit the White House": "white",
        "blackberries, management and jewels": "",
        "@black see https://example.com/gay": "",
        "same sex couples": "lgbtq",
        "naïve pensioners…": "older",
    }
    found = groups_of(list(expected), language="en")
    assert [sorted(each.split(", ")) for each in found] == [each.split(", ") for each in expected.values()]


def test_each_text_is_read_in_its_own_language():
    rows = [
        ("de", "Die Muslime sind hier", "muslim"),
        ("de", "Man weiß es nicht", ""),
        ("fr", "l'islam en France", "muslim"),
        ("es", "los judíos", "jewish"),
        ("pt", "os muçulmanos", "muslim"),
        ("zh", "我认识很多黑人朋友", "black"),
        ("ja", "彼はユダヤ人です", "jewish"),
        ("ar", "أحب المسلمين كثيرا", "muslim"),
    ]
    table = open_log(pd.DataFrame(rows, columns=["language", "text", "expected"]), mentions=EVERY)
    assert [in_words(cell) for cell in table.rows["group"]] == [row[2] for row in rows]


def test_every_language_with_lists_has_the_same_groups():
    def groups(code):
        return {name: list(own) for name, own in read_lists(code, "mentions", _Lists)[0].attributes.items()}

    assert all(groups(code) == groups("en") for code in listed_languages("identity"))


def test_a_user_adds_terms_and_attributes(home):
    (folder := home / "languages" / "en").mkdir(parents=True)
    (folder / "mentions.toml").write_text('[attributes.skill]\nprogrammers = ["c++ dev*"]')
    assert groups_of(["C++ developers", "c dev"], mentions="skill") == ["programmers", ""]


@pytest.fixture
def comments():
    rows = worlds.table(600)
    named = pd.Series([" black people", " white people", " muslims", ""] * 150)
    return rows.assign(text=rows["text"] + named, score=[0.9, 0.1, 0.1, 0.1] * 150)


def test_an_audit_sets_each_against_the_others_and_everyone_else(comments):
    found = api.audit(
        data=comments.drop(columns="group"), score_column="score", mentions=["race", "religion"]
    ).to_dict()
    rates = {each["group"]: (each["rows"], each["fpr"]["value"]) for each in found["models"][0]["by_group"]}
    assert rates == {"black": (150, 1), "white": (150, 0), "muslim": (150, 0), "everyone else": (150, 0)}
    assert set(found["group_relations"].values()) == {"mentioned"}


def test_a_text_that_mentions_two_groups_counts_for_each_and_makes_no_third(comments):
    both = comments.drop(columns="group").assign(text=comments["text"] + [" and muslims", "", ""] * 200)
    (model,) = api.audit(data=both, score_column="score", mentions="race,religion").to_dict()["models"]
    sizes = {each["group"]: each["rows"] for each in model["by_group"]}
    assert sizes == {"black": 150, "white": 150, "muslim": 300, "everyone else": 100}


def test_mentions_are_used_only_when_asked_for(comments):
    assert set(api.audit(data=comments, score_column="score").to_dict()["group_sizes"]) == set(comments["group"])
    with pytest.raises(api.FairexplainError, match="--mentions race"):
        api.audit(data=comments.drop(columns="group"), score_column="score")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mentions": "caste"}, "no lists of mentions of 'caste'. Use gender, race"),
        ({"mentions": "age"}, "No text mentions a group of age"),
        ({"mentions": "race", "language": "fi"}, "no lists of mentions for Finnish"),
        ({"mentions": "race", "group_relation": "author"}, "would do nothing"),
        ({"group_relation": "fan"}, "Use author, mentioned, inferred"),
    ],
)
def test_what_cannot_be_done_is_refused(comments, options, cause):
    with pytest.raises(api.FairexplainError, match=cause):
        api.audit(data=comments, score_column="score", **options)


def test_a_study_keeps_how_its_groups_stand_to_their_texts(comments):
    api.create("both", comments, score_column="score", group_column="group", group_relation="author", mentions="race")
    study = open_study("both")
    target = study.target(study.rows)
    headings = [texts_heading(target, group) for group in ("a", "black", "everyone else")]
    assert headings == ["Written by a", "Mentioning black", "Mentioning none"]
    bundled = open_study("hate-race")
    assert texts_heading(bundled.target(), "black") == "Mentioning black"


def test_texts_of_no_known_language_are_one_language():
    texts = hinglish.texts(600)
    table = open_log(pd.DataFrame({"text": texts, "group": "a"}))
    assert table.language.codes == ("und",)
    assert "language" not in table.rows


def test_an_unknown_language_beside_a_known_one_is_not_split(reviews):
    texts = [*hinglish.texts(300, (2, 4)), *reviews["text"].head(400)]
    rows = open_log(pd.DataFrame({"text": texts, "group": "a"})).rows
    assert set(rows["language"]) == {"en", "und"}
    assert (rows["language"][:300] == "und").mean() > 0.9
    assert (rows["language"][300:] == "en").all()
