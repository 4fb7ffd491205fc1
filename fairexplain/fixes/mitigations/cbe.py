"""Controlling bias exposure (He et al. 2022), moved from rationales to attention."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from fairexplain.fixes.mitigations.mitigation import Mitigation, Penalty, Setup, Weight
from fairexplain.models.predictor import Extent
from fairexplain.models.readings import Reading
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.fixes.mitigations.settings import Settings
    from fairexplain.fixes.training_steps import Guide, Step


class Options(Record):
    cbe_gamma: Weight = Field(default=1, title="CBE's γ")
    cbe_tau: float = Field(default=0.5, ge=0, lt=1)


class ControllingBiasExposure(Mitigation):
    name = "cbe"
    description = "Controlling bias exposure: penalises attention on the tokens that the helper attends to most."
    options = Options
    needs = ("helper", "attention")

    def penalty(self, setup: Setup) -> Penalty:
        return Exposure(setup.settings.cbe_gamma, setup.guide, setup.settings.cbe_tau)

    def summary(self, settings: Settings) -> str:
        return f"γ = {settings.cbe_gamma:g}"


@dataclass
class Exposure(Penalty):
    """Σ −log(1 − p) over tokens whose helper attention is above `tau` times the text's largest."""

    weight: float
    guide: Guide
    tau: float
    name = "exposure"

    def __call__(self, step: Step) -> Tensor:
        exposed = step.spread(list(map(self._exposed, self.guide.readings(step.texts), step.tokens)))
        share = step.token_scores / step.token_scores.sum(1, keepdim=True).clamp_min(1e-12)
        return -((-share.clamp(max=1 - 1e-6)).log1p() * exposed).sum(1).mean()

    def _exposed(self, helper: Reading, tokens: Extent) -> np.ndarray:
        """[text tokens], matched by character offsets so that the two tokenizers may differ."""
        if helper.token_scores is None:
            return np.zeros(len(tokens.spans))
        marked = helper.token_spans[helper.token_scores > self.tau * helper.token_scores.max(initial=0)]
        return np.asarray(((tokens.spans[:, :1] < marked[:, 1]) & (tokens.spans[:, 1:] > marked[:, 0])).any(axis=1))
