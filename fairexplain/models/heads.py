"""From a checkpoint's raw outputs to probabilities over the labels that a study uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from fairexplain.data.values import category_key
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

    def aligned(self, labels: Sequence[str], label_map: Mapping[str, str] | None = None) -> "Head":
        """This head, answering in `labels`. Outputs match by name, or as `label_map` says; never by position."""
        known = {category_key(label): label for label in labels}
        given = {category_key(output): label for output, label in (label_map or {}).items()}
        wanted = {output: given.get(category_key(output), output) for output in self.outputs}
        found = {output: known[key] for output in wanted if (key := category_key(wanted[output])) in known}
        if self.sigmoid:
            fits = len(labels) == 2 and len(set(found.values())) == 1
            need = "Its outputs are independent, so map one or more of them to one of two labels"
        else:
            fits = len(found) == len(self.outputs) and set(found.values()) == set(labels)
            need = "Map each of its outputs to one of those, so that all are covered"
        if not fits:
            raise FairexplainError(
                f"The model answers {', '.join(self.outputs)}, and the table has {', '.join(labels)}. "
                f"{need}, in the form {self.outputs[-1]}=VALUE (--map on the command line)."
            )
        return replace(self, labels=tuple(labels), label_map=found)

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
        return logits.sigmoid() if self._independent else logits.softmax(-1)

    def log_odds(self, logits: torch.Tensor, label: int) -> torch.Tensor:
        """[batch], of one label."""
        others = torch.cat([logits[:, :label], logits[:, label + 1 :]], dim=1)
        return logits[:, label] if self._independent else logits[:, label] - others.logsumexp(-1)

    @property
    def _independent(self) -> bool:
        return self.sigmoid and self.label_map is None
