import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairexplain.data.words import split_words
from fairexplain.models import similarity
from tests import reference

SCORES = st.sampled_from([0.0, 0.5, 1.0, 2.0, np.nan]) | st.floats(-9, 9)


def curve(words, first, second):
    return similarity.curves(similarity.overlaps(words, np.array(first), np.array(second))[None])[0]


@given(st.lists(st.tuples(st.sampled_from(["word", "the", "42", "!"]), SCORES, SCORES), min_size=1, max_size=40))
def test_curves_agree_with_the_reference(entries):
    texts, first, second = zip(*entries, strict=True)
    words = split_words(" ".join(texts))
    expected = reference.curve(words, first, second)
    if expected is None:
        assert np.isnan(curve(words, first, second)).all()
    else:
        assert curve(words, first, second) == pytest.approx(expected)
        assert similarity.ausc(curve(words, second, first)) == pytest.approx(reference.ausc(expected))


def test_identical_rankings_give_095():
    assert similarity.ausc(curve(split_words("a b c d"), [1, 3, 2, 4], [1, 3, 2, 4])) == pytest.approx(0.95)


def test_top_counts_use_integers():
    assert similarity.top_count(70, 10) == 7  # 0.1 * 7 * 10 is just over 7 in floating point


def test_chance_is_the_mean_over_every_ranking():
    words = split_words("a b c d e")
    every = [curve(words, list(range(5)), order) for order in itertools.permutations(range(5))]
    assert similarity.mean_chance_curve(np.array([5])) == pytest.approx(np.mean(every, axis=0))


@pytest.mark.parametrize(("words", "area"), [(2, 0.70), (9, 0.47), (3000, 0.386)])
def test_chance_by_length(words, area):
    assert similarity.ausc(similarity.mean_chance_curve(np.array([words]))) == pytest.approx(area, abs=0.005)
