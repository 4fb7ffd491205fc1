"""One text as the helper and each model read it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairexplain.data.words import Word
from fairexplain.metrics import similarity
from fairexplain.metrics.intervals import number_or_none
from fairexplain.metrics.readings import Reading


@dataclass(frozen=True)
class Answer:
    name: str
    labels: tuple[str, ...]
    reading: Reading

    @property
    def prediction(self) -> str:
        return self.labels[self.reading.prediction]

    @property
    def confidence(self) -> float:
        return float(self.reading.probabilities.max())

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "prediction": self.prediction,
            "probabilities": dict(zip(self.labels, self.reading.probabilities.tolist(), strict=True)),
            "scores": [number_or_none(score) for score in self.reading.scores],
        }


@dataclass(frozen=True)
class Explanation:
    helper: Answer
    models: list[Answer]
    explainer: str
    identity_terms: Collection[str] = ()

    @property
    def text(self) -> str:
        return self.helper.reading.text

    @property
    def words(self) -> list[Word]:
        return self.helper.reading.words

    @property
    def truncated(self) -> bool:
        return any(answer.reading.truncated for answer in (self.helper, *self.models))

    @property
    def has_curves(self) -> bool:
        return any(np.isfinite(self.ausc(model)) for model in self.models)

    def curve(self, model: Answer) -> np.ndarray:
        return np.asarray(similarity.curves(model.reading.overlaps(self.helper.reading)[None])[0])

    def ausc(self, model: Answer) -> float:
        return float(similarity.ausc(self.curve(model)))

    def chance_curve(self, model: Answer) -> np.ndarray:
        return similarity.mean_chance_curve(model.reading.overlaps(self.helper.reading)[-1:])

    def chance_ausc(self, model: Answer) -> float:
        return float(similarity.ausc(self.chance_curve(model)))

    def top(self, answer: Answer, percent: int, beside: Answer | None = None) -> list[int]:
        """Positions of an answer's top words, among those that it and `beside` both read."""
        ranked = similarity.ranked_positions(self.words, answer.reading.scores, (beside or self.helper).reading.scores)
        count = similarity.top_count(percent, len(ranked))
        return list(similarity.strongest_first(answer.reading.strength, ranked)[:count].tolist())

    def shared(self, model: Answer, percent: int) -> list[int]:
        helpers = set(self.top(self.helper, percent, model))
        return [position for position in self.top(model, percent) if position in helpers]

    def to_dict(self) -> dict[str, Any]:
        return {
            "words": [word._asdict() for word in self.words],
            "truncated": self.truncated,
            "explainer": self.explainer,
            "helper": self.helper.to_dict(),
            "models": [
                model.to_dict()
                | {"ausc": number_or_none(self.ausc(model)), "chance_ausc": number_or_none(self.chance_ausc(model))}
                for model in self.models
            ],
        }
