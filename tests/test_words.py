import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairexplain.data import demo
from fairexplain.data.edits import remove_words
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import assign_splits, text_hash
from fairexplain.data.words import split_words, word_list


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


@given(st.text())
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
