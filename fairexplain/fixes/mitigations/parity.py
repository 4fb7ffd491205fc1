"""A price on the gap itself, which rises for as long as a gap is left (after Cotter et al. 2019)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fairexplain.fixes.mitigations.mitigation import Mitigation, Penalty, Setup
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.fixes.training_steps import Step

_SHARPNESS = 2.5  # of the soft answer, so that it is near the answer itself
_MEMORY_ROWS = 384
_MOST_PRICE = 2.0


class Options(Record):
    parity_rate: float = Field(default=0.06, ge=0, le=1, title="How fast parity's price follows the gap")


class Parity(Mitigation):
    name = "parity"
    description = "Parity: penalises the gap itself, as it stands over the last few hundred rows."
    options = Options
    narrows_gap = True

    def penalty(self, setup: Setup) -> Penalty:
        return GapPrice(setup)


class GapPrice(Penalty):
    """Each group has a price on its rate less the others'. One batch barely shows a gap, so the price sums many."""

    name = "gap"
    weight = 1.0

    def __init__(self, setup: Setup) -> None:
        import torch

        assert setup.target
        self._setup, self._target, device = setup, setup.target, setup.model.backbone.network.device
        self._positive = setup.model.labels.index(setup.target.label)
        self._prices = torch.zeros(setup.groups, device=device)
        self._seen = torch.empty(0, 2, device=device)  # whether a row was flagged, and its group

    def __call__(self, step: Step) -> Tensor:
        import torch

        margins = self._setup.model.head.margins(step.logits, self._positive, self._target.threshold)
        groups, accelerator = self._groups(step), self._setup.accelerator
        own = torch.stack([margins.detach() > 0, groups], dim=1).float()
        shared = accelerator.gather(accelerator.pad_across_processes(own, pad_index=-1))
        self._seen = torch.cat([self._seen, shared[shared[:, 1] >= 0]])[-_MEMORY_ROWS:]
        if not len(self._seen):
            return 0 * margins.sum()
        rate = self._setup.settings.parity_rate * len(shared) / 16
        risen = self._prices + rate * self._gaps(shared[:, 0], shared[:, 1]) * len(shared) / self._counted(shared)
        self._prices = risen.clamp(-_MOST_PRICE, _MOST_PRICE)
        return self._prices @ self._gaps(torch.sigmoid(_SHARPNESS * margins), groups) / 2

    def _counted(self, shared: Tensor) -> Tensor:
        return (shared[:, 1] >= 0).sum().clamp_min(1)

    def on_validation(self, step: Step) -> Tensor:
        """The gap over all validation rows is counted instead."""
        return step.logits.new_zeros(())

    def state(self) -> dict[str, Tensor]:
        return {"prices": self._prices, "seen": self._seen}

    def restore(self, state: dict[str, Tensor]) -> None:
        self._prices, self._seen = (state[name].to(self._prices.device) for name in ("prices", "seen"))

    def _groups(self, step: Step) -> Tensor:
        """−1 for a row that has none, or that the gap does not count."""
        if self._setup.gap == "risk_difference":
            return step.groups
        return step.groups.where((step.labels == self._positive) == (self._setup.gap == "tpr_gap"), -1)

    def _gaps(self, flagged: Tensor, groups: Tensor) -> Tensor:
        """[groups]: a batch's estimate of each one's rate less the others', even where it holds none of them."""
        import torch

        each = torch.arange(len(self._prices), device=groups.device)
        shares = ((self._seen[:, 1:] == each).sum(0) + 1) / (len(self._seen) + len(each))
        contrasts = ((groups[:, None] == each).float() - shares) / (shares * (1 - shares)) * (groups >= 0)[:, None]
        return (flagged - self._seen[:, 0].mean()) @ contrasts / len(groups)
