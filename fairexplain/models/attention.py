"""Algorithm 1 of Haque, Xu and Yuan (2024): attention reduced over heads, layers and query positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fairexplain.data.words import Word, split_words
from fairexplain.models.predictor import Extent
from fairexplain.models.readings import Aggregation, Reading

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.models.networks.classifier import Classifier
    from fairexplain.models.networks.tokens import Padded

_FLOOR = 1e-30


class Reducer:
    """Folds layers in as they are made, so only one [batch, queries, keys] tensor is kept.

    From the first product on, values are logarithms.
    """

    def __init__(self, aggregation: Aggregation) -> None:
        self._aggregation = aggregation
        self._total: Tensor
        self._layers = 0

    def __call__(self, attention: Tensor) -> None:
        import torch

        heads, layers, _ = self._aggregation
        merged = _reduce(attention.float(), heads, in_log=False)
        if self._layers:
            pair = torch.stack([self._total, _log(merged) if layers == "mul" != heads else merged], dim=1)
            self._total = _reduce(pair, "sum" if layers == "mean" else layers, in_log="mul" in (heads, layers))
        else:
            self._total = _log(merged) if layers == "mul" != heads else merged
        self._layers += 1

    def token_scores(self, is_text: Tensor) -> Tensor:
        """[batch, tokens], from the queries that are text."""
        heads, layers, queries = self._aggregation
        in_log = "mul" in (heads, layers)
        total = self._total
        if layers == "mean":
            total = total - np.log(self._layers) if in_log else total / self._layers
        return _reduce(total, queries, in_log=in_log, keep=is_text[:, :, None])


def read_attention(model: Classifier, texts: Sequence[str], aggregations: Sequence[Aggregation]) -> list[list[Reading]]:
    """[texts][aggregations], from one forward pass."""
    import torch

    def score(batch: Padded) -> list[tuple[np.ndarray, np.ndarray]]:
        reducers = [Reducer(aggregation) for aggregation in aggregations]

        def listen(layer: Tensor) -> None:
            for reducer in reducers:
                reducer(layer)

        probabilities = model.finite(model.run(batch, listen))
        scores = torch.stack([reducer.token_scores(batch.is_text) for reducer in reducers], dim=1)
        return list(zip(probabilities, model.finite(scores.where(batch.is_text[:, None], 0)), strict=True))

    encoded = model.encode(texts)
    readings = []
    for text, tokens, (probabilities, padded) in zip(texts, encoded, model.in_batches(encoded, score), strict=True):
        words = split_words(text)
        token_scores = padded[:, : len(tokens.ids)][:, tokens.is_text]
        readings.append(
            [
                Reading(text, words, by_word, probabilities, tokens.spans, by_token, tokens.truncated)
                for by_word, by_token in zip(word_means(words, tokens, token_scores), token_scores, strict=True)
            ]
        )
    return readings


def word_means(words: Sequence[Word], tokens: Extent, token_scores: np.ndarray) -> np.ndarray:
    """[..., text tokens] to [..., words]. A sum would rank long rare words first in every model."""
    membership = tokens.membership(words)
    with np.errstate(invalid="ignore"):
        return np.einsum("...t,wt->...w", token_scores.astype(float), membership) / membership.sum(axis=1)


def _log(values: Tensor) -> Tensor:
    return values.clamp_min(_FLOOR).log()


def _reduce(values: Tensor, operation: str, *, in_log: bool, keep: Tensor | None = None) -> Tensor:
    """Reduce dimension 1, over the entries that `keep` marks."""

    def kept(tensor: Tensor, neutral: float) -> Tensor:
        return tensor if keep is None else tensor.where(keep, neutral)

    if operation == "mul":
        return kept(values if in_log else _log(values), 0).sum(1)
    if operation == "max":
        return kept(values, -np.inf).amax(1)
    total = kept(values, -np.inf).logsumexp(1) if in_log else kept(values, 0).sum(1)
    if operation == "sum":
        return total
    count = values.new_tensor(values.shape[1]) if keep is None else keep.sum(1)
    return total - count.log() if in_log else total / count
