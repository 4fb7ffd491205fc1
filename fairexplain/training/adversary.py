"""Adversarial debiasing (Zhang et al. 2018)."""

import math

import torch
from accelerate import Accelerator
from torch import nn
from torch.nn.functional import cross_entropy, one_hot

from fairexplain.training.checkpoints import optimizer_tensors, restore_optimizer, section, sections
from fairexplain.training.step import Penalty, Step

_MEMORY_ROWS = 192
_UPDATES_PER_STEP = 3


class Adversary(Penalty):
    """A network guesses the group from the pooled state, and the model gains by its cross-entropy."""

    name = "adversary"

    def __init__(
        self, weight: float, labels: int, groups: int, hidden_size: int, accelerator: Accelerator, *, sees_label: bool
    ) -> None:
        self.weight = weight
        self._accelerator = accelerator
        self._labels_seen = labels if sees_label else 0
        self._guessing_loss = math.log(groups)
        inputs = hidden_size + self._labels_seen
        self.network = nn.Sequential(
            nn.Linear(inputs, 512), nn.ReLU(), nn.Linear(512, 128), nn.ReLU(), nn.Linear(128, groups)
        ).to(accelerator.device)
        self._optimizer = torch.optim.AdamW(self.network.parameters(), lr=1e-3)
        self._seen = torch.empty(0, inputs + 1, device=accelerator.device)  # inputs, then the group

    def __call__(self, step: Step) -> torch.Tensor:
        self._learn(step)
        return -self._loss(step)

    def on_validation(self, step: Step) -> torch.Tensor:
        """An adversary that does worse than guessing has been misled for a moment; that earns nothing."""
        return -self._loss(step).clamp(max=self._guessing_loss)

    def state(self) -> dict[str, torch.Tensor]:
        parts = sections(network=self.network.state_dict(), optimizer=optimizer_tensors(self._optimizer))
        return parts | {"seen": self._seen}

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        self.network.load_state_dict(section(state, "network"))
        restore_optimizer(self._optimizer, section(state, "optimizer"))
        self._seen = state["seen"].to(self._seen.device)

    def _loss(self, step: Step) -> torch.Tensor:
        return cross_entropy(self.network(self._inputs(step)), step.groups)

    def _inputs(self, step: Step) -> torch.Tensor:
        # Scaled over the batch, or the model wins by giving every text the same state, and collapses.
        centred = step.pooled.float() - step.pooled.float().mean(0)
        scaled = centred / (centred.square().mean() + 1e-6).sqrt()
        return torch.cat([scaled, one_hot(step.labels, self._labels_seen)], dim=1) if self._labels_seen else scaled

    def _learn(self, step: Step) -> None:
        """One batch is too little to keep up with the model, so it learns from the last few, from every process."""
        own = torch.cat([self._inputs(step).detach(), step.groups[:, None]], dim=1)
        shared = self._accelerator.gather(self._accelerator.pad_across_processes(own, pad_index=-1))
        self._seen = torch.cat([self._seen, shared[shared[:, -1] >= 0]])[-_MEMORY_ROWS:]
        for _ in range(_UPDATES_PER_STEP):
            self._optimizer.zero_grad()
            cross_entropy(self.network(self._seen[:, :-1]), self._seen[:, -1].long()).backward()
            for parameter in self.network.parameters():
                parameter.grad = self._accelerator.reduce(parameter.grad, "mean")
            self._optimizer.step()
