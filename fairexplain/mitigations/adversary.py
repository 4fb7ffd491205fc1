"""Adversarial debiasing (Zhang et al. 2018)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from fairexplain.mitigations.mitigation import Mitigation, Penalty, Setup, Weight
from fairexplain.mitigations.tensors import optimizer_tensors, restore_optimizer, section, sections
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.mitigations.settings import Settings
    from fairexplain.training.step import Step

_MEMORY_ROWS = 192
_UPDATES_PER_STEP = 3


class Options(Record):
    adversary_weight: Weight = Field(default=1, title="AD's weight")
    adversary_goal: Literal["demographic_parity", "equal_opportunity"] = Field(
        default="demographic_parity", title="AD's goal"
    )


class AdversarialDebiasing(Mitigation):
    name = "ad"
    description = "Adversarial debiasing: hides the group from an adversary that reads the model's summary of a text."
    options = Options

    def penalty(self, setup: Setup) -> Penalty:
        return Adversary(setup)

    def summary(self, settings: Settings) -> str:
        return f"adversary weight {settings.adversary_weight:g}"


class Adversary(Penalty):
    """A network guesses the group from the pooled state, and the model gains by its cross-entropy."""

    name = "adversary"

    def __init__(self, setup: Setup) -> None:
        import torch
        from torch import nn

        self.weight, accelerator, groups = setup.settings.adversary_weight, setup.accelerator, setup.groups
        self._accelerator = accelerator
        self._labels_seen = len(setup.model.labels) if setup.settings.adversary_goal == "equal_opportunity" else 0
        self._guessing_loss = math.log(groups)
        self._cross_entropy = nn.CrossEntropyLoss(ignore_index=-1)
        inputs = setup.model.pooled_size() + self._labels_seen
        device = setup.model.backbone.network.device
        self.network = nn.Sequential(
            nn.Linear(inputs, 512), nn.ReLU(), nn.Linear(512, 128), nn.ReLU(), nn.Linear(128, groups)
        ).to(device)
        self._optimizer = torch.optim.AdamW(self.network.parameters(), lr=1e-3)
        self._seen = torch.empty(0, inputs + 1, device=device)  # inputs, then the group

    def __call__(self, step: Step) -> Tensor:
        self._learn(step)
        return -self._loss(step)

    def on_validation(self, step: Step) -> Tensor:
        """An adversary that does worse than guessing has been misled for a moment; that earns nothing."""
        return -self._loss(step).clamp(max=self._guessing_loss)

    def state(self) -> dict[str, Tensor]:
        parts = sections(network=self.network.state_dict(), optimizer=optimizer_tensors(self._optimizer))
        return parts | {"seen": self._seen}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.network.load_state_dict(section(state, "network"))
        restore_optimizer(self._optimizer, section(state, "optimizer"))
        self._seen = state["seen"].to(self._seen.device)

    def _loss(self, step: Step) -> Tensor:
        return self._cross_entropy(
            self.network(self._inputs(step)), step.groups
        ).nan_to_num()  # no row may have a group

    def _inputs(self, step: Step) -> Tensor:
        import torch
        from torch.nn.functional import one_hot

        # Scaled over the batch, or the model wins by giving every text the same state, and collapses.
        centred = step.pooled.float() - step.pooled.float().mean(0)
        scaled = centred / (centred.square().mean() + 1e-6).sqrt()
        return torch.cat([scaled, one_hot(step.labels, self._labels_seen)], dim=1) if self._labels_seen else scaled

    def _learn(self, step: Step) -> None:
        """One batch is too little to keep up with the model, so it learns from the last few, from every process."""
        import torch

        own = torch.cat([self._inputs(step).detach(), step.groups[:, None]], dim=1)
        shared = self._accelerator.gather(self._accelerator.pad_across_processes(own, pad_index=-1))
        self._seen = torch.cat([self._seen, shared[shared[:, -1] >= 0]])[-_MEMORY_ROWS:]
        for _ in range(_UPDATES_PER_STEP * bool(len(self._seen))):
            self._optimizer.zero_grad()
            self._cross_entropy(self.network(self._seen[:, :-1]), self._seen[:, -1].long()).backward()
            for parameter in self.network.parameters():
                parameter.grad = self._accelerator.reduce(parameter.grad, "mean")
            self._optimizer.step()
