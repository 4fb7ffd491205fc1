"""A Hugging Face classifier: an adapter on a shared backbone, or a whole model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import torch

from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.networks import architectures, fading, listening, trials
from fairexplain.models.networks.backbone import Backbone
from fairexplain.models.networks.device import batch_tokens, device, device_turn, is_out_of_memory
from fairexplain.models.networks.heads import Head
from fairexplain.models.networks.sharding import sharded
from fairexplain.models.networks.tokens import Padded, Tokens, encode, like_length_batches, pad
from fairexplain.models.outputs import Outputs
from fairexplain.models.predictor import Ability, OutputNames, Predictor, match
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note, note

Row = TypeVar("Row")
_MOST_ADDED_TOKENS = 16
_TEXTS_TRIED, _MOST_UNKNOWN = 256, 0.1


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
        trial = {"attention": trials.gives_attention, "gradients": trials.gives_gradients}.get(ability)
        return trial is None or trials.passes(replace(self, row_adapters=()), trial)

    @property
    def outputs(self) -> Outputs:
        return Outputs(labels=self.labels, kind="independent" if self.head.independent else "exclusive")

    @property
    def output_names(self) -> OutputNames:
        return OutputNames(tuple(self.head.outputs))

    def aligned(self, labelling: Labelling, label_map: Mapping[str, str] | None = None) -> "Classifier":
        """Its head does the matching, so that gradients and training follow."""
        with naming(self.name):
            found = match(self.head.outputs, self.head.sigmoid, labelling, label_map or {})
        return replace(self, head=replace(self.head, labels=found.labels, label_map=found.meanings))

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        if not texts:
            return []
        with self.backbone.lock:
            encoded = encode(self.backbone.tokenizer, texts, self.token_limit)
            if (last := max(max(tokens.ids, default=0) for tokens in encoded)) >= self.backbone.known_tokens:
                token = self.backbone.tokenizer.convert_ids_to_tokens(last)
                raise FairexplainError(f"{self.name} has no embedding for {token!r}: its tokenizer is not its own.")
        return encoded

    def lengths(self, texts: Sequence[str]) -> np.ndarray:
        """In tokens."""
        return np.array([len(tokens.ids) for tokens in self._each_encoded(texts)])

    def visible(self, texts: Sequence[str]) -> list[str]:
        # An ASCII character makes at most one token, so most texts need no tokenizing to be known to fit.
        long = [text for text in texts if not text.isascii() or len(text) + _MOST_ADDED_TOKENS > self.token_limit]
        cut = {text: tokens.visible(text) for text, tokens in zip(long, self._each_encoded(long), strict=True)}
        return [cut.get(text, text) for text in texts]

    def doubts(self, texts: Iterable[str]) -> list[Note]:
        """One unknown token may stand for a whole word, so it is characters that are counted."""
        unknown, read, lost = self.backbone.tokenizer.unk_token_id, 0, 0
        for tokens in self._each_encoded(list(islice(texts, _TEXTS_TRIED))):
            lengths = np.diff(tokens.spans)[:, 0]
            read, lost = read + lengths.sum(), lost + lengths[np.array(tokens.ids)[tokens.is_text] == unknown].sum()
        return [note("unknown_text", model=self.name, share=float(lost / read))] if lost > _MOST_UNKNOWN * read else []

    def pieces(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Positions of texts of like length, so that little is padding, and shuffled, so that progress is even."""
        order = np.argsort(self.lengths(texts), kind="stable")
        size = 2048 if device().type == "cuda" else 128  # enough to fill the device's batches
        starts = np.random.default_rng(0).permutation(np.arange(0, len(order), size))
        return [order[start : start + size] for start in starts]

    def copies_at_once(self, tokens: Tokens) -> int:
        return max(batch_tokens() // max(len(tokens.ids), 1), 1)

    def pad(self, batch: Sequence[Tokens]) -> Padded:
        return pad(batch, self.backbone.pad_id)

    @contextmanager
    def active(self) -> Iterator[Any]:
        """The network with this model's adapter switched on, and no other thread able to switch it."""
        with device_turn(), self.backbone.lock:
            network = self.backbone.network
            if self.adapter and network.active_adapter != self.adapter:
                network.set_adapter(self.adapter, inference_mode=True)
            with network.disable_adapter() if self.backbone.adapters and not self.adapter else nullcontext():
                yield network

    def logits(self, batch: Padded, listener: listening.Listener | None = None) -> torch.Tensor:
        """[batch, outputs], as the network gives them."""
        mixed = {"adapter_names": list(self.row_adapters)} if self.row_adapters else {}
        with self.active() as network, torch.inference_mode(), _unhooking(network) if mixed else nullcontext():
            return self.backbone.forward(network, batch, listener, **mixed).logits

    def run(self, batch: Padded, listener: listening.Listener | None = None) -> torch.Tensor:
        """[batch, labels] probabilities."""
        return self.head.probabilities(self.head.logits(self.logits(batch, listener)))

    def faded_logits(self, batch: Padded, presence: torch.Tensor) -> torch.Tensor:
        """[copies × batch, labels], with gradients, after scaling each token's embedding by its `presence`."""
        with self.active() as network:
            return self.head.logits(fading.forward(self.backbone, network, batch, presence).logits)

    def pooled_size(self) -> int:
        """Of the state that the head reads, which is not always the hidden size."""
        with self.active() as network, torch.no_grad():
            batch = self.pad(self.encode([trials.TEXT]))
            output = self.backbone.forward(network, batch, output_hidden_states=True)
            return self.backbone.pooled(output, batch).shape[1]

    def in_batches(self, texts: Sequence[Tokens], work: Callable[[Padded], Sequence[Row]]) -> list[Row]:
        """`work`'s result for each text, in order, from batches of like length that halve if memory runs out."""
        return self.with_copies(texts, 1, lambda batch, _: work(batch))

    def with_copies(
        self, texts: Sequence[Tokens], most: int, work: Callable[[Padded, int], Sequence[Row]]
    ) -> list[Row]:
        """`in_batches` for work that runs `most` copies of each text. It is told how many of those fit at once."""
        results: dict[int, Row] = {}
        batches = like_length_batches(texts, batch_tokens() // most, self._batch_kind(texts))
        pending = [(batch, min(self.copies_at_once(texts[batch[-1]]), most)) for batch in batches]
        while pending:
            batch, copies = pending.pop()
            try:
                with device_turn():
                    results.update(zip(batch, work(self.pad([texts[i] for i in batch]), copies), strict=True))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if self.row_adapters or len(batch) * copies == 1:
                    raise FairexplainError(f"{self.name} ran out of device memory on one text.") from error
                half = len(batch) // 2
                pending += [(batch[:half], copies), (batch[half:], copies)] if half else [(batch, copies // 2)]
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
        if not architectures.mixes_adapters(self.backbone.config):
            return None
        alike = [
            model
            for model in (self, *others)
            if isinstance(model, Classifier)
            and (model.backbone, model.token_limit) == (self.backbone, self.token_limit)
            and model.adapter
            and not (model.head.label_map or model.head.sigmoid)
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

    def _batch_kind(self, texts: Sequence[Tokens]) -> Callable[[Tokens], object]:
        """What the texts of a batch must share, for each to be answered as it is alone."""
        config = self.backbone.config
        pads = len(texts) == 1 or self.row_adapters or trials.passes(self, trials.ignores_padding)
        if not pads and not trials.passes(self, trials.ignores_other_texts):
            return id
        # These heads refuse a batch whose texts differ in their number of closing tokens.
        closing = config.eos_token_id if config.is_encoder_decoder else None
        return lambda tokens: (pads or len(tokens.ids), closing is None or tokens.ids.count(closing))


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
