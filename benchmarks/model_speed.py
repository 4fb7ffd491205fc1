"""The speed of running and training models, each beside the plain way to do it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from fairexplain.measuring.examiner import Examiner

from benchmarks.baselines import Plain
from benchmarks.timing import Line, faster, seconds, target
from fairexplain.explain.explaining import explain_text
from fairexplain.explain.registry import read
from fairexplain.models.classifier import Classifier
from fairexplain.models.device import device
from fairexplain.models.stored import open_model, open_private
from fairexplain.studies.study import Study
from fairexplain.training.loop import Run, Trainer
from fairexplain.training.step import Guide

_CHECKED_TEXTS = 100
_STEPS_TIMED = 20  # together, since ours vary with their texts' lengths
_PROFILED = {
    "the model's and the adapter's matrix multiplies": ("addmm", "mm"),
    "attention": ("bmm", "_softmax"),
    "GELU and layer norm": ("gelu", "native_layer_norm"),
    "copies, sums and scaling": ("copy_", "add", "mul", "sum"),
}


@dataclass
class ModelSpeed:
    study: Study
    rows: pd.DataFrame
    text: str

    def __post_init__(self) -> None:
        self.helper, self.model = self._open("helper"), self._open("vanilla")
        self.plain, self.texts = Plain(self.study, "vanilla"), self.rows["text"].tolist()

    def lines(self) -> Iterator[Line]:
        for part in (self._agreement, self._audit, self._one_text, self._training):
            yield from part()

    def profiles(self) -> Iterator[str]:
        """Where the time goes, by torch's profiler."""
        works = {
            "An audit's scan": lambda: self._examiner.scan([self.model]),
            "One heatmap": lambda: [read(self.model, [self.text]) for _ in range(50)],
        }
        for name, work in works.items():
            with torch.profiler.profile() as profile:
                (total,) = seconds(work, repeats=1)
            own = {each.key.removeprefix("aten::"): each.self_cpu_time_total / 1e6 for each in profile.key_averages()}
            shares = {part: sum(own.get(key, 0) for key in keys) / total for part, keys in _PROFILED.items()}
            shares["Python and the rest"] = 1 - sum(shares.values())
            yield f"{name}: {'; '.join(f'{share:.0%} {part}' for part, share in shares.items())}."

    def _open(self, name: str) -> Classifier:
        return open_model(self.study, self.study.model(name))

    @cached_property
    def _examiner(self) -> Examiner:
        examiner = Examiner(self.helper, self.rows)
        examiner.scan([self.model])  # the helper's share, which an audit pays once for all its models
        return examiner

    def _agreement(self) -> Iterator[Line]:
        texts = self.texts[:_CHECKED_TEXTS]
        readings = read(self.model, texts)
        error = max(np.abs(own.token_scores / self.plain.token_scores(own.text).numpy() - 1).max() for own in readings)
        yield Line("Largest relative error in a token's score", f"{error:.0e}", target=target("≤ 1e-4", error <= 1e-4))
        for precision in ("float16", "bfloat16"):
            with torch.autocast(device().type, getattr(torch, precision)):
                rounded = read(self.model, texts)
            changed = sum(a.ranked_words() != b.ranked_words() for a, b in zip(readings, rounded, strict=True))
            yield Line(f"Texts whose ranking of words {precision} would change", f"{changed} of {len(texts)}")

    def _audit(self) -> Iterator[Line]:
        examiner, products = self._examiner, 200
        left, right = torch.randn(1024, 384, device=device()), torch.randn(384, 1536, device=device())
        ours, baseline, multiply = seconds(
            lambda: examiner.scan([self.model]),
            lambda: [self.plain.token_scores(text) for text in self.texts],
            lambda: float(sum((left @ right)[0, 0].clone() for _ in range(products))),
            repeats=3,
        )
        yield faster("An audit's scan, per text and model", ours / len(self.texts), baseline / len(self.texts), 2)
        weights = sum(each.numel() for each in self.plain.network.base_model.encoder.parameters() if each.dim() == 2)
        rate = 2 * weights * self.model.lengths(self.texts).sum() / ours / 1e9
        most = 2 * products * len(left) * right.numel() / multiply / 1e9
        rates = f"{rate:.0f} GFLOP/s", f"{most:.0f} GFLOP/s", f"{rate / most:.0%}"
        yield Line("The same, against a bare matrix multiply", *rates, target("≥ 80%", rate >= 0.8 * most))

    def _one_text(self) -> Iterator[Line]:
        text, models = self.text, [self._open(name) for name in self.study.models]
        separate = [Plain(self.study, model.name) for model in (self.helper, *models)]
        ours, baseline = seconds(
            lambda: explain_text(text, self.helper, models),
            lambda: [each.token_scores(text) for each in separate],
            repeats=15,
        )
        yield faster(f"A 20-word text, {len(models)} models and the helper", ours, baseline, 1)
        ours, baseline = seconds(
            lambda: read(self.model, [text]), lambda: self.plain.integrated_gradients(text), repeats=21
        )
        yield faster("One heatmap", ours, baseline, 25)
        ours, baseline = seconds(
            lambda: read(self.model, [text], "occlusion"), lambda: self.plain.ablation(text), repeats=7
        )
        yield faster("Occlusion of one text", ours, baseline, 1.5)

    def _training(self) -> Iterator[Line]:
        settings, rows = self.study.manifest.recipe.settings, self.rows.assign(label=self.study.manifest.positive)
        run = Run("ibm", settings, rows, rows, Guide(lambda: self.helper), True)
        trainer = Trainer(open_private(self.study, self.study.model("vanilla")), run)
        plain_step = Plain(self.study, "vanilla").ibm_step(Plain(self.study, "helper"))
        ours, baseline = seconds(
            lambda: [trainer.advance() for _ in range(_STEPS_TIMED)],
            lambda: plain_step(self.texts[: settings.batch_size]),
            repeats=3,
        )
        yield faster(f"An IBM step of {settings.batch_size} texts", ours / _STEPS_TIMED, baseline, 6)
