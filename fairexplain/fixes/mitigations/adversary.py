"""Adversarial debiasing (Zhang et al. 2018)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from fairexplain.fixes.mitigations.mitigation import Mitigation, Penalty, Setup, Weight
from fairexplain.fixes.mitigations.tensors import optimizer_tensors, restore_optimizer, section, sections
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.fixes.mitigations.settings import Settings
    from fairexplain.fixes.training_steps import Step

_MEMORY_ROWS = 192
_UPDATES_PER_STEP = 3
_SHARPNESS = 3  # of the output as the adversary reads it, so that it is near the answer itself


class Options(Record):
    adversary_weight: Weight = Field(default=1, title="AD's weight")
    adversary_goal: Literal["demographic_parity", "equal_opportunity"] = Field(
        default="demographic_parity", title="AD's goal"
    )
    # The TPR gap counts the positive rows alone, and the FPR gap the negative ones.
    adversary_rows: Literal["all", "positive", "negative"] = Field(default="all", title="The rows that AD acts on")
    adversary_reads: Literal["state", "output"] = Field(default="state", title="What AD's adversary reads")


class AdversarialDebiasing(Mitigation):
    name = "ad"
    description = (
        "Adversarial debiasing: hides the group from an adversary that reads the model's state, or its output."
    )
    options = Options
    narrows_gap = True

    def penalty(self, setup: Setup) -> Penalty:
        return Adversary(setup)

    def summary(self, settings: Settings) -> str:
        form = f"of the {settings.adversary_reads}, on {settings.adversary_rows} rows"
        return f"adversary weight {settings.adversary_weight:g} ({form})"


class Adversary(Penalty):
    """A network guesses the group from the pooled state or the output, and the model gains by its cross-entropy."""

    name = "adversary"

    def __init__(self, setup: Setup) -> None:
        import torch
        from torch import nn

        self.weight, accelerator, groups = setup.settings.adversary_weight, setup.accelerator, len(setup.groups)
        self._accelerator = accelerator
        self._labels_seen = len(setup.model.labels) if setup.settings.adversary_goal == "equal_opportunity" else 0
        self._guessing_loss = math.log(groups)
        self._summed_loss = nn.CrossEntropyLoss(ignore_index=-1, reduction="sum")
        self._reads_output, device = setup.settings.adversary_reads == "output", setup.model.backbone.network.device
        rows, labels, positive = setup.settings.adversary_rows, setup.model.labels, setup.target and setup.target.label
        counted = [rows == "all" or (label == positive) == (rows == "positive") for label in labels]
        self._counted = torch.tensor(counted, device=device)
        if self._reads_output:  # as Zhang et al.'s is: a network would only learn so few numbers by heart
            inputs = len(labels) * max(self._labels_seen, 1) + self._labels_seen
            self.network, rate = nn.Sequential(nn.Linear(inputs, groups)), 2e-2
        else:
            inputs = setup.model.pooled_size() + self._labels_seen
            layers = nn.Linear(inputs, 512), nn.ReLU(), nn.Linear(512, 128), nn.ReLU(), nn.Linear(128, groups)
            self.network, rate = nn.Sequential(*layers), 1e-3
        self.network.to(device)
        self._optimizer = torch.optim.AdamW(self.network.parameters(), lr=rate)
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
        groups = self._groups(step)
        return self._summed_loss(self.network(self._inputs(step)), groups) / (groups >= 0).sum().clamp_min(1)

    def _groups(self, step: Step) -> Tensor:
        """−1 for a row that has none, or is not counted."""
        return step.groups.where(self._counted[step.labels], -1)

    def _inputs(self, step: Step) -> Tensor:
        import torch
        from torch.nn.functional import one_hot

        labels = [one_hot(step.labels, self._labels_seen)] if self._labels_seen else []
        if self._reads_output:
            read = (_SHARPNESS * step.logits).softmax(-1) - 1 / step.logits.shape[1]
            return torch.cat([(read[:, None] * labels[0][:, :, None]).flatten(1) if labels else read, *labels], dim=1)
        # Scaled over the batch, or the model wins by giving every text the same state, and collapses.
        centred = step.pooled.float() - step.pooled.float().mean(0)
        return torch.cat([centred / (centred.square().mean() + 1e-6).sqrt(), *labels], dim=1)

    def _learn(self, step: Step) -> None:
        """One batch is too little to keep up with the model, so it learns from the last few, from every process."""
        import torch

        own = torch.cat([self._inputs(step).detach(), self._groups(step)[:, None]], dim=1)
        shared = self._accelerator.gather(self._accelerator.pad_across_processes(own, pad_index=-1))
        self._seen = torch.cat([self._seen, shared[shared[:, -1] >= 0]])[-_MEMORY_ROWS:]
        for _ in range(_UPDATES_PER_STEP if len(self._seen) else 0):
            self._optimizer.zero_grad()
            guesses = self.network(self._seen[:, :-1])
            (self._summed_loss(guesses, self._seen[:, -1].long()) / len(guesses)).backward()
            for parameter in self.network.parameters():
                parameter.grad = self._accelerator.reduce(parameter.grad, "mean")
            self._optimizer.step()
