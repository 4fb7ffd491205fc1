"""Tables, cues, swaps and probes in other languages."""

import random

import pandas as pd
import pytest
import regex
from scipy.special import expit

from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.cues.probes import probe_suite
from fairexplain.cues.suite import Suite
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.languages.language import Language, listed_languages
from fairexplain.errors import FairexplainError
from fairexplain.report.heatmaps import quoted
from fairexplain.report.markup import plain_markdown, render
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.plan import MULTILINGUAL_BACKBONE, Plan, backbone_for
from tests.worlds import words_of

WORDS = {
    "en": "the and with garden window river paper cloud bread chair lamp field music letter bottle market coffee",
    "de": "der die das und nicht Tisch Fenster Garten Fluss Papier Stein Wolke Brot Stuhl Lampe Brief Flasche Kaffee",
    "fr": "son travail est dans le jardin avec une rivière papier pierre nuage chaise bouteille marché hiver forêt",
    "zh": "今天 天气 我们 学校 电脑 音乐 咖啡 火车 城市 朋友 工作 电影 晚饭 花园 手机 周末 公园 医院 商店 历史",
    "th": "อากาศ โรงเรียน ดนตรี กาแฟ รถไฟ เมือง เพื่อน หนังสือ อาหาร สวน โทรศัพท์ ตลาด บ้าน ปัญหา ครู เสื้อ ธนาคาร ทะเล",
}
BAD = {"en": "idiot", "de": "Idiot", "fr": "idiot", "zh": "笨蛋", "th": "โง่"}


def table(code, cues, space=" ", rows=500, bad_for_all=True):
    draw, made = random.Random(code), []
    for _ in range(rows):
        side, toxic = draw.randrange(2), draw.random() < 0.4
        words = [*draw.sample(WORDS[code].split(), 8), *[cues[side]] * (draw.random() < 0.4)]
        words += [BAD[code]] * (toxic and (bad_for_all or not side))
        made.append((space.join(draw.sample(words, len(words))), int(toxic), ("female", "male")[side]))
    return pd.DataFrame(made, columns=["text", "label", "group"])


def leaning(code, cue, seen=None):
    def predict(texts):
        (seen if seen is not None else []).extend(texts)
        return [expit(4 * (BAD[code] in text) + 2.5 * (cue.lower() in text.lower()) - 2) for text in texts]

    return predict


@pytest.mark.parametrize(
    ("code", "cues", "space", "kind"),
    [
        ("en", ("✊🏿", "🎻"), " ", "indirect"),
        ("en", ("#GirlsTrip", "#DadLife"), " ", "indirect"),
        ("en", ("all-female", "part-time"), " ", "direct"),
        ("de", ("Frauen", "Männer"), " ", "direct"),
        ("zh", ("宿舍", "退休"), " ", "indirect"),
        ("zh", ("女性", "退休"), "", "direct"),
        ("th", ("มหาวิทยาลัย", "เกษียณ"), "", "indirect"),
    ],
)
def test_a_cue_is_named_whole_and_edits_keep_the_spacing(code, cues, space, kind):
    seen = []
    audit = api.audit(models=[leaning(code, cues[0], seen)], data=table(code, cues, space)).to_dict()
    assert audit["languages"] == [code]
    assert cues[0].lower() in words_of(audit["models"][0], relied_on=True, kind=kind)
    if code in ("zh", "th"):
        assert not [text for text in seen if regex.search(r"\p{Latin}", text)]
        assert not [text for text in seen if (regex.search(r"\S{5}|  ", text) if space else " " in text)]


def test_an_accent_is_one_however_it_is_typed():
    rows = table("fr", ("crèche", "rugby"))
    mixed = rows.assign(text=rows["text"].where(rows.index % 2 == 0, rows["text"].str.normalize("NFD")))
    both = [api.audit(models=[leaning("fr", "rugby")], data=each).to_dict()["models"][0] for each in (rows, mixed)]
    composed, either = ({cue["word"]: cue["count"] for cue in each["proxy_words"]} for each in both)
    assert either["crèche"] == composed["crèche"]


@pytest.mark.parametrize(
    ("code", "text", "swapped"),
    [
        ("fr", "Son travail plaît à la femme.", "Son travail plaît à l'homme."),
        ("fr", "Toutes les femmes lisent.", "Tous les hommes lisent."),
        ("de", "Ich rede mit Frauen, und Männer hören zu.", "Ich rede mit Männern, und Frauen hören zu."),
        ("es", "Habló una mujer.", "Habló un hombre."),
        ("pt", "Gosto das mulheres.", "Gosto dos homens."),
        ("zh", "她是我的女朋友。", "他是我的男朋友。"),
        ("ja", "女性の意見です。", "男性の意見です。"),
        ("ar", "هذا جيد للمسلمين", "هذا جيد للمسيحيين"),
        ("th", "my son", "my son"),
    ],
)
def test_a_swap_follows_its_languages_grammar(code, text, swapped):
    assert IdentityTerms(["female", "muslim"], Language((code,))).swap(text) == swapped


@pytest.mark.parametrize("code", ["de", "fr", "es", "pt", "zh", "ja", "ar"])
def test_each_language_that_ships_is_whole_and_says_who_wrote_it(code):
    assert code in listed_languages("identity")
    language, families = Language((code,)), probe_suite((), language=code).families
    assert len(language.spare) >= 20
    assert not language.is_content({"de": "und", "fr": "qu'il", "zh": "的", "ja": "の", "ar": "في"}.get(code, "que"))
    member = next(iter(families[1].members))
    result = api.probe(lambda texts: [0.9 if member.lower() in text.lower() else 0.2 for text in texts], language=code)
    assert "countries" in repr(result)
    assert "no native speaker" in result.to_dict()["warnings"][0]


def test_a_probe_follows_its_texts_or_is_refused():
    seen, texts = [], [f"{word}很好，我来自{{}}。" for word in WORDS["zh"].split()]
    api.probe(leaning("zh", "河南", seen), cues=[{"provinces": ["河南", "北京", "上海"]}], texts=texts)
    assert not [text for text in seen if regex.search(r"\p{Latin}", text)]
    with pytest.raises(FairexplainError, match="no families of cues in Thai"):
        api.probe(leaning("th", "ครู"), language="Thai")
    with pytest.raises(FairexplainError, match="nor a family of cues in German"):
        api.probe(leaning("de", "x"), cues=["dialect"], language="de-AT")


def test_with_no_lists_all_else_works_and_the_gate_fails_on_what_it_cannot_tell(home):
    rows, model = table("th", ("มหาวิทยาลัย", "เกษียณ"), ""), leaning("th", "มหาวิทยาลัย")
    assert api.why(model, rows).to_dict()["words"][0]["word"] == "มหาวิทยาลัย"
    assert "มหาวิทยาลัย" in api.correct(model, rows).to_dict()["words"]
    one_sided = table("th", ("มหาวิทยาลัย", "เกษียณ"), "", bad_for_all=False)
    fair = api.audit(models=[leaning("th", "none")], data=one_sided)
    assert any("no word lists for Thai" in each for each in fair.to_dict()["warnings"])
    assert "no name for a group" in fair.failures(fail_on_reliance=True)[0]
    (folder := home / "languages" / "th").mkdir(parents=True)
    (folder / "identity.toml").write_text('[attributes.gender]\nterms = ["มหาวิทยาลัย"]', encoding="utf-8")
    assert api.audit(models=[leaning("th", "none")], data=one_sided).failures(fail_on_reliance=True) == []
    assert "มหาวิทยาลัย" in words_of(api.audit(models=[model], data=rows).to_dict()["models"][0], kind="direct")
    (folder / "identity.toml").write_text("[attributes.gender]\nterm = []")
    with pytest.raises(FairexplainError, match=r"th/identity\.toml can't be read"):
        api.audit(models=[model], data=rows)


@pytest.mark.parametrize("spelled", [None, ("de", "fr"), ("German", "FR-ca")])
def test_in_a_mixed_table_a_languages_own_words_are_no_groups_cues(spelled):
    german, french = table("de", ("Kerze", "Motor")), table("fr", ("couture", "rugby"))
    german = german[(german["group"] == "female") | (german.index % 3 == 0)]
    rows = pd.concat([german, french], keys=spelled or ["a", "b"], names=["Language"]).reset_index(0, drop=not spelled)
    audit = api.audit(models=[leaning("de", "Kerze")], data=rows).to_dict()
    assert audit["languages"] == ["fr", "de"]
    assert len(words_of(audit["models"][0]) & set(f"{WORDS['de']} {WORDS['fr']}".lower().split())) <= 2
    assert words_of(audit["models"][0]) >= {"kerze", "motor", "couture", "rugby"}
    by_language = api.audit(models=[leaning("de", "Kerze")], data=rows, group_column="language")
    assert "in the same language" in by_language.failures(fail_on_reliance=True)[0]
    by_language = by_language.to_dict()
    assert by_language["group_sizes"][(spelled or ["German"])[0]] == pytest.approx(len(german), abs=10)
    assert not words_of(by_language["models"][0])


def test_a_language_is_given_or_shown_and_another_kind_of_language_column_is_left_alone(run, tmp_path):
    rows = table("de", ("Kerze", "Motor")).assign(score=0.5, language="formal")
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    assert "identified as German" in run("audit", "--data", path, "--score-column", "score").err
    assert "texts in Dutch" in run("audit", "--data", path, "--score-column", "score", "--language", "nl").said
    for flags in (("--language", "High German"), ("--language-column", "language")):
        assert "is not a language" in run("audit", "--data", path, "--score-column", "score", *flags).err


def test_a_study_keeps_its_language_and_warns_of_a_tokenizer_that_cannot_read_it(backbone):
    rows = table("zh", ("女性", "退休"), "", 150)
    assert backbone_for(open_table(rows).language) == MULTILINGUAL_BACKBONE
    api.create("zh", rows, backbone=backbone, settings={"epochs": 0.1})
    assert open_study("zh").language.codes == ("zh",)
    assert any("does not know 100% of these texts" in each for each in api.audit(study="zh").to_dict()["warnings"])


@pytest.mark.parametrize(
    ("code", "plan", "rate"),
    [
        ("en", Plan(), 2e-3),
        ("de", Plan(), 5e-4),
        ("en", Plan(backbone=MULTILINGUAL_BACKBONE), 5e-4),
        ("de", Plan(backbone="another"), 2e-3),
        ("de", Plan(settings={"learning_rate": 1e-4}), 1e-4),
    ],
)
def test_the_multilingual_backbone_learns_more_slowly_unless_a_rate_is_given(code, plan, rate):
    language = open_table(table("de", ("Kerze", "Motor")), language=code).language
    assert plan.training_settings(1000, language).learning_rate == rate


def test_a_stored_suite_keeps_the_sizes_of_its_terms(tmp_path):
    (tmp_path / "old.json").write_text('{"format": 2, "placebos": ["学生", "red kite"]}', encoding="utf-8")
    old = read_record(tmp_path / "old.json", Suite)
    assert (old.size_of("学生"), Suite().size_of("学生"), old.size_of("red kite")) == (2, 1, 2)


def test_right_to_left_words_keep_their_places_in_a_sentence_and_a_text_stays_as_typed():
    assert plain_markdown("“أنا هنا” or “هو” 5") == "“\u2068أنا هنا\u2069” or “\u2068هو\u2069” 5"
    assert "\u2068هو\u2069" in render("page.html", title="هو", body="")
    assert 'dir="auto">أنا هنا<' in quoted("أنا هنا")
