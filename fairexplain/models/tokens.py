"""Tokenised texts, and their padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from fairexplain.models.device import device
from fairexplain.predictors.predictor import Extent


@dataclass(frozen=True)
class Tokens(Extent):
    ids: list[int]
    is_text: np.ndarray  # [ids]; False for the special tokens that the tokenizer added


@dataclass(frozen=True)
class Padded:
    ids: torch.Tensor  # [batch, tokens]
    attended: torch.Tensor  # [batch, tokens]; False on padding
    is_text: torch.Tensor  # [batch, tokens]; False on padding and special tokens


def pad(batch: Sequence[Tokens], pad_id: int) -> Padded:
    # A model without special tokens gets nothing for an empty text, and still needs one position.
    lengths = np.array([max(len(tokens.ids), 1) for tokens in batch])
    ids = np.full((len(batch), lengths.max()), pad_id)
    is_text = np.zeros(ids.shape, dtype=bool)
    for row, tokens in enumerate(batch):
        ids[row, : len(tokens.ids)] = tokens.ids
        is_text[row, : len(tokens.ids)] = tokens.is_text
    attended = np.arange(ids.shape[1]) < lengths[:, None]
    return Padded(*(torch.from_numpy(array).to(device()) for array in (ids, attended, is_text)))


def like_length_batches(texts: Sequence[Tokens], budget: int) -> Iterator[list[int]]:
    """Positions of texts, batched so that each batch pads to at most `budget` tokens."""
    batch: list[int] = []
    for position in sorted(range(len(texts)), key=lambda position: len(texts[position].ids)):
        if batch and (len(batch) + 1) * len(texts[position].ids) > budget:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
