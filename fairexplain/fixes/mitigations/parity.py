"""A price on the gap itself, which rises for as long as a gap is left (after Cotter et al. 2019)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from fairexplain.fixes.mitigations.mitigation import Mitigation, Penalty, Setup, Weight
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.fixes.mitigations.settings import Settings
    from fairexplain.fixes.training_steps import Step

_MEMORY_ROWS = 384
_RECENT_STEPS, _SUMMED_STEPS = 16, 60


class Options(Record):
    parity_weight: Weight = Field(default=5, title="Parity's weight")
    # A risk difference can pass below the labels' own only through wrong answers.
    parity_goal: Literal["labels", "zero"] = Field(default="labels", title="How far parity lowers a risk difference")


class Parity(Mitigation):
    name = "parity"
    description = "Parity: penalises the gap itself, as it stands over the last few hundred rows."
    options = Options
    narrows_gap = True

    def penalty(self, setup: Setup) -> Penalty:
        return GapPrice(setup)

    def summary(self, settings: Settings) -> str:
        return f"parity weight {settings.parity_weight:g} (toward {settings.parity_goal})"


class GapPrice(Penalty):
    """Each group has a price on its rate less the others'.

    One batch barely shows a gap, so the price is that of recent batches. That alone would leave some of the gap, so
    the sum of all earlier ones is added.
    """

    name = "gap"

    def __init__(self, setup: Setup) -> None:
        import torch

        assert setup.target
        self._setup, self._target, device = setup, setup.target, setup.model.backbone.network.device
        self._positive = setup.model.labels.index(setup.target.label)
        self.weight = setup.settings.parity_weight
        self._recent, self._summed = (torch.zeros(len(setup.groups), device=device) for _ in range(2))
        self._seen = torch.empty(0, 2, device=device)  # whether a row was flagged, and its group
        spared = (
            _labels_gaps(setup) if (setup.gap, setup.settings.parity_goal) == ("risk_difference", "labels") else [0.0]
        )
        self._spared, self.gap_spared = torch.tensor(spared, device=device), max(map(abs, spared))

    def __call__(self, step: Step) -> Tensor:
        import torch

        margins = self._setup.model.head.margins(step.logits, self._positive, self._target.threshold)
        groups, accelerator = self._groups(step), self._setup.accelerator
        own = torch.stack([margins.detach() > 0, groups], dim=1).float()
        shared = accelerator.gather(accelerator.pad_across_processes(own, pad_index=-1))
        self._seen = torch.cat([self._seen, shared[shared[:, 1] >= 0]])[-_MEMORY_ROWS:]
        if not len(self._seen):
            return 0 * margins.sum()
        shown = self._gaps(shared[:, 0], shared[:, 1]) / (shared[:, 1] >= 0).sum().clamp_min(1)
        standing = self._gaps(self._seen[:, 0], self._seen[:, 1]) / len(self._seen)
        shown = shown - self._spared.clamp(standing.clamp(max=0), standing.clamp(min=0))
        self._recent = self._recent + (shown - self._recent) / _RECENT_STEPS
        self._summed = self._summed + shown / _SUMMED_STEPS
        # With a sharper soft answer, the model escapes the price by growing surer.
        soft = self._gaps(torch.sigmoid(margins), groups) / len(groups)
        return (self._recent + self._summed) @ soft / 2

    def on_validation(self, step: Step) -> Tensor:
        """The gap over all validation rows is counted instead."""
        return step.logits.new_zeros(())

    def state(self) -> dict[str, Tensor]:
        return {"recent": self._recent, "summed": self._summed, "seen": self._seen}

    def restore(self, state: dict[str, Tensor]) -> None:
        self._recent, self._summed, self._seen = (state[name].to(self._seen.device) for name in self.state())

    def _groups(self, step: Step) -> Tensor:
        """−1 for a row that has none, or that the gap does not count."""
        if self._setup.gap == "risk_difference":
            return step.groups
        return step.groups.where((step.labels == self._positive) == (self._setup.gap == "tpr_gap"), -1)

    def _gaps(self, flagged: Tensor, groups: Tensor) -> Tensor:
        """[groups]: each one's rate less the others', times the rows counted. A batch need hold none of a group."""
        import torch

        each = torch.arange(len(self._setup.groups), device=groups.device)
        shares = ((self._seen[:, 1:] == each).sum(0) + 1) / (len(self._seen) + len(each))
        contrasts = ((groups[:, None] == each).float() - shares) / (shares * (1 - shares)) * (groups >= 0)[:, None]
        return (flagged - self._seen[:, 0].mean()) @ contrasts


def _labels_gaps(setup: Setup) -> list[float]:
    """For each group, how much more often its rows have the label. As in the batches, each row counts once."""
    assert setup.target
    rows = setup.rows[setup.rows["group"] != ""]
    has_label, each = rows["label"] == setup.target.label, (rows["group"] == group for group in setup.groups)
    return [float(np.nan_to_num(has_label[own].mean() - has_label[~own].mean())) for own in each]
