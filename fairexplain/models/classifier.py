"""A Hugging Face classifier: an adapter on a shared backbone, or a whole model."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from fairexplain.errors import FairexplainError
from fairexplain.models import listening
from fairexplain.models.device import batch_tokens, device
from fairexplain.models.heads import Head
from fairexplain.models.sharding import sharded
from fairexplain.models.tokens import Padded, Tokens, like_length_batches, pad
from fairexplain.predictors.predictor import Ability, Predictor
from fairexplain.progress import SILENT, Progress

Row = TypeVar("Row")


@dataclass(eq=False)
class Backbone:
    """Weights and a tokenizer. Neither is safe across threads, so both are used under `lock`."""

    network: Any
    tokenizer: Any
    config: Any
    lock: threading.RLock = field(default_factory=threading.RLock)
    adapters: set[str] = field(default_factory=set)
    has_attention: bool | None = None

    @cached_property
    def token_limit(self) -> int:
        positions = getattr(self.config, "max_position_embeddings", None) or 512
        for name, module in self.network.named_modules():
            # RoBERTa counts positions from after its padding index.
            if name.endswith("position_embeddings") and getattr(module, "padding_idx", None) is not None:
                positions -= module.padding_idx + 1
        return int(min(positions, self.tokenizer.model_max_length))

    @cached_property
    def causal(self) -> bool:
        flags = [module.is_causal for module in self.network.modules() if hasattr(module, "is_causal")]
        return bool(flags) and all(flags)

    def merge_adapter(self) -> None:
        """Fold a private backbone's adapter, if it has one, into its weights."""
        if self.adapters:
            self.network = self.network.merge_and_unload()
            self.adapters.clear()

    def save(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


@dataclass(frozen=True, eq=False)
class Classifier(Predictor):
    name: str
    backbone: Backbone
    head: Head
    adapter: str | None = None
    max_tokens: int | None = None
    row_adapters: tuple[str, ...] = ()  # makes this a panel of models, one for each row of a batch

    @property
    def labels(self) -> tuple[str, ...]:
        return self.head.labels

    @property
    def token_limit(self) -> int:
        return min(self.max_tokens or self.backbone.token_limit, self.backbone.token_limit)

    @property
    def causal(self) -> bool:
        return self.backbone.causal

    def can(self, ability: Ability) -> bool:
        return self._has_attention() if ability == "attention" else True

    def aligned(self, labels: Sequence[str], label_map: Mapping[str, str] | None = None) -> "Classifier":
        try:
            return replace(self, head=self.head.aligned(labels, label_map))
        except FairexplainError as error:
            raise FairexplainError(f"{self.name}: {error}") from error

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        if not texts:
            return []
        with self.backbone.lock:
            encoded = self.backbone.tokenizer(
                list(texts),
                truncation=True,
                max_length=self.token_limit,
                split_special_tokens=True,  # a typed [SEP] stays text
            )
        result = []
        for encoding in encoded.encodings:
            is_text = ~np.array(encoding.special_tokens_mask, dtype=bool)
            spans = np.array(encoding.offsets, dtype=np.int32).reshape(-1, 2)[is_text]
            result.append(Tokens(spans, bool(encoding.overflowing), encoding.ids, is_text))
        return result

    def lengths(self, texts: Sequence[str]) -> np.ndarray:
        """In tokens."""
        return np.array([len(tokens.ids) for tokens in self._each_encoded(texts)])

    def visible(self, texts: Sequence[str]) -> list[str]:
        return [tokens.visible(text) for text, tokens in zip(texts, self._each_encoded(texts), strict=True)]

    def pieces(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Positions of texts of like length, so that little is padding, and shuffled, so that progress is even."""
        order = np.argsort(self.lengths(texts), kind="stable")
        size = 2048 if device().type == "cuda" else 128  # enough to fill the device's batches
        starts = np.random.default_rng(0).permutation(np.arange(0, len(order), size))
        return [order[start : start + size] for start in starts]

    def copies_at_once(self, tokens: Tokens) -> int:
        return max(batch_tokens() // max(len(tokens.ids), 1), 1)

    def pad(self, batch: Sequence[Tokens]) -> Padded:
        return pad(batch, self.backbone.config.pad_token_id)

    @contextmanager
    def active(self) -> Iterator[Any]:
        """The network with this model's adapter switched on, and no other thread able to switch it."""
        with self.backbone.lock:
            network = self.backbone.network
            if self.adapter and network.active_adapter != self.adapter:
                network.set_adapter(self.adapter, inference_mode=True)
            with network.disable_adapter() if self.backbone.adapters and not self.adapter else nullcontext():
                yield network

    def run(self, batch: Padded, listener: listening.Listener | None = None) -> torch.Tensor:
        """[batch, labels] probabilities."""
        mixed = {"adapter_names": list(self.row_adapters)} if self.row_adapters else {}
        with self.active() as network, torch.inference_mode(), _unhooking(network) if mixed else nullcontext():
            output = listening.forward(
                network, self.backbone.config, listener, input_ids=batch.ids, attention_mask=batch.attended, **mixed
            )
        return self.head.probabilities(self.head.logits(output.logits))

    def in_batches(self, texts: Sequence[Tokens], work: Callable[[Padded], Sequence[Row]]) -> list[Row]:
        """`work`'s result for each text, in order, from batches of like length that halve if memory runs out."""
        results: dict[int, Row] = {}
        pending = list(like_length_batches(texts, batch_tokens()))
        while pending:
            batch = pending.pop()
            try:
                results.update(zip(batch, work(self.pad([texts[i] for i in batch])), strict=True))
            except torch.OutOfMemoryError as error:
                if len(batch) == 1 or self.row_adapters:
                    raise FairexplainError(f"{self.name} ran out of device memory on one text.") from error
                pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        return [results[position] for position in range(len(texts))]

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, labels]. Texts that coincide are run once."""
        distinct = list(dict.fromkeys(texts))
        rows = self.in_batches(self.encode(distinct), lambda batch: list(self.finite(self.run(batch))))
        by_text = dict(zip(distinct, rows, strict=True))
        return np.array([by_text[text] for text in texts]).reshape(len(texts), len(self.labels))

    def in_bulk(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        probabilities, pieces = np.empty((len(texts), len(self.labels)), dtype="float32"), self.pieces(texts)
        parts = sharded(lambda piece: self.probabilities([texts[position] for position in piece]), pieces, progress)
        for piece, part in zip(pieces, parts, strict=True):
            probabilities[piece] = part
        return probabilities

    def panel_with(self, others: Sequence[Predictor], text: str) -> "Classifier | None":
        """One short text leaves most of a processor idle, so this is quicker than a pass for each model."""
        alike = [
            model
            for model in (self, *others)
            if isinstance(model, Classifier)
            and (model.backbone, model.token_limit) == (self.backbone, self.token_limit)
            and model.adapter
            and not model.head.label_map
        ]
        if not others or len(alike) <= len(others) or len(alike) > self.copies_at_once(self.encode([text])[0]):
            return None
        return replace(self, row_adapters=tuple(str(model.adapter) for model in alike))

    def finite(self, values: torch.Tensor) -> np.ndarray:
        array = values.detach().float().cpu().numpy()
        if not np.isfinite(array).all():
            raise FairexplainError(f"{self.name} gave scores that are not finite. Its weights may be damaged.")
        return array

    def _each_encoded(self, texts: Sequence[str]) -> Iterator[Tokens]:
        """A part at a time, so that a large table's tokens are never all held."""
        for start in range(0, len(texts), 128):
            yield from self.encode(texts[start : start + 128])

    def _has_attention(self) -> bool:
        """Whether the model gives a full token-by-token map for each layer. One trial answers for the backbone."""
        if self.backbone.has_attention is None:
            batch = self.pad(self.encode(["a short text"] * max(len(self.row_adapters), 1)))
            shapes: set[torch.Size] = set()
            self.run(batch, lambda layer: shapes.add(layer.shape[2:]))
            one_stack = not getattr(self.backbone.config, "is_encoder_decoder", False)
            self.backbone.has_attention = one_stack and shapes == {(batch.ids.shape[1],) * 2}
        return self.backbone.has_attention


@contextmanager
def _unhooking(network: Any) -> Iterator[None]:
    """If a mixed batch fails, PEFT leaves its hooks in place, and they would steer every later answer."""
    try:
        yield
    except BaseException:
        for module in network.modules():
            for key, hook in list(module._forward_pre_hooks.items()):
                if "adapter_names" in getattr(hook, "keywords", {}):
                    del module._forward_pre_hooks[key]
        raise
