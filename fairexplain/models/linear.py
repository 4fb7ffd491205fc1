"""Linear layers that infer through oneDNN.

Torch's default, MKL, leaves an AMD processor's AVX-512 unused, which is half of its speed. With AVX2 alone, MKL wins.
"""

import torch

_SMALLEST_SIDE = 64  # below it the call costs more than the multiplies


class _Linear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        plain = torch.is_grad_enabled() or torch.is_autocast_enabled("cpu")
        if plain or not input.is_cpu or input.dtype != torch.float32:
            return super().forward(input)
        return torch.ops.mkldnn._linear_pointwise(input, self.weight, self.bias, "none", [], "")


def use_onednn(network: torch.nn.Module) -> None:
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512":
        for module in network.modules():
            if type(module) is torch.nn.Linear and min(module.weight.shape) >= _SMALLEST_SIDE:
                module.__class__ = _Linear
