"""From a checkpoint's raw outputs to probabilities over the labels that a study uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from fairexplain.errors import FairexplainError


@dataclass(frozen=True)
class Head:
    outputs: tuple[str, ...]  # the checkpoint's own names, in its order
    labels: tuple[str, ...]
    sigmoid: bool = False
    label_map: Mapping[str, str] | None = None

    @classmethod
    def of(cls, config: Any) -> "Head":
        outputs = tuple(str(config.id2label[index]) for index in range(config.num_labels))
        if config.problem_type == "regression":
            raise FairexplainError("This model predicts a number, not a class, so it can't be audited.")
        if len(set(outputs)) < len(outputs):
            raise FairexplainError(f"The model's labels repeat ({', '.join(outputs)}). Rename them in its id2label.")
        if len(outputs) == 1:
            return cls(outputs, (f"not {outputs[0]}", outputs[0]), True, {outputs[0]: outputs[0]})
        return cls(outputs, outputs, config.problem_type == "multi_label_classification")

    def about(self, name: str, label: str, labels: Sequence[str]) -> "Head":
        """The one head that answers a target, set against its own absence. Classes stay as they are."""
        if not self.independent:
            return self
        own = (each for each in self.outputs if (self.label_map or {each: each}).get(each) == name)
        return replace(self, labels=tuple(labels), label_map=dict.fromkeys(own, label))

    def logits(self, raw: torch.Tensor) -> torch.Tensor:
        """[batch, outputs] to [batch, labels]."""
        raw = raw.float()
        if self.label_map is None:
            return raw
        columns = []
        for label in self.labels:
            picked = [i for i, output in enumerate(self.outputs) if self.label_map.get(output) == label]
            if not picked:
                columns.append(torch.zeros_like(raw[:, 0]))  # softmax of (0, z) is sigmoid of z
            else:
                columns.append(raw[:, picked].amax(-1) if self.sigmoid else raw[:, picked].logsumexp(-1))
        return torch.stack(columns, dim=-1)

    def probabilities(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.sigmoid() if self.independent else logits.softmax(-1)

    def log_odds(self, logits: torch.Tensor, label: int) -> torch.Tensor:
        """[batch], of one label."""
        others = torch.cat([logits[:, :label], logits[:, label + 1 :]], dim=1)
        return logits[:, label] if self.independent else logits[:, label] - others.logsumexp(-1)

    def margins(self, logits: torch.Tensor, positive: int, threshold: float | None) -> torch.Tensor:
        """How far each row is past the point at which it is flagged."""
        if threshold is None:
            others = torch.cat([logits[:, :positive], logits[:, positive + 1 :]], dim=1)
            return logits[:, positive] - others.amax(-1)
        return self.log_odds(logits, positive) - torch.logit(torch.tensor(threshold), eps=1e-6)

    @property
    def independent(self) -> bool:
        return self.sigmoid and (self.label_map is None or set(self.labels) <= set(self.label_map.values()))
