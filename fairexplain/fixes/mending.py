"""Tracing a mend's ladder: many refits, each priced on rows that it was not fitted to."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch

from fairexplain.audit.rates import ERRORS
from fairexplain.audit.targets import Target
from fairexplain.fixes.ladders import LEVELS, Aim, Ladder
from fairexplain.fixes.pricing import Pricing
from fairexplain.fixes.refit import Refit, Strength
from fairexplain.models.networks.features import Features
from fairexplain.progress import SILENT, Progress

_GAPS_LEFT = (1, 0.8, 0.65, 0.5, 0.4, 0.3, 0.15, 0, -0.15, -0.3)
_CUE_WEIGHTS = (0.0, 0.2, 1.0)
_FOLDS = 4


@dataclass(frozen=True)
class Mending:
    refit: Refit
    validation: Features
    validation_target: Target
    seed: int = 0

    def trace(self, aim: Aim, tested: int, progress: Progress = SILENT) -> tuple[Ladder, np.ndarray]:
        """With each step's change of the layer. `tested` counts the rows that its limits must hold on."""
        refit, answers, changes = self.refit, [], []
        if aim in ERRORS:
            strengths = [Strength(level, levels_up=True) for level in LEVELS]
        else:
            strengths = [Strength(*each) for each in product(_GAPS_LEFT, _CUE_WEIGHTS if refit.cues else [0.0])]
        for done, strength in enumerate(strengths, 1):
            change, shares = self._cross_fit(strength)
            answers.append(refit.target.decide(np.vstack([shares, refit.shares(self.validation, change)])))
            changes.append(change)
            progress(done / len(strengths))
        unchanged = torch.zeros_like(changes[0])
        before = refit.target.decide(
            np.vstack([refit.shares(each, unchanged) for each in (refit.rows, self.validation)])
        )
        pricing = Pricing.of([refit.target, self.validation_target], before, aim, tested)
        pricing = replace(pricing, push=refit.held_out_push(unchanged))
        steps = [pricing.step(own, refit.held_out_push(change)) for own, change in zip(answers, changes, strict=True)]
        held_out = np.array(refit.cues.terms)[refit.held_out].tolist() if refit.cues else []
        return pricing.ladder("mend", steps).changed(held_out=tuple(held_out)), torch.stack(
            [unchanged, *changes]
        ).numpy()

    def _cross_fit(self, strength: Strength) -> tuple[torch.Tensor, np.ndarray]:
        """The mean of the folds' changes, and each row's probabilities by the fold that left it out."""
        refit, changes = self.refit, []
        folds = np.random.default_rng(self.seed).permutation(len(refit.target.rows)) % _FOLDS
        shares = np.empty((len(folds), len(refit.target.labels)))
        for fold in range(_FOLDS):
            changes.append(refit.fit(strength, np.flatnonzero(folds != fold)))
            shares[folds == fold] = refit.shares(refit.rows[np.flatnonzero(folds == fold)], changes[-1])
        return torch.stack(changes).mean(0), shares
