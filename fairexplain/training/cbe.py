"""Controlling bias exposure (He et al. 2022), moved from rationales to attention."""

from dataclasses import dataclass

import numpy as np
import torch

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
        values = []
        readings = self.guide.readings(step.texts)
        for reading, tokens, scores in zip(readings, step.tokens, step.token_scores, strict=True):
            if reading.token_scores is None or not len(reading.token_scores):
                continue
            marked = reading.token_spans[reading.token_scores > self.tau * reading.token_scores.max()]
            # By character offsets, so that the two tokenizers may differ.
            exposed = np.any((tokens.spans[:, :1] < marked[:, 1]) & (tokens.spans[:, 1:] > marked[:, 0]), axis=1)
            share = (scores / scores.sum())[torch.from_numpy(exposed).to(scores.device)]
            values.append(-torch.log1p(-share.clamp(max=1 - 1e-6)).sum())
        return step.mean_over_texts(values)
