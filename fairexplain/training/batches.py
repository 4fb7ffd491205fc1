"""What each training step sees."""

import math

import numpy as np
import pandas as pd

from fairexplain.data.edits import remove_words
from fairexplain.data.words import split_words

_BATCHES_SORTED_TOGETHER = 24


def drop_words(rows: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """If every text has a clue, a helper can learn one group's words and answer the other group by default.

    Texts that have lost their clue make it learn both groups' words.
    """
    random = np.random.default_rng(seed)
    texts = [
        remove_words(text, [word for word in split_words(text) if random.random() < share]) for text in rows["text"]
    ]
    return rows.assign(text=texts)


def steps_in(epochs: float, rows: int, batch_size: int) -> int:
    return max(round(epochs * math.ceil(rows / batch_size)), 1)


def schedule(lengths: np.ndarray, batch_size: int, steps: int, seed: int) -> list[np.ndarray]:
    """Row positions for each step: shuffled, but of like length within a batch so that little is padding."""
    random = np.random.default_rng(seed)
    batches: list[np.ndarray] = []
    while len(batches) < steps:
        order = random.permutation(len(lengths))
        epoch = []
        for start in range(0, len(order), batch_size * _BATCHES_SORTED_TOGETHER):
            pool = order[start : start + batch_size * _BATCHES_SORTED_TOGETHER]
            pool = pool[np.argsort(lengths[pool], kind="stable")]
            epoch += np.array_split(pool, math.ceil(len(pool) / batch_size))
        batches += [epoch[position] for position in random.permutation(len(epoch))]
    return batches[:steps]
