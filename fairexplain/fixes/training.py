"""The one training loop, with its saved state."""

import math
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from accelerate.utils import convert_to_fp32
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.optim.lr_scheduler import LinearLR, SequentialLR

from fairexplain.audit.rates import GroupRates
from fairexplain.audit.targets import DEFAULT_GAP, GapKind, Target
from fairexplain.data.groups import one_attribute
from fairexplain.errors import FairexplainError
from fairexplain.files import staged
from fairexplain.fixes.mitigations import tensors
from fairexplain.fixes.mitigations.mitigation import Setup
from fairexplain.fixes.mitigations.registry import HELPER, mitigations_of, needs_of
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.fixes.mitigations.tensors import Tensors
from fairexplain.fixes.training_steps import Guide, Step, drop_words, schedule, steps_in
from fairexplain.models.networks import listening
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.device import device, device_turn, has_fast_bfloat16, is_out_of_memory
from fairexplain.models.networks.sharding import processes
from fairexplain.models.networks.tokens import Padded
from fairexplain.progress import SILENT, Progress

OTHER_HEAD = "is:"
_WARM_UP_SHARE = 0.1
_VALIDATE_AT = (0.75, 1.0)
# Under an adversary the gap swings from step to step, and its own loss barely shows that.
_VALIDATE_FOR_A_GAP_AT, _GAP_WEIGHT = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0), 2
_MOST_VALIDATION_ROWS = 1000
_CHECKPOINT_SECONDS = 15
_TRAINING_PER_SAVE = 30  # a whole network takes seconds to save


def write(path: Path, tensors: Tensors) -> None:
    with staged(path) as draft:
        draft.write_bytes(save({key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}))


def read(path: Path) -> Tensors | None:
    """None if there is no usable checkpoint; the run then starts over and loses only time."""
    try:
        return load(path.read_bytes())  # Windows can't replace a file that is mapped
    except (FileNotFoundError, SafetensorError):
        return None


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


@dataclass(frozen=True)
class Run:
    method: str
    settings: Settings
    train: pd.DataFrame  # text, label, group and, for each further head that has labels, OTHER_HEAD and its name
    validation: pd.DataFrame
    guide: Guide
    from_trained: bool = False
    checkpoint: Path | None = None
    target: Target | None = None  # the helper has none
    gap: GapKind | None = None  # to keep in view, when a checkpoint is chosen


def _warm_up_then_decay(optimizer: torch.optim.Optimizer, steps: int) -> SequentialLR:
    """Unlike transformers' linear schedule, it wastes no first step on a rate of zero."""
    warm_up = math.ceil(_WARM_UP_SHARE * steps)
    rise = LinearLR(optimizer, 1 / warm_up, 1, total_iters=warm_up - 1)
    fall = LinearLR(optimizer, 1, 0, total_iters=max(steps - warm_up, 1))
    return SequentialLR(optimizer, [rise, fall], milestones=[warm_up])


class Trainer:
    """Trains `model` in place. A step's rows and randomness depend on its number alone, so a run resumes exactly."""

    @device_turn()
    def __init__(self, model: Classifier, run: Run) -> None:
        self._heads, self._run = model.head, run
        if target := run.target:
            model = replace(model, head=model.head.about(target.name, target.label, target.labels))
        self._model = model
        settings, self._mitigations = run.settings, mitigations_of(run.method).values()
        self._reads_attention = "attention" in needs_of(run.method)
        if self._reads_attention and not model.can("attention"):
            raise FairexplainError(f"{model.name} has no attention to train. Use pairing or ad.")
        self._rows = self._prepared(run.train)
        self._groups = pd.Index(sorted({*run.train["group"], *run.validation["group"]} - {""}))
        self.steps = (run.from_trained and settings.steps) or steps_in(
            settings.epochs, len(self._rows), settings.batch_size
        )
        lengths = model.lengths(self._rows["text"].tolist())
        self._schedule = schedule(lengths, settings.batch_size, self.steps, settings.seed)
        peak_rate = settings.retrain_learning_rate if run.from_trained else settings.learning_rate

        torch.manual_seed(settings.seed)
        self._accelerator = processes()
        network = model.backbone.network
        set_dropout(network, max((each.dropout for each in self._mitigations), default=0.0))
        setup = Setup(
            settings, model, run.guide, self._rows, self._groups, self._accelerator, run.target, run.gap or DEFAULT_GAP
        )
        self.penalties = [penalty for each in self._mitigations if (penalty := each.penalty(setup))]
        self._weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self._optimizer = torch.optim.AdamW(self._weights.values(), lr=peak_rate, fused=True)
        self._rates = _warm_up_then_decay(self._optimizer, self.steps)
        self._network = self._accelerator.prepare(network)

        self._done, self._rows_at_once = 0, settings.batch_size
        self.chosen_step, self._best_loss = 0, math.inf
        self._best: tensors.Tensors = {}

    def fit(self, progress: Progress = SILENT) -> None:
        """Train, then leave the model at the checkpoint with the lowest validation loss, and gap if it aims at one."""
        self._resume()
        due = 0.0
        while self._done < self.steps:
            losses = self.advance()
            if self._done in {
                math.ceil(share * self.steps) for share in (_VALIDATE_FOR_A_GAP_AT if self._run.gap else _VALIDATE_AT)
            }:
                self._keep_if_best()
            if (now := time.monotonic()) >= due or self._done == self.steps:
                self._save()
                due = now + max(_CHECKPOINT_SECONDS, _TRAINING_PER_SAVE * (time.monotonic() - now))
            progress(self._done / self.steps, step=self._done, **losses)
        self._load_weights(self._best)
        self._accelerator.unwrap_model(self._network).eval()

    @device_turn()
    def advance(self) -> dict[str, float]:
        """One optimiser step. Returns the cross-entropy and each penalty before its weight."""
        settings, rows = self._run.settings, self._rows.iloc[self._schedule[self._done]]
        torch.manual_seed(self._seed)
        if self._run.method == HELPER:
            rows = drop_words(rows, settings.helper_word_dropout, self._seed)
        share = rows.iloc[self._accelerator.process_index % len(rows) :: self._accelerator.num_processes]
        self._network.train()
        losses = self._gradients_within_memory(share)
        if not self._accelerator.clip_grad_norm_(self._weights.values(), 1.0).isfinite():
            raise FairexplainError("Training diverged: the loss is not finite. Try a lower weight or rate.")
        self._update()
        return losses

    @property
    def _seed(self) -> int:
        return self._run.settings.seed * 1_000_003 + self._done

    def _update(self) -> None:
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._rates.step()
        self._done += 1

    def _prepared(self, rows: pd.DataFrame) -> pd.DataFrame:
        for mitigation in self._mitigations:
            rows = mitigation.rows(rows, self._run.settings)
        return rows

    def _gradients_within_memory(self, rows: pd.DataFrame) -> dict[str, float]:
        """If the device runs out of memory, this batch and every later one is taken in smaller parts."""
        while True:
            parts = np.array_split(np.arange(len(rows)), math.ceil(len(rows) / self._rows_at_once))
            try:
                losses = [self._add_gradients(rows.iloc[part], len(part) / len(rows)) for part in parts]
                return {name: sum(each[name] for each in losses) for name in losses[0]}
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                # Several processes must make the same passes, or they wait for each other forever.
                if len(parts[0]) == 1 or self._accelerator.num_processes > 1:
                    raise FairexplainError("The device ran out of memory. Lower batch_size or max_tokens.") from error
                self._rows_at_once = math.ceil(len(parts[0]) / 2)
                self._optimizer.zero_grad()

    def _add_gradients(self, rows: pd.DataFrame, share: float) -> dict[str, float]:
        step = self._forward(rows)
        losses = {"loss": self._loss(step, rows)}
        losses |= {penalty.name: penalty(step) for penalty in self.penalties}
        total = losses["loss"] + sum(penalty.weight * losses[penalty.name] for penalty in self.penalties)
        self._accelerator.backward(share * total)
        return {name: share * loss.item() for name, loss in losses.items()}

    def _loss(self, step: Step, rows: pd.DataFrame) -> torch.Tensor:
        """The other heads go on learning their own labels, or they would drift while one is mitigated."""
        loss, others = cross_entropy(step.logits, step.labels), rows.filter(regex=f"^{OTHER_HEAD}")
        if others.empty:
            return loss
        heads = [self._heads.labels.index(name.removeprefix(OTHER_HEAD)) for name in others]
        logits, labels = (
            self._heads.logits(step.raw)[:, heads],
            torch.tensor(others.to_numpy("float32"), device=device()),
        )
        each = binary_cross_entropy_with_logits(logits, labels.nan_to_num(), labels.isfinite().float(), reduction="sum")
        return loss + each / len(rows)

    def _call(self, padded: Padded, listener: listening.Listener | None = None) -> Any:
        backbone = self._model.backbone
        with torch.autocast("cuda", torch.bfloat16) if has_fast_bfloat16() else nullcontext():
            batch = backbone.with_one_closing_token(padded)
            return convert_to_fp32(backbone.forward(self._network, batch, listener, output_hidden_states=True))

    def _forward(self, rows: pd.DataFrame) -> Step:
        model, texts = self._model, rows["text"].tolist()
        tokens = model.encode(texts)
        padded = model.pad(tokens)
        layers: list[torch.Tensor] = []
        output = self._call(padded, layers.append if self._reads_attention else None)
        return Step(
            self._seed,
            texts,
            tokens,
            padded,
            labels=torch.tensor(pd.Index(model.labels).get_indexer(rows["label"]), device=device()),
            groups=torch.tensor(self._groups.get_indexer(rows["group"]), device=device()),
            logits=model.head.logits(output.logits),
            raw=output.logits,
            pooled=model.backbone.pooled(output, padded),
            layers=layers,
            predict=lambda edited: model.head.logits(self._call(model.pad(model.encode(edited))).logits),
        )

    @device_turn()
    @torch.no_grad()
    def _keep_if_best(self) -> None:
        self._network.eval()
        rows = self._prepared(self._run.validation.head(_MOST_VALIDATION_ROWS))
        order = np.argsort(self._model.lengths(rows["text"].tolist()), kind="stable")
        total, shares = 0.0, np.empty((len(rows), len(self._model.labels)))
        for positions in np.array_split(order, math.ceil(len(order) / self._rows_at_once)):
            step = self._forward(rows.iloc[positions])
            added = sum(penalty.weight * penalty.on_validation(step) for penalty in self.penalties)
            total += float(self._loss(step, rows.iloc[positions]) + added) * len(positions) / len(rows)
            shares[positions] = step.logits.float().softmax(-1).cpu().numpy()
        if self._run.gap and self._run.target:
            target = replace(
                self._run.target, rows=rows[["label", "group"]], attributes=one_attribute(tuple(self._groups))
            )
            gap = np.nan_to_num(abs(GroupRates(target, target.decide(shares)).gap(self._run.gap).value))
            total += _GAP_WEIGHT * max(gap - max(penalty.gap_spared for penalty in self.penalties), 0)
        if total < self._best_loss:
            self.chosen_step, self._best_loss = self._done, total
            self._best = {name: weight.detach().clone() for name, weight in self._weights.items()}

    @device_turn()
    @torch.no_grad()
    def _load_weights(self, weights: tensors.Tensors) -> None:
        for name, values in weights.items():
            self._weights[name].copy_(values)

    @device_turn()
    def _save(self) -> None:
        if self._run.checkpoint and self._accelerator.is_main_process:
            state = tensors.sections(
                weights=self._weights,
                best=self._best,
                optimizer=tensors.optimizer_tensors(self._optimizer),
                **{penalty.name: penalty.state() for penalty in self.penalties},
            )
            position = torch.tensor([self._done, self.chosen_step, self._best_loss], dtype=torch.float64)
            write(self._run.checkpoint, state | {"position": position})

    @device_turn()
    def _resume(self) -> None:
        if self._run.checkpoint and (state := read(self._run.checkpoint)):
            done, chosen, self._best_loss = state["position"].tolist()
            self.chosen_step = int(chosen)
            while self._done < done:
                self._update()  # without gradients, only the learning rate moves
            self._load_weights(tensors.section(state, "weights"))
            self._best = tensors.section(state, "best")
            tensors.restore_optimizer(self._optimizer, tensors.section(state, "optimizer"))
            for penalty in self.penalties:
                penalty.restore(tensors.section(state, penalty.name))
