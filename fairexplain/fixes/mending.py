"""Tracing a mend's ladder: many refits, each priced on rows that it was not fitted to."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from fairexplain.audit.rates import ERRORS
from fairexplain.audit.targets import Target
from fairexplain.fixes.ladders import LEVELS, Aim, Ladder, path_through
from fairexplain.fixes.pricing import Pricing
from fairexplain.fixes.refit import Refit, Strength
from fairexplain.models.networks.features import Features
from fairexplain.progress import SILENT, Progress

_GAPS_LEFT = (1, 0.8, 0.65, 0.5, 0.4, 0.3, 0.15, 0, -0.15, -0.3)
_CUE_WEIGHTS = (0.0, 0.2, 1.0)
_FOLDS, _BETWEEN = 4, 3


@dataclass(frozen=True)
class Mending:
    refit: Refit
    validation: Features
    validation_target: Target
    seed: int = 0

    def trace(self, aim: Aim, tested: int, progress: Progress = SILENT) -> tuple[Ladder, np.ndarray]:
        """With each step's change of the layer. `tested` counts the rows that its limits must hold on."""
        refit, folds = self.refit, np.random.default_rng(self.seed).permutation(len(self.refit.target.rows)) % _FOLDS
        if aim in ERRORS:
            strengths = [[Strength(level, levels_up=True) for level in LEVELS]]
        else:
            strengths = [
                [Strength(left, weight) for left in _GAPS_LEFT] for weight in _CUE_WEIGHTS if refit.cues or not weight
            ]
        paths = []
        for fold in range(_FOLDS):
            fits = ([refit.fit(each, np.flatnonzero(folds != fold)) for each in own] for own in strengths)
            paths.append(np.concatenate([path_through(torch.stack(own).numpy(), _BETWEEN) for own in fits]))
            progress((fold + 1) / _FOLDS)
        by_step = torch.tensor(np.swapaxes(paths, 0, 1))
        by_step = torch.cat([torch.zeros_like(by_step[:1]), by_step])
        left_out = [refit.rows[np.flatnonzero(folds == fold)] for fold in range(_FOLDS)]

        def answers(by_fold: torch.Tensor) -> np.ndarray:
            """Each training row's by the fold that left it out, and the validation rows' by the folds' mean."""
            shares = np.empty((len(folds), len(refit.target.labels)))
            for fold, change in enumerate(by_fold):
                shares[folds == fold] = refit.shares(left_out[fold], change)
            return refit.target.decide(np.vstack([shares, refit.shares(self.validation, by_fold.mean(0))]))

        changes = by_step.mean(1)
        pricing = Pricing.of([refit.target, self.validation_target], answers(by_step[0]), aim, tested)
        pricing = replace(pricing, push=refit.held_out_push(changes[0]))
        steps = [
            pricing.step(answers(by_fold), refit.held_out_push(change)).changed(objections=refit.objections(change))
            for by_fold, change in zip(by_step[1:], changes[1:], strict=True)
        ]
        held_out = np.array(refit.cues.terms)[refit.held_out].tolist() if refit.cues else []
        return pricing.ladder("mend", steps).changed(held_out=tuple(held_out)), changes.numpy()
