"""The speed of running and training models, each beside the plain way to do it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from benchmarks.baselines import Plain
from benchmarks.timing import Line, faster, seconds, target
from fairexplain.audit.explanations import explain_text
from fairexplain.audit.scanning import Scanner
from fairexplain.fixes.training import Run, Trainer
from fairexplain.models.explainers import read
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.device import device
from fairexplain.workspace.networks import open_model, open_private
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.training import Fitter

_CHECKED_TEXTS = 100
_STEPS_TIMED = 20  # together, since ours vary with their texts' lengths


@dataclass
class ModelSpeed:
    study: StoredStudy
    rows: pd.DataFrame
    text: str

    def __post_init__(self) -> None:
        self.helper, self.model = self._open("helper"), self._open("vanilla")
        self.plain, self.texts = Plain(self.study, "vanilla"), self.rows["text"].tolist()

    def lines(self) -> Iterator[Line]:
        for part in (self._agreement, self._audit, self._one_text, self._training):
            yield from part()

    def _open(self, name: str) -> Classifier:
        return open_model(self.study, self.study.model(name))

    @cached_property
    def _scanner(self) -> Scanner:
        scanner = Scanner(self.helper, self.rows["text"])
        scanner.scan([self.model])  # the helper's share, which an audit pays once for all its models
        return scanner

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
        scanner = self._scanner
        ours, baseline = seconds(
            lambda: scanner.scan([self.model]),
            lambda: [self.plain.token_scores(text) for text in self.texts],
            repeats=3,
        )
        yield faster("An audit's scan, per text and model", ours / len(self.texts), baseline / len(self.texts), 3)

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
            lambda: read(self.model, [text], "occlusion"), lambda: self.plain.ablation(text), repeats=7
        )
        yield faster("Occlusion of one text", ours, baseline, 4)

    def _training(self) -> Iterator[Line]:
        settings, rows = self.study.manifest.recipe.settings, self.rows.assign(label=self.study.labelling.first_label)
        run = Run("ibm", settings, rows, rows, Fitter(self.study).guide, True)
        trainer = Trainer(open_private(self.study, self.study.model("vanilla")), run)
        plain_step = Plain(self.study, "vanilla").ibm_step(Plain(self.study, "helper"))
        ours, baseline = seconds(
            lambda: [trainer.advance() for _ in range(_STEPS_TIMED)],
            lambda: plain_step(self.texts[: settings.batch_size]),
            repeats=3,
        )
        yield faster(f"An IBM step of {settings.batch_size} texts", ours / _STEPS_TIMED, baseline, 6)
