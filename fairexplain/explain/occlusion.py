"""Word occlusion: how far a label's probability falls when a word is removed."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from fairexplain.data.edits import remove_words
from fairexplain.data.words import split_words
from fairexplain.explain.explainer import Explainer
from fairexplain.metrics.readings import Reading
from fairexplain.predictors.predictor import Predictor

_TEXTS_AT_ONCE = 8  # each makes a text for every word


def occluded(model: Predictor, text: str) -> list[str]:
    """The text without each of the words that the model reads."""
    (tokens,) = model.encode([text])
    words = split_words(text)
    return [
        remove_words(tokens.visible(text), [words[i]]) for i in np.flatnonzero(tokens.membership(words).any(axis=1))
    ]


def read_occlusion(model: Predictor, texts: Sequence[str], about: int | None = None) -> Iterator[Reading]:
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        versions = [[text, *occluded(model, text)] for text in texts[start : start + _TEXTS_AT_ONCE]]
        answers = np.split(
            model.probabilities(list(chain(*versions))), np.cumsum(list(map(len, versions[:-1])), dtype=int)
        )
        yield from (_reading(model, own[0], shares, about) for own, shares in zip(versions, answers, strict=True))


def _reading(model: Predictor, text: str, probabilities: np.ndarray, about: int | None) -> Reading:
    """`probabilities` are those of the text, and then of each of `occluded`."""
    (tokens,) = model.encode([text])
    words = split_words(text)
    explained = probabilities[:, probabilities[0].argmax() if about is None else about]
    scores = np.full(len(words), np.nan)
    scores[tokens.membership(words).any(axis=1)] = explained[0] - explained[1:]
    return Reading(text, words, scores, probabilities[0].copy(), tokens.spans, None, tokens.truncated, True, about)


EXPLAINER = Explainer(
    name="occlusion",
    description="Occlusion removes each word to see what moves the answer, and works for any model.",
    read=lambda model, texts, _, about: list(read_occlusion(model, texts, about)),
    signed=True,
    sample=40,
)
