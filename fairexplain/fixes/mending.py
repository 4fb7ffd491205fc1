"""Tracing the frontier: many refits, each judged on rows that it was not fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
import torch

from fairexplain.audit.rates import ERROR_OF
from fairexplain.audit.targets import Target
from fairexplain.audit.tradeoffs import TradeOff
from fairexplain.fixes.frontiers import Frontier, Point
from fairexplain.fixes.ladders import LEVELS, Judge, Ladder
from fairexplain.fixes.refit import Aim, Refit
from fairexplain.models.networks.features import Features
from fairexplain.progress import SILENT, Progress

_GAPS_LEFT = (1, 0.8, 0.65, 0.5, 0.4, 0.3, 0.15, 0, -0.15, -0.3)
_CUE_WEIGHTS = (0.0, 0.2, 1.0)
_FOLDS = 4


@dataclass(frozen=True)
class Mending:
    """A figure is the mean of two. The training rows, cross-fitted, are many, but flatter the start, which was trained
    on them. The validation rows are fair, but few."""

    refit: Refit
    validation: Features
    validation_target: Target
    seed: int = 0

    def trace(self, progress: Progress = SILENT) -> tuple[Frontier, np.ndarray]:
        """With each point's change of the layer."""
        refit, points, changes = self.refit, [], []
        aims = [Aim(*each) for each in product(_GAPS_LEFT, _CUE_WEIGHTS if refit.cues else _CUE_WEIGHTS[:1])]
        for done, aim in enumerate(aims, 1):
            change, shares = self._cross_fit(aim)
            points.append(self._point(change, shares))
            changes.append(change)
            progress(done / len(aims))
        unchanged = torch.zeros_like(changes[0])
        start = self._point(unchanged, refit.shares(refit.rows, unchanged))
        held_out = np.array(refit.cues.terms)[refit.held_out].tolist() if refit.cues else []
        return Frontier(kind=refit.kind, held_out=tuple(held_out), start=start, points=tuple(points)), torch.stack(
            changes
        ).numpy()

    def climb(self, tested: int, progress: Progress = SILENT) -> tuple[Ladder, np.ndarray]:
        """Levelling up, with each step's change of the layer. `tested` counts the rows that its limits must hold on."""
        refit, answers, changes = self.refit, [], []
        for done, level in enumerate(LEVELS, 1):
            change, shares = self._cross_fit(Aim(level, levels_up=True))
            answers.append(refit.target.decide(np.vstack([shares, refit.shares(self.validation, change)])))
            changes.append(change)
            progress(done / len(LEVELS))
        parts = [refit.target, self.validation_target]
        judge = Judge.of(parts, np.concatenate(self._before), ERROR_OF[refit.kind], tested)
        return judge.ladder("mend", answers), torch.stack([torch.zeros_like(changes[0]), *changes]).numpy()

    def _cross_fit(self, aim: Aim) -> tuple[torch.Tensor, np.ndarray]:
        """The mean of the folds' changes, and each row's probabilities by the fold that left it out."""
        refit, changes = self.refit, []
        folds = np.random.default_rng(self.seed).permutation(len(refit.target.rows)) % _FOLDS
        shares = np.empty((len(folds), len(refit.target.labels)))
        for fold in range(_FOLDS):
            changes.append(refit.fit(aim, np.flatnonzero(folds != fold)))
            shares[folds == fold] = refit.shares(refit.rows[np.flatnonzero(folds == fold)], changes[-1])
        return torch.stack(changes).mean(0), shares

    def _point(self, change: torch.Tensor, cross_fitted: np.ndarray) -> Point:
        kind, targets = self.refit.kind, (self.refit.target, self.validation_target)
        after = [targets[0].decide(each) for each in (cross_fitted, self.refit.shares(self.validation, change))]
        both = [TradeOff(target, kind, *answers) for target, *answers in zip(targets, self._before, after, strict=True)]
        pooled = TradeOff(self._pooled, kind, np.concatenate(self._before), np.concatenate(after))
        return Point(
            accuracy_change=float(np.mean([each.accuracy_change.value for each in both])),
            gap=float(np.mean([each.width for each in both if np.isfinite(each.width)])),
            push=self.refit.held_out_push(change),
            narrows_clearly=pooled.narrows_clearly,
            says_one_thing=pooled.says_one_thing,
            drawbacks=tuple(pooled.drawbacks),
        )

    @cached_property
    def _before(self) -> list[np.ndarray]:
        return [
            self.refit.target.decide(self.refit.head.logits(each.raw).softmax(-1).numpy())
            for each in (self.refit.rows, self.validation)
        ]

    @cached_property
    def _pooled(self) -> Target:
        return replace(self.refit.target, rows=pd.concat([self.refit.target.rows, self.validation_target.rows]))
