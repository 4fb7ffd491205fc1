"""One text as the helper and each model read it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fairexplain.audit.intervals import number_or_none
from fairexplain.audit.targets import Target, own_targets
from fairexplain.audit.titles import Titles
from fairexplain.cues.suite import Cue
from fairexplain.cues.terms import occurrences
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.labelling import negated
from fairexplain.data.languages.identifying import languages_of
from fairexplain.data.languages.language import Language
from fairexplain.data.words import Word
from fairexplain.errors import FairexplainError
from fairexplain.models import similarity
from fairexplain.models.explainers import default_explainer, read
from fairexplain.models.outputs import NOT_GIVEN, Outputs
from fairexplain.models.predictor import Predictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation, Reading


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
    titles: Titles = field(default_factory=Titles)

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


def explain_text(
    text: str,
    helper: Predictor | None,
    models: Sequence[Predictor],
    explainer: str | None = None,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    target: str | None = None,
) -> Explanation:
    readers = [helper, *models] if helper else models
    explainer = explainer or default_explainer(*readers)
    asked = [_own_target(model, text, target) if target and model is not helper else None for model in readers]
    found = answers(readers, text, explainer, aggregation, asked)
    identity = IdentityTerms(helper.labels if helper else (), Language(languages_of([text]))).terms
    return Explanation(found[0] if helper else None, found[bool(helper) :], explainer, identity)


def answers(
    models: Sequence[Predictor], text: str, explainer: str, aggregation: Aggregation, targets: Sequence[Target | None]
) -> list[Answer]:
    """Each model is asked about its own target. With two classes, the answer itself is what is explained."""

    def about(model: Predictor, target: Target | None) -> int | None:
        if not target or (len(model.labels) == 2 and not model.outputs.rules.independent):
            return None
        return model.outputs.position(target.name, target.label)

    asked = list(zip(models, targets, strict=True))
    if explainer == "attention" and (panel := models[0].panel_with(models[1:], text)):
        readings = read(panel, [text] * len(models), explainer, aggregation)
    else:
        readings = [read(model, [text], explainer, aggregation, about(model, target))[0] for model, target in asked]
    found = [
        Answer(model.name, model.outputs, own, target) for (model, target), own in zip(asked, readings, strict=True)
    ]
    if silent := [each.name for each in found if np.isnan(each.reading.probabilities).any()]:
        raise FairexplainError(f"{silent[0]} gave no answer for this text, so there is nothing to explain.")
    return found


def _own_target(model: Predictor, text: str, name: str) -> Target:
    model.probabilities([text])  # a function names its labels by answering
    return own_targets(model.name, model.outputs, name)[0]
