"""Setting a network's dropout for a run."""

import torch


def set_dropout(network: torch.nn.Module, share: float) -> None:
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = share
