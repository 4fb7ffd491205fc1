"""What a model's last linear layer reads, and changing that layer."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from fairexplain.errors import FairexplainError
from fairexplain.models.networks import trials
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.sharding import sharded
from fairexplain.models.networks.tokens import Padded
from fairexplain.progress import SILENT, Progress

_Call = tuple[torch.nn.Linear, torch.Tensor, torch.Tensor]  # a layer, what it read, and what it gave


@dataclass(frozen=True)
class Features:
    read: torch.Tensor  # [..., width]
    raw: torch.Tensor  # [..., outputs]

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(self.read[rows], self.raw[rows])

    def moved(self, change: torch.Tensor) -> torch.Tensor:
        """The outputs after a change of the layer: [width + 1, outputs], the bias last."""
        return self.raw + self.read @ change[:-1] + change[-1]


def read_features(model: Classifier, texts: Sequence[str], progress: Progress = SILENT) -> Features:
    def of_batch(batch: Padded) -> list[np.ndarray]:
        _, read, raw = _last_call(model, batch)
        return list(model.finite(torch.cat([read, raw], dim=1)))

    def of_piece(piece: np.ndarray) -> np.ndarray:
        return np.array(model.in_batches(model.encode([texts[position] for position in piece]), of_batch))

    pieces, outputs = model.pieces(texts), len(model.head.outputs)
    both = torch.from_numpy(np.vstack(sharded(of_piece, pieces, progress))[np.argsort(np.concatenate(pieces))])
    return Features(both[:, :-outputs], both[:, -outputs:])


def last_layer(model: Classifier) -> torch.nn.Linear:
    return _last_call(model, model.pad(model.encode([trials.TEXT])))[0]


@torch.no_grad()
def change_last_layer(model: Classifier, change: np.ndarray) -> None:
    layer = last_layer(model)
    layer.weight.add_(torch.tensor(change[:-1].T).to(layer.weight))
    if layer.bias is not None:
        layer.bias.add_(torch.tensor(change[-1]).to(layer.bias))


def _last_call(model: Classifier, batch: Padded) -> _Call:
    with _recording(model) as calls:
        raw = model.logits(batch)
    layer, read, given = calls[-1] if calls else (None, raw, raw)
    if given.dim() == 3:  # a decoder's head answers at every token, and one of those answers is taken
        taken = (given - raw[:, None]).abs().sum(-1).argmin(1)[:, None, None]
        read, given = (each.take_along_dim(taken, dim=1)[:, 0] for each in (read, given))
    if layer is None or not torch.equal(given, raw):
        raise FairexplainError(f"{model.name} does not end in one linear layer, so its head can't be refitted.")
    return layer, read, raw


@contextmanager
def _recording(model: Classifier) -> Iterator[list[_Call]]:
    calls: list[_Call] = []
    with model.active() as network, ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, torch.nn.Linear) and module.out_features == len(model.head.outputs):
                hooks.enter_context(
                    module.register_forward_hook(lambda own, read, given: calls.append((own, read[0], given)))
                )
        yield calls
