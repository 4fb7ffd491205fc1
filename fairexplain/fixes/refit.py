"""One refit of the last layer (after Kirichenko et al. 2022). docs/fixes.md gives the loss."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import cross_entropy

from fairexplain.audit.rates import ERROR_OF, rated_groups
from fairexplain.audit.targets import FEW_ROWS, GapKind, Target
from fairexplain.cues.edits import choose_carriers, with_term
from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import size_of, words_of
from fairexplain.fixes.harmless import Harmless
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.features import Features, read_features
from fairexplain.models.networks.heads import Head
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note

_CUE_CARRIERS = 10
_PLACEBOS = 16
_HELD_OUT = 1 / 3

_RIDGE = 0.01
_GAP_WEIGHT = 100
_USUAL_RATE = 0.4  # an excess is weighed as if the worst group's error were this
_SHARPNESS = 2.5
_MAIN_DIRECTIONS = 24
_GROUP_RIDGE = 0.01  # of the features' mean variance
_ITERATIONS = 40


@dataclass(frozen=True)
class CueFeatures:
    terms: list[str]
    is_evidence: np.ndarray
    features: Features  # [carriers, terms and then one mean of the placebos]

    def held_out(self, seed: int) -> np.ndarray:
        """Which cues the fit may not see. It sees no phrase that shares a word with one, either."""
        fair_game = [term for term, evidence in zip(self.terms, self.is_evidence, strict=True) if not evidence]
        singles = [term for term in fair_game if size_of(term) == 1]
        words = set(random.Random(seed).sample(singles, int(_HELD_OUT * len(singles))))
        return np.array([not words.isdisjoint(words_of(term)) for term in self.terms], dtype=bool) & ~self.is_evidence


def cue_features(
    model: Classifier, suite: Suite, rows: pd.DataFrame, progress: Progress = SILENT
) -> CueFeatures | None:
    """The carriers come from `rows`, and so are not those that the result is tested with."""
    if all(cue.evidence for cue in suite.tested):
        return None
    terms, carriers = (
        [cue.term for cue in suite.tested],
        rows["text"][list(choose_carriers(rows, suite)[:_CUE_CARRIERS])],
    )
    words = [term for term in suite.placebos if suite.size_of(term) == 1]
    inserted = [*terms, *words[:: max(len(words) // _PLACEBOS, 1)]]
    found = read_features(
        model, [with_term(text, suite.spelled(term)) for text in carriers for term in inserted], progress
    )
    grids = [each.reshape(len(carriers), len(inserted), -1) for each in (found.read, found.raw)]
    for grid in grids:
        grid[:, len(terms)] = grid[:, len(terms) :].mean(1)
    read, raw = (grid[:, : len(terms) + 1] for grid in grids)
    return CueFeatures(terms, np.array([cue.evidence for cue in suite.tested]), Features(read, raw))


class Strength(NamedTuple):
    gap_left: float  # as a share of the start's. Below 0 it overshoots, since training rows show too little gap.
    cue_weight: float = 0
    levels_up: bool = False  # then it is the share that is left of the worst group's error


@dataclass(frozen=True)
class Refit:
    """The layer moves along a few directions only. With all of them, it mends the fitted rows and no others."""

    head: Head
    has_bias: bool
    rows: Features
    target: Target
    kind: GapKind
    cues: CueFeatures | None = None
    held_out: np.ndarray | None = None
    harmless: tuple[Harmless, Features] | None = None

    def fit(self, strength: Strength, positions: np.ndarray) -> torch.Tensor:
        """The change of the layer, from the rows at these positions."""
        rows, labels = self._rows[positions], torch.tensor(self.target.label_codes[positions])
        off_aim = (self._above_caps if strength.levels_up else self._off_gap)(strength.gap_left, positions)
        change = torch.zeros(rows.read.shape[1] + 1, rows.raw.shape[1], requires_grad=True)
        kept = torch.tensor([1.0] * rows.read.shape[1] + [float(self.has_bias)])[:, None]
        optimizer = torch.optim.LBFGS(
            [change], max_iter=_ITERATIONS, history_size=10, tolerance_change=1e-6, line_search_fn="strong_wolfe"
        )

        def closure() -> torch.Tensor:
            optimizer.zero_grad()
            logits = self.head.logits(rows.moved(change * kept))
            loss = cross_entropy(logits, labels) + _RIDGE * change[:-1].square().sum()
            loss = loss + _GAP_WEIGHT * off_aim(self._softly_flagged(logits)).square().sum()
            if strength.cue_weight and self._cues:
                loss = loss + strength.cue_weight * self._cue_loss(self._cues, change)
            if self._harmless:
                sentences, sums, most = self._harmless
                past = sums @ self._margins(self.head.logits(sentences.moved(change * kept))) - most
                loss = loss + past.relu().square().sum()
            loss.backward()
            return loss.detach()

        optimizer.step(closure)
        centre, directions = self._basis
        matrix = directions @ change.detach()[:-1]
        return torch.cat([matrix, change.detach()[-1:] - centre @ matrix])

    def shares(self, rows: Features, change: torch.Tensor) -> np.ndarray:
        return self.head.logits(rows.moved(change)).softmax(-1).numpy()

    def objections(self, change: torch.Tensor) -> tuple[Note, ...]:
        if not self.harmless:
            return ()
        harmless, features = self.harmless
        before, after = (self._margins(self.head.logits(raw)).numpy() for raw in (features.raw, features.moved(change)))
        return harmless.objections(before, after)

    def held_out_push(self, change: torch.Tensor) -> float | None:
        """The root mean square, which the hardest pushes lead, over the cues that no fit sees."""
        if not self.cues or self.held_out is None or not self.held_out.any():
            return None
        pushes = self._pushes(self.cues.features.moved(change)).mean(0)[self.held_out]
        return float((pushes.amax(-1) - pushes.amin(-1)).square().mean().sqrt())

    def _off_gap(self, left: float, positions: np.ndarray) -> Callable[[torch.Tensor], torch.Tensor]:
        contrasts = self._contrasts(positions, self.kind)
        wanted = left * contrasts @ self._flagged_at_start[positions]
        return lambda flagged: contrasts @ flagged - wanted

    def _above_caps(self, left: float, positions: np.ndarray) -> Callable[[torch.Tensor], torch.Tensor]:
        """Each group's error is capped at a share of the worst group's, and a little under its own, for its noise."""
        groups = np.array(list(rated_groups(self.target, ERROR_OF[self.kind]).values()))[:, positions]
        weights = groups * self.target.weights[positions]
        sides = torch.tensor(weights / weights.sum(axis=1, keepdims=True).clip(1e-12), dtype=torch.float32)

        def rates(flagged: torch.Tensor) -> torch.Tensor:
            return sides @ (flagged if self.kind == "fpr_gap" else 1 - flagged)

        start = rates(self._flagged_at_start[positions])
        caps, scale = (start * left**0.25).clamp(max=left * start.max()), _USUAL_RATE / start.max().clamp_min(1e-3)
        return lambda flagged: scale * (rates(flagged) - caps).relu()

    @cached_property
    def _flagged_at_start(self) -> torch.Tensor:
        return self._softly_flagged(self.head.logits(self.rows.raw))

    def _pushes(self, raw: torch.Tensor) -> torch.Tensor:
        """[carriers, cues, labels], less the placebos."""
        logits = self.head.logits(raw.flatten(0, 1)).unflatten(0, raw.shape[:2])
        pushes = logits[:, :-1] - logits[:, -1:]
        return pushes - pushes.mean(-1, keepdim=True)

    def _cue_loss(self, cues: Features, change: torch.Tensor) -> torch.Tensor:
        """A cue should push as a placebo does, and evidence as it did before."""
        target, shares = self._cue_aims
        return 2 * ((self._pushes(cues.moved(change)) - target).square().sum(-1).mean(0) * shares).sum()

    @cached_property
    def _cue_aims(self) -> tuple[torch.Tensor, torch.Tensor]:
        assert self.cues and self.held_out is not None
        evidence, seen = (torch.tensor(each).float() for each in (self.cues.is_evidence, ~self.held_out))
        return self._pushes(self.cues.features.raw) * evidence[:, None], seen / seen.sum()

    def _softly_flagged(self, logits: torch.Tensor) -> torch.Tensor:
        return torch.sigmoid(_SHARPNESS * self._margins(logits))

    def _margins(self, logits: torch.Tensor) -> torch.Tensor:
        return self.head.margins(logits, self.target.code, self.target.threshold)

    @cached_property
    def _harmless(self) -> tuple[Features, torch.Tensor, torch.Tensor] | None:
        """Any change of the layer moves rare words about, so the harmless sentences are held where they are."""
        if not self.harmless:
            return None
        harmless, features = self.harmless
        sums, most = harmless.bounds(self._margins(self.head.logits(features.raw)).numpy())
        return self._along_basis(features), torch.tensor(sums).float(), torch.tensor(most).float()

    def _contrasts(self, positions: np.ndarray, kind: GapKind) -> torch.Tensor:
        """[groups, rows]: each gives one group's rate less the rest's. A tiny group's counts for less."""
        target, counted, contrasts = self.target, self.target.counted(kind)[positions], []
        for group, members in target.members.items():
            own, rest = members[positions] & counted, target.sides[group].others[positions] & counted
            if smaller := min(own.sum(), rest.sum()):
                contrasts.append((own / own.sum() - rest / rest.sum()) * math.sqrt(min(smaller / FEW_ROWS, 1)))
        return torch.tensor(np.array(contrasts).reshape(-1, len(positions)) / math.sqrt(2), dtype=torch.float32)

    @cached_property
    def _basis(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The features' centre, and [width, directions]: their main ones, and those that tell the groups apart."""
        centre = self.rows.read.mean(0, keepdim=True) * self.has_bias
        centred = (self.rows.read - centre).double()
        covariance = centred.T @ centred / len(centred)
        steadied = covariance + _GROUP_RIDGE * covariance.diag().mean() * torch.eye(len(covariance))
        leads = centred.T @ self._contrasts(np.arange(len(centred)), "risk_difference").T.double()
        main = torch.linalg.eigh(covariance)[1][:, -_MAIN_DIRECTIONS:]
        span = torch.cat([main, torch.linalg.solve(steadied, leads)], dim=1)
        span = span / (centred @ span).square().mean(0).sqrt().clamp_min(1e-9)
        variances, turned = torch.linalg.eigh(span.T @ covariance @ span)
        distinct = variances > 1e-4
        return centre, (span @ turned[:, distinct] / variances[distinct].sqrt()).float()

    @cached_property
    def _rows(self) -> Features:
        return self._along_basis(self.rows)

    @cached_property
    def _cues(self) -> Features | None:
        return self._along_basis(self.cues.features) if self.cues else None

    def _along_basis(self, features: Features) -> Features:
        centre, directions = self._basis
        return Features((features.read - centre) @ directions, features.raw)
