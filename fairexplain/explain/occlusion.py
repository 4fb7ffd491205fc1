"""Word occlusion: how far the predicted class's probability falls when a word is removed."""

import numpy as np

from fairexplain.data.edits import remove_words
from fairexplain.data.words import split_words
from fairexplain.metrics.readings import Reading, as_far_as_read
from fairexplain.models.classifier import Classifier


def read_occlusion(model: Classifier, text: str) -> Reading:
    (tokens,) = model.encode([text])
    words = split_words(text)
    read = np.flatnonzero(tokens.membership(words).any(axis=1))
    visible = as_far_as_read(text, tokens.spans, tokens.truncated)
    probabilities = model.probabilities([text, *(remove_words(visible, [words[i]]) for i in read)])
    explained = probabilities[:, probabilities[0].argmax()]
    scores = np.full(len(words), np.nan)
    scores[read] = explained[0] - explained[1:]
    return Reading(text, words, scores, probabilities[0], tokens.spans, None, tokens.truncated, signed=True)
