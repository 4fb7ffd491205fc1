"""Word occlusion: how far the predicted class's probability falls when a word is removed."""

import numpy as np

from fairexplain.data.edits import remove_words
from fairexplain.data.words import split_words
from fairexplain.explain.explainer import Explainer, text_by_text
from fairexplain.metrics.readings import Reading
from fairexplain.predictors.predictor import Predictor


def occluded(model: Predictor, text: str) -> list[str]:
    """The text without each of the words that the model reads."""
    (tokens,) = model.encode([text])
    words = split_words(text)
    return [
        remove_words(tokens.visible(text), [words[i]]) for i in np.flatnonzero(tokens.membership(words).any(axis=1))
    ]


def read_occlusion(model: Predictor, text: str) -> Reading:
    (tokens,) = model.encode([text])
    words = split_words(text)
    read = tokens.membership(words).any(axis=1)
    probabilities = model.probabilities([text, *occluded(model, text)])
    explained = probabilities[:, probabilities[0].argmax()]
    scores = np.full(len(words), np.nan)
    scores[read] = explained[0] - explained[1:]
    return Reading(text, words, scores, probabilities[0], tokens.spans, None, tokens.truncated, signed=True)


EXPLAINER = Explainer(
    name="occlusion",
    description="Occlusion removes each word to see what moves the answer, and works for any model.",
    read=text_by_text(read_occlusion),
    sample=40,
)
