"""Tokenised texts, and their padding."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding

from fairexplain.models.networks.device import device
from fairexplain.models.predictor import Extent

_MOST_PADDING = 0.1  # of a batch's budget: about what one more pass costs


@dataclass(frozen=True)
class Tokens(Extent):
    ids: list[int]
    types: list[int]
    is_text: np.ndarray  # [ids]; False for the special tokens that the tokenizer added


@dataclass(frozen=True)
class Padded:
    ids: torch.Tensor  # [batch, tokens]
    types: torch.Tensor  # [batch, tokens]
    attended: torch.Tensor  # [batch, tokens]; False on padding
    is_text: torch.Tensor  # [batch, tokens]; False on padding and special tokens


def encode(tokenizer: Any, texts: Sequence[str], limit: int) -> list[Tokens]:
    return [_tokens(encoding) for encoding in tokenizer(list(texts), truncation=True, max_length=limit).encodings]


def pad(batch: Sequence[Tokens], pad_id: int) -> Padded:
    # A model without special tokens gets nothing for an empty text, and still needs one position.
    lengths = np.array([max(len(tokens.ids), 1) for tokens in batch])
    ids = np.full((len(batch), lengths.max()), pad_id)
    types, is_text = np.zeros_like(ids), np.zeros(ids.shape, dtype=bool)
    for row, tokens in enumerate(batch):
        own = row, slice(len(tokens.ids))
        ids[own], types[own], is_text[own] = tokens.ids, tokens.types, tokens.is_text
    attended = np.arange(ids.shape[1]) < lengths[:, None]
    return Padded(*(torch.from_numpy(array).to(device()) for array in (ids, types, attended, is_text)))


def like_length_batches(texts: Sequence[Tokens], budget: int, kind: Callable[[Tokens], object]) -> Iterator[list[int]]:
    """Positions of texts, batched so that each batch is of one `kind`, and is at most `budget` tokens once padded."""
    batch: list[int] = []
    used = 0
    for position in sorted(range(len(texts)), key=lambda position: len(texts[position].ids)):
        length = len(texts[position].ids)
        too_much = (len(batch) + 1) * length > budget or len(batch) * length - used > _MOST_PADDING * budget
        if batch and (too_much or kind(texts[position]) != kind(texts[batch[0]])):
            yield batch
            batch, used = [], 0
        batch.append(position)
        used += length
    if batch:
        yield batch


def _tokens(encoding: Encoding) -> Tokens:
    is_text = ~np.array(encoding.special_tokens_mask, dtype=bool)
    spans = np.array(encoding.offsets, dtype=np.int32).reshape(-1, 2)[is_text]
    return Tokens(spans, bool(encoding.overflowing), encoding.ids, encoding.type_ids, is_text)
