"""Indirect bias mitigation: the regulariser R of Haque, Xu and Yuan (2024), Eq. 3, in its two forms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from fairexplain.data.words import Word
from fairexplain.training.step import Guide, Penalty, Step

_FEWEST_WORDS = 3


@dataclass
class _Similarity(Penalty):
    weight: float
    guide: Guide
    exempt: frozenset[str]
    name = "R"
    reads_attention = True

    def _content(self, words: Sequence[Word]) -> np.ndarray:
        return np.array([word.is_content and word.key not in self.exempt for word in words], dtype=bool)


class RowSimilarity(_Similarity):
    """Mean cos² of the two models' attention rows, over heads and content queries."""

    def __call__(self, step: Step) -> torch.Tensor:
        layers: list[torch.Tensor] = []
        self.guide.helper.run(step.padded, layers.append)
        keep = np.zeros(step.padded.ids.shape, dtype=bool)
        for row, (words, tokens) in enumerate(zip(step.words, step.tokens, strict=True)):
            membership = tokens.membership(words)[self._content(words)]
            if membership.any(axis=1).sum() >= _FEWEST_WORDS:
                keep[row, np.flatnonzero(tokens.is_text)] = membership.any(axis=0)
        content = torch.from_numpy(keep).to(step.logits.device)
        keys = content[:, None, None, :]
        helper = torch.stack(layers).float().mean(0)
        by_query = cosine_similarity(step.attention * keys, helper * keys, dim=-1).square().mean(1)
        return ((by_query * content).sum(1) / content.sum(1).clamp_min(1)).mean()


class ScoreSimilarity(_Similarity):
    """cos² of the two mean-centred vectors of content-word scores. Heads and tokenizers may differ."""

    def __call__(self, step: Step) -> torch.Tensor:
        values = []
        readings = self.guide.readings(step.texts)
        for reading, tokens, scores in zip(readings, step.tokens, step.token_scores, strict=True):
            membership = tokens.membership(reading.words)
            keep = self._content(reading.words) & membership.any(axis=1) & np.isfinite(reading.scores)
            if keep.sum() >= _FEWEST_WORDS:
                own = scores.new_tensor(membership[keep] / membership[keep].sum(axis=1, keepdims=True)) @ scores
                helper = scores.new_tensor(reading.strength[keep])
                values.append(cosine_similarity(own - own.mean(), helper - helper.mean(), dim=0).square())
        return step.mean_over_texts(values)
