"""A network and its tokenizer, made ready to run on the device."""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from fairexplain.errors import FairexplainError
from fairexplain.models.networks import architectures, listening
from fairexplain.models.networks.device import device, device_turn
from fairexplain.models.networks.tokens import Padded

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


@dataclass(eq=False)
class Backbone:
    """Weights and a tokenizer. Neither is safe across threads, so both are used under `lock`."""

    network: Any
    tokenizer: Any
    config: Any
    lock: threading.RLock = field(default_factory=threading.RLock)
    adapters: set[str] = field(default_factory=set)
    revision: str | None = None  # the hub's commit, if loading that again gives this backbone
    drawn: frozenset[str] = frozenset()  # the weights that its checkpoint lacked, which differ on each load
    findings: dict[str, bool] = field(default_factory=dict)  # of `trials`

    @classmethod
    def ready(cls, network: Any, tokenizer: Any) -> "Backbone":
        """Takes both over, and changes them."""
        if not getattr(tokenizer, "is_fast", False) or len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise FairexplainError("The model has no tokenizer that reports character offsets (tokenizer.json).")
        config = network.config
        config.update({"return_dict": True, "output_attentions": False, "output_hidden_states": False})
        text_config = config.get_text_config()
        config.use_cache = text_config.use_cache = False
        if getattr(text_config, "pad_token_id", None) in (None, -1):
            text_config.pad_token_id = _spare_token(tokenizer, text_config)
            config.pad_token_is_spare = True  # in the config, so that a stored copy has it too
        listening.wire(network)
        architectures.fit_to_batches(network)
        use_onednn(network)
        with device_turn():
            return cls(network.to(device()).eval().requires_grad_(False), tokenizer, config)

    @cached_property
    def token_limit(self) -> int:
        return architectures.token_limit(self._plain, self.tokenizer)

    @cached_property
    def causal(self) -> bool:
        return architectures.is_causal(self._plain)

    @cached_property
    def known_tokens(self) -> int:
        return _known_tokens(self.tokenizer, self.config.get_text_config())

    @property
    def pad_id(self) -> int:
        return self.config.get_text_config().pad_token_id

    def forward(self, network: Any, batch: Padded, listener: listening.Listener | None = None, **options: Any) -> Any:
        """`network` is this backbone's own, or a wrapper of it."""
        inputs = {"input_ids": batch.ids, "attention_mask": batch.attended.long()}
        if self._takes_token_types:
            inputs["token_type_ids"] = batch.types
        return listening.forward(network, self.config, listener, **inputs, **options)

    def with_one_closing_token(self, batch: Padded) -> Padded:
        """For training, where a batch can't be split. BART and T5 refuse one whose texts differ in their number."""
        if not self.config.is_encoder_decoder:
            return batch
        typed = batch.is_text & (batch.ids == self.config.eos_token_id)
        return replace(batch, ids=batch.ids.masked_fill(typed, self.pad_id))

    def pooled(self, output: Any, batch: Padded) -> torch.Tensor:
        """[batch, hidden]: the last hidden state that the head reads, from a pass with `output_hidden_states`."""
        states = (output.decoder_hidden_states if self.config.is_encoder_decoder else output.hidden_states)[-1]
        if self._pooling == "first":
            return states[:, 0]
        if self._pooling == "mean":
            return (states * batch.attended[:, :, None]).sum(1) / batch.attended.sum(1, keepdim=True)
        return states.take_along_dim((batch.attended.sum(1) - 1)[:, None, None], dim=1)[:, 0]

    def merge_adapter(self) -> None:
        """Fold a private backbone's adapter, if it has one, into its weights."""
        if self.adapters:
            with device_turn():
                self.network = self.network.merge_and_unload()
            self.adapters.clear()

    def save(self, folder: Path) -> None:
        with device_turn():
            self.network.save_pretrained(folder)
        # A tokenizer saves only the settings that it was made with, and these may have been set since.
        for setting in ("truncation_side", "split_special_tokens", "model_input_names"):
            self.tokenizer.init_kwargs[setting] = getattr(self.tokenizer, setting)
        self.tokenizer.save_pretrained(folder)

    @property
    def _plain(self) -> Any:
        return self.network.get_base_model() if self.adapters else self.network

    @cached_property
    def _takes_token_types(self) -> bool:
        return architectures.takes_token_types(self._plain, self.tokenizer)

    @cached_property
    def _pooling(self) -> str:
        return architectures.pooling(self._plain)


def _known_tokens(tokenizer: Any, config: Any) -> int:
    return getattr(config, "vocab_size", None) or len(tokenizer)


def _spare_token(tokenizer: Any, config: Any) -> int:
    """A decoder reads the last token that is not padding, so the token that closes every text can't pad."""
    closing, known = tokenizer("a")["input_ids"][-1:], range(_known_tokens(tokenizer, config))
    candidates = (tokenizer.pad_token_id, tokenizer.eos_token_id, 0, 1)
    return next(token for token in candidates if token in known and token not in closing)
