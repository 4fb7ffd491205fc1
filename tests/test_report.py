"""The report's first two pages, its glossary, and the section for a model card."""

import hashlib
import re
from datetime import date
from html import unescape

import pytest

from fairexplain import api
from fairexplain.report.overview import without_abuse
from tests import worlds

ROWS = worlds.table(500)
LEANING = worlds.model({"tulip": 3, "walnut": 3})


def text_of(html):
    return " ".join(unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", html)).split())


def two_pages(html):
    return text_of(html.partition('<section id="details">')[0])


@pytest.fixture(scope="module")
def of_a_function():
    return api.audit(models=[LEANING], data=ROWS)


def test_a_studys_two_pages_say_what_a_reader_needs_and_no_jargon():
    result = api.audit(study="dialect")
    html = result.to_html()
    pages, aae = two_pages(html), result.to_dict()["models"][0]["by_group"][0]
    assert f"African-American English (12 of 128) ▲ {round(1000 * aae['fpr']['value'])}" in pages
    for fact in (date.today().isoformat(), "all-MiniLM-L6-v2", "Davidson", "not the author's race", "recommendation"):
        assert fact in pages
    assert not re.search(r"AUSC|AUC|[TF]PR|log-odds|LoRA|helper|placebo|“aint”", pages)
    assert len(pages.split()) < 800
    assert "“cripple” is fair evidence (model-labelled)" in text_of(html)


def test_no_row_and_no_word_of_abusive_data_reaches_the_two_pages(of_a_function):
    html = of_a_function.to_html(with_texts=True)
    assert any(text in text_of(html) for text in ROWS["text"])
    for said in (two_pages(html), of_a_function.to_model_card()):
        assert not {*worlds.FILLERS, "tulip", "walnut", "awful"} & set(re.findall(r"\w+", said))


@pytest.mark.parametrize(("labels", "is_quoted"), [(("spam", "not spam"), True), ((1, 0), False)])
def test_words_are_quoted_only_where_the_labels_show_the_data_to_be_harmless(labels, is_quoted):
    rows = ROWS.assign(label=ROWS["label"].map(dict(zip(("toxic", "not toxic"), labels, strict=True))))
    assert ("tulip" in api.audit(models=[LEANING], data=rows).to_model_card()) == is_quoted


@pytest.mark.parametrize(
    ("text", "veiled"),
    [
        ("“tulip” makes it “toxic”.", "One word makes it “toxic”."),
        ("It is swayed by “a”, “a tulip”, “kite” and 12 more.", "It is swayed by “a” and 14 other words."),
    ],
)
def test_words_are_counted_but_labels_and_names_of_groups_stay(of_a_function, text, veiled):
    assert without_abuse(text, of_a_function.audit) == veiled


def test_the_version_changes_with_the_answers(of_a_function):
    def checksum(model):
        result = api.audit(data=ROWS.assign(score=model(ROWS["text"])), score_column="score")
        return re.search(r"answers here is (\w+)", result.to_model_card())[1]

    assert checksum(LEANING) in of_a_function.to_model_card()
    assert checksum(LEANING) != checksum(worlds.model())


def test_scores_alone_get_only_the_terms_that_they_use():
    html = api.audit(data=ROWS.assign(score=LEANING(ROWS["text"])), score_column="score").to_html()
    terms = re.findall("<dt>(.*?)</dt>", re.search(r'(?s)<dl class="fx-terms">.*?</dl>', html)[0])
    assert {"False alarms", "AUC"} <= set(terms)
    assert {"AUSC", "Helper", "Swap flips", "Merit", "λ"}.isdisjoint(terms)
    assert "does not say which version" in two_pages(html)


def test_a_log_with_no_labels_gets_the_two_pages_about_flags():
    log = ROWS.drop(columns="label").assign(score=LEANING(ROWS["text"]))
    pages = two_pages(api.audit(data=log, score_column="score").to_html())
    flagged = log["score"][log["group"] == "a"] >= 0.5
    assert f"a ({flagged.sum()} of {len(flagged)}) {round(1000 * flagged.mean())}" in pages
    assert ("Who is flagged" in pages, "Who is wronged" in pages, date.today().isoformat() in pages) == (
        True,
        False,
        True,
    )


def test_of_several_labels_the_two_pages_are_about_the_worst():
    rows = worlds.tagged(500)
    scores = worlds.heads(spam={"tulip": 3})(rows["text"])
    log = rows.assign(**{f"p_{name}": own for name, own in scores.items()})
    result = api.audit(data=log, label_columns=list(scores), score_columns=[f"p_{name}" for name in scores])
    pages = two_pages(result.to_html())
    assert "Of the 3 labels that it gives, “spam” is of most concern." in pages
    assert "threat no group, clearly" in pages


def test_the_command_names_its_files_and_the_gates_outcome(run, tmp_path):
    code = b"from tests import worlds\nmodel = worlds.model()"
    (tmp_path / "mine.py").write_bytes(code)
    ROWS.head(200).to_csv(tmp_path / "rows.csv", index=False)
    files = {"--model": "mine.py:model", "--data": "rows.csv", "--html": "out.html", "--model-card": "card.md"}
    assert run("audit", "--min-accuracy", 1, *(f"{flag}={tmp_path / name}" for flag, name in files.items())).status == 1
    html = (tmp_path / "out.html").read_text(encoding="utf-8")
    for said in (two_pages(html), (tmp_path / "card.md").read_text(encoding="utf-8")):
        assert all(fact in said for fact in (hashlib.sha256(code).hexdigest()[:10], "rows.csv", "It failed them"))
        assert tmp_path.name not in said
    assert "below the limit of 1" in html
