"""Integrated gradients (Sundararajan et al. 2017) of a label's log-odds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fairexplain.data.words import split_words
from fairexplain.models.attention import word_means
from fairexplain.models.readings import Reading

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.models.networks.classifier import Classifier
    from fairexplain.models.networks.tokens import Padded


def read_gradients(model: Classifier, texts: Sequence[str], steps: int = 20, about: int | None = None) -> list[Reading]:
    """The path starts from zero embeddings, which every model has, with special tokens left in place."""
    encoded, readings = model.encode(texts), []
    found = model.with_copies(encoded, steps, partial(_integrate, model, steps, about))
    for text, tokens, (probabilities, padded) in zip(texts, encoded, found, strict=True):
        words, by_token = split_words(text), padded[: len(tokens.ids)][tokens.is_text]
        by_word = word_means(words, tokens, by_token)
        readings.append(
            Reading(text, words, by_word, probabilities, tokens.spans, by_token, tokens.truncated, True, about)
        )
    return readings


def _integrate(
    model: Classifier, steps: int, about: int | None, batch: Padded, copies: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each text's probabilities and [tokens] attributions: those of the factors that scale its embeddings."""
    import torch
    from captum.attr import IntegratedGradients

    def log_odds(presence: Tensor) -> Tensor:
        # A probability is flat wherever the model is sure, and so has no gradient to follow.
        logits = model.faded_logits(batch, presence)
        return torch.stack([model.head.log_odds(logits, label) for label in range(len(model.labels))], dim=1)

    probabilities = model.finite(model.run(batch))
    baseline = (~batch.is_text).float()
    with model.active():  # switching adapters before the backward pass would spoil it
        attributions = IntegratedGradients(log_odds).attribute(
            torch.ones_like(baseline),
            baseline,
            target=probabilities.argmax(1).tolist() if about is None else about,
            n_steps=steps,
            internal_batch_size=copies * len(baseline),
        )
    return list(zip(probabilities, model.finite(attributions), strict=True))
