"""One text as the helper and each model read it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fairexplain.cues.suite import Cue
from fairexplain.cues.terms import occurrences
from fairexplain.data.labelling import negated
from fairexplain.data.words import Word
from fairexplain.metrics import similarity
from fairexplain.metrics.intervals import number_or_none
from fairexplain.metrics.outputs.outputs import NOT_GIVEN, Outputs
from fairexplain.metrics.readings import Reading
from fairexplain.metrics.targets import Target


@dataclass(frozen=True)
class Answer:
    name: str
    outputs: Outputs
    reading: Reading
    target: Target | None = None  # the question, if one was put

    @property
    def labels(self) -> tuple[str, ...]:
        return self.outputs.labels

    @property
    def prediction(self) -> str:
        target, at = self.target, self.reading.prediction
        at = self.outputs.position(target.name, target.label) if target else at
        if not target and self.outputs.rules.independent:
            return self.labels[at]
        chosen = int(self.outputs.decide(self.reading.probabilities, at, target.threshold if target else None))
        return negated(self.labels[at]) if chosen == NOT_GIVEN else self.labels[chosen]

    @property
    def explained(self) -> str:
        """The label that signed scores are about."""
        return self.labels[self.reading.prediction]

    @property
    def confidence(self) -> float:
        return self.probability(self.prediction)

    def probability(self, label: str) -> float:
        """Of one of its labels, or of a head's saying no."""
        shares = dict(zip(self.labels, self.reading.probabilities.tolist(), strict=True))
        return float(({negated(each): 1 - share for each, share in shares.items()} | shares)[label])

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "prediction": self.prediction,
            "probabilities": dict(zip(self.labels, self.reading.probabilities.tolist(), strict=True)),
            "scores": [number_or_none(score) for score in self.reading.scores],
        }


@dataclass(frozen=True)
class Explanation:
    helper: Answer | None
    models: list[Answer]
    explainer: str
    identity_terms: Collection[str] = ()
    cues: Mapping[str, Cue] = field(default_factory=dict)  # the study's
    # The models whose attention was trained, and so may hide what they use; each with its answer by occlusion.
    trained_attention: Mapping[str, Answer | None] = field(default_factory=dict)
    guessing: Collection[str] = ()  # the models that treat a text by a group that they infer

    @property
    def answers(self) -> list[Answer]:
        return [self.helper, *self.models] if self.helper else self.models

    @cached_property
    def cues_found(self) -> list[tuple[Cue, list[Word]]]:
        """Each cue that the text holds, and where."""
        return [(self.cues[term], spans) for term, spans in occurrences(self.text, self.cues).items()]

    @property
    def text(self) -> str:
        return self.answers[0].reading.text

    @property
    def words(self) -> list[Word]:
        return self.answers[0].reading.words

    @property
    def truncated(self) -> bool:
        return any(answer.reading.truncated for answer in self.answers)

    @property
    def has_curves(self) -> bool:
        return any(np.isfinite(self.ausc(model)) for model in self.models)

    def curve(self, model: Answer) -> np.ndarray:
        return np.asarray(similarity.curves(self._overlaps(model)[None])[0])

    def ausc(self, model: Answer) -> float:
        return float(similarity.ausc(self.curve(model)))

    def chance_curve(self, model: Answer) -> np.ndarray:
        return similarity.mean_chance_curve(self._overlaps(model)[-1:])

    def chance_ausc(self, model: Answer) -> float:
        return float(similarity.ausc(self.chance_curve(model)))

    def top(self, answer: Answer, percent: int, beside: Answer | None = None) -> list[int]:
        """Positions of an answer's top words, among those that it and `beside` both read."""
        ranked = similarity.ranked_positions(
            self.words, answer.reading.scores, (beside or self.helper or answer).reading.scores
        )
        count = similarity.top_count(percent, len(ranked))
        return list(similarity.strongest_first(answer.reading.strength, ranked)[:count].tolist())

    def shared(self, model: Answer, percent: int) -> list[int]:
        helpers = set(self.top(self.helper, percent, model) if self.helper else ())
        return [position for position in self.top(model, percent) if position in helpers]

    def to_dict(self) -> dict[str, Any]:
        return {
            "words": [word._asdict() for word in self.words],
            "truncated": self.truncated,
            "explainer": self.explainer,
            "helper": self.helper.to_dict() if self.helper else None,
            "cues": [
                {
                    "cue": cue.term,
                    "group": cue.group,
                    "kind": "direct" if cue.direct else "indirect",
                    "evidence": cue.evidence,
                }
                | {"spans": [[span.start, span.end] for span in spans]}
                for cue, spans in self.cues_found
            ],
            "models": [
                model.to_dict()
                | {"ausc": number_or_none(self.ausc(model)), "chance_ausc": number_or_none(self.chance_ausc(model))}
                | {"attention_trained": model.name in self.trained_attention}
                | ({"occlusion": each.to_dict()["scores"]} if (each := self.trained_attention.get(model.name)) else {})
                for model in self.models
            ],
        }

    def _overlaps(self, model: Answer) -> np.ndarray:
        return model.reading.overlaps(self.helper.reading) if self.helper else np.zeros(len(similarity.PERCENTS), int)
