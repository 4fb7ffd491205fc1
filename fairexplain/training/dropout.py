"""Setting a network's dropout for a run."""

import torch

from fairexplain.errors import FairexplainError


def set_dropout(network: torch.nn.Module, share: float) -> None:
    """Some layers have a dropout module. Others, as in Llama and BART, keep a number and call the function."""
    places = [(module, name) for module in network.modules() for name in _rates(module)]
    if share and not places:
        raise FairexplainError("This model has no dropout to raise. Use another method.")
    for module, name in places:
        setattr(module, name, share)


def _rates(module: torch.nn.Module) -> list[str]:
    if isinstance(module, torch.nn.Dropout):
        return ["p"]
    return [name for name, value in vars(module).items() if "dropout" in name and type(value) in (int, float)]
