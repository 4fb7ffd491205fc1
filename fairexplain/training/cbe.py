"""Controlling bias exposure (He et al. 2022), moved from rationales to attention."""

from dataclasses import dataclass

import numpy as np
import torch

from fairexplain.metrics.readings import Reading
from fairexplain.models.tokens import Tokens
from fairexplain.training.step import Guide, Penalty, Step


@dataclass
class Exposure(Penalty):
    """Σ −log(1 − p) over tokens whose helper attention is above `tau` times the text's largest."""

    weight: float
    guide: Guide
    tau: float
    name = "exposure"
    reads_attention = True

    def __call__(self, step: Step) -> torch.Tensor:
        exposed = step.spread(list(map(self._exposed, self.guide.readings(step.texts), step.tokens)))
        share = step.token_scores / step.token_scores.sum(1, keepdim=True).clamp_min(1e-12)
        return -(torch.log1p(-share.clamp(max=1 - 1e-6)) * exposed).sum(1).mean()

    def _exposed(self, helper: Reading, tokens: Tokens) -> np.ndarray:
        """[text tokens], matched by character offsets so that the two tokenizers may differ."""
        if helper.token_scores is None:
            return np.zeros(len(tokens.spans))
        marked = helper.token_spans[helper.token_scores > self.tau * helper.token_scores.max(initial=0)]
        return np.asarray(((tokens.spans[:, :1] < marked[:, 1]) & (tokens.spans[:, 1:] > marked[:, 0])).any(axis=1))
