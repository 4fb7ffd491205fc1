"""Running a model with each token's embedding scaled.

Passing `inputs_embeds` would be plainer, but BART, T5 and Longformer need the ids too.
"""

from contextlib import ExitStack
from typing import Any

import torch
from torch.nn.functional import pad

from fairexplain.models.networks.backbone import Backbone
from fairexplain.models.networks.tokens import Padded


def forward(backbone: Backbone, network: Any, batch: Padded, presence: torch.Tensor) -> Any:
    """`presence` is [copies × batch, tokens] of factors, for one copy of the batch after another."""
    parts = (batch.ids, batch.types, batch.attended, batch.is_text)
    copies = Padded(*(part.repeat(len(presence) // len(part), 1) for part in parts))
    tables = _token_tables(network)
    decoder = set(network.get_decoder().modules()) if backbone.config.is_encoder_decoder else set()
    faded: set[torch.nn.Module] = set()

    def fade(table: torch.nn.Module, _: Any, embedded: torch.Tensor) -> torch.Tensor:
        if table in faded:  # GPT-2 goes on to look up token types in the same table
            return embedded
        faded.add(table)
        if backbone.config.model_type == "xlnet":  # tokens come first
            return embedded * presence.T[:, :, None]
        # A decoder reads the text one position later, and Longformer pads it to a whole window.
        factors = pad(presence[:, :-1], (1, 0), value=1) if table in decoder else presence
        return embedded * pad(factors, (0, embedded.shape[1] - factors.shape[1]), value=1)[:, :, None]

    with ExitStack() as hooks:
        for table in tables:
            hooks.enter_context(table.register_forward_hook(fade))
        return backbone.forward(network, copies)


def _token_tables(network: Any) -> set[torch.nn.Module]:
    stacks = (network.get_encoder(), network.get_decoder()) if network.config.is_encoder_decoder else (network,)
    return {stack.get_input_embeddings() for stack in stacks}
