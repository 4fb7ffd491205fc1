import hashlib
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from icu4py.breakers import CharacterBreaker

from fairexplain.cues.edits import inserting
from fairexplain.data import demo
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import assign_splits, text_hash
from fairexplain.data.words import remove_words, split_words, word_keys, word_list


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't stop, 'friend'!", ["Don't", "stop", ",", "'", "friend", "'", "!"]),
        ("well-made it’s", ["well-made", "it’s"]),
        ("nai\u0308ve 😍 東京は寒い", ["nai\u0308ve", "😍", "東京", "は", "寒い"]),
        ("👩‍👩‍👧🇫🇷 ok", ["👩‍👩‍👧", "🇫🇷", "ok"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("abc東def", ["abc", "東", "def"]),
        (
            "#Dad_Life a#b #1 - x--y end.Next",
            ["#Dad_Life", "a", "#", "b", "#", "1", "-", "x", "-", "-", "y", "end", ".", "Next"],
        ),
        ("วันนี้อากาศดี", ["วัน", "นี้", "อากาศ", "ดี"]),
        ("𠀀学生很好", ["𠀀", "学生", "很好"]),
        (" \n", []),
    ],
)
def test_words(text, words):
    assert [word.text for word in split_words(text)] == words


SCRIPTS = "aZ9_ -#'’.\n\u0301\u200d\ufe0f\u20e3é学生生意はがーカวันนี้ำกาแฟភាសាမြန်हिन्दी한글مسلم\u0600שָׁ👩🏿🇫🇷✊𠀀"
TEXTS = st.text() | st.text(SCRIPTS, max_size=40) | st.text("aZ9_ -#'.\x1c")


def grapheme_ends(text):
    return {0, *accumulate(map(len, CharacterBreaker(text, "und")))}


@settings(max_examples=600)
@given(TEXTS)
def test_no_word_cuts_a_grapheme_and_every_way_of_splitting_agrees(text):
    words = split_words(text)
    assert {end for word in words for end in (word.start, word.end)} <= grapheme_ends(text)
    assert word_keys(text) == [word.key for word in words]
    assert split_words(text + "\né")[:-1] == words, "ASCII has a quicker way"


@given(st.text(SCRIPTS, min_size=1, max_size=40), st.randoms())
def test_an_edit_falls_between_graphemes_and_changes_nothing_else(text, draw):
    (place,) = inserting(text, "生意", draw)
    assert place.start == place.end in grapheme_ends(text)
    for word in split_words(text):
        rest = text[: word.start] + text[word.end :]
        assert remove_words(text, [word]).replace(" ", "") == rest.replace(" ", "")


@given(TEXTS)
def test_words_are_ordered_spans_that_cover_all_but_space(text):
    cursor = 0
    for word in split_words(text):
        assert text[word.start : word.end] == word.text
        assert cursor <= word.start < word.end
        assert not text[cursor : word.start].strip()
        cursor = word.end
    assert not text[cursor:].strip()


@pytest.mark.parametrize(
    ("text", "position", "left"),
    [
        ("a big dog", 1, "a dog"),
        ("Big dog", 0, "dog"),
        ("my dog.", 1, "my."),
        ("yes/no", 1, "yes no"),
        ("so good😍", 1, "so 😍"),
        ("学生，生意", 1, "学生生意"),
        ("学生 宿舍 生意", 1, "学生 生意"),
    ],
)
def test_removing_a_word_leaves_no_trace(text, position, left):
    assert remove_words(text, [split_words(text)[position]]) == left


def test_word_lists_are_read_as_typed():
    assert word_list(["Dog, cat;\nDOG", " it’s "]) == ("cat", "dog", "it's")


@pytest.mark.parametrize(
    ("text", "swapped"),
    [
        ("His car hit her car.", "Her car hit his car."),
        ("I told her that it was his.", "I told him that it was hers."),
        ("SHE said he's a man", "HE said she's a woman"),
        ("an African and a European", "a European and an African"),
        ("The woman's history", "The man's history"),
    ],
)
def test_swaps_keep_case_and_grammar(text, swapped):
    assert IdentityTerms((), Language()).swap(text) == swapped


def test_only_the_studys_attribute_is_swapped():
    assert IdentityTerms(["Female", "Male"], Language()).swap("her black coat") == "his black coat"


def test_copies_of_a_text_share_a_hash():
    assert text_hash("@user Hello, WORLD! URL") == text_hash("@sam_1 hello world https://t.co/x")
    assert text_hash("hello world") != text_hash("hello word")
    assert text_hash("Größe_½ 東京, ٣!") == hashlib.blake2b("größe12東京٣".encode(), digest_size=8).hexdigest()
    assert text_hash("😍") != text_hash("😡")


@given(st.lists(st.text(), min_size=1), st.data())
def test_a_split_does_not_depend_on_the_other_rows(texts, data):
    splits = assign_splits(map(text_hash, texts), (82, 8, 10))
    position = data.draw(st.integers(0, len(texts) - 1))
    assert assign_splits([text_hash(texts[position])], (82, 8, 10)) == [splits[position]]


def test_splits_have_their_shares():
    splits = assign_splits((text_hash(f"text {number}") for number in range(20_000)), (70, 10, 20))
    assert [splits.count(name) / 200 for name in ("train", "validation", "test")] == pytest.approx([70, 10, 20], abs=1)


def test_the_demos_group_shows_only_through_its_context_words():
    table = demo.generate()
    identity = set(IdentityTerms(demo.GROUPS, Language()).terms)
    for text, group in zip(table["text"], table["group"], strict=True):
        keys = {word.key for word in split_words(text)}
        assert {demo.PROXY_WORDS[key] for key in keys & demo.PROXY_WORDS.keys()} == {group}
        assert not keys & identity
    assert table["text"].is_unique
