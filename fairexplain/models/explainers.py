"""Every explainer, and one way to call them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fairexplain.data.words import remove_words, split_words
from fairexplain.errors import FairexplainError
from fairexplain.models.attention import read_attention
from fairexplain.models.gradients import read_gradients
from fairexplain.models.predictor import Ability, Predictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation, Reading

_TEXTS_AT_ONCE = 8  # each makes a text for every word


@dataclass(frozen=True, kw_only=True)
class Explainer:
    name: str
    description: str
    read: Callable[..., list[Reading]]  # takes a model, texts, an aggregation and, if `signed`, a label's position
    signed: bool = False  # whether its scores are toward a label
    needs: Ability | None = None
    sample: int = 0  # where it is not a model's default, an audit tries it on this many short texts

    def suits(self, model: Predictor) -> bool:
        return self.needs is None or model.can(self.needs)


def occluded(model: Predictor, text: str) -> list[str]:
    """The text without each of the words that the model reads."""
    (tokens,) = model.encode([text])
    words = split_words(text)
    return [
        remove_words(tokens.visible(text), [words[i]]) for i in np.flatnonzero(tokens.membership(words).any(axis=1))
    ]


def read_occlusion(model: Predictor, texts: Sequence[str], about: int | None = None) -> Iterator[Reading]:
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        versions = [[text, *occluded(model, text)] for text in texts[start : start + _TEXTS_AT_ONCE]]
        answers = np.split(
            model.probabilities(list(chain(*versions))), np.cumsum(list(map(len, versions[:-1])), dtype=int)
        )
        yield from (_reading(model, own[0], shares, about) for own, shares in zip(versions, answers, strict=True))


def _reading(model: Predictor, text: str, probabilities: np.ndarray, about: int | None) -> Reading:
    """`probabilities` are those of the text, and then of each of `occluded`."""
    (tokens,) = model.encode([text])
    words = split_words(text)
    explained = probabilities[:, probabilities[0].argmax() if about is None else about]
    scores = np.full(len(words), np.nan)
    scores[tokens.membership(words).any(axis=1)] = explained[0] - explained[1:]
    return Reading(text, words, scores, probabilities[0].copy(), tokens.spans, None, tokens.truncated, True, about)


OCCLUSION = Explainer(
    name="occlusion",
    description="Occlusion removes each word to see what moves the answer, and works for any model.",
    read=lambda model, texts, _, about: list(read_occlusion(model, texts, about)),
    signed=True,
    sample=40,
)

ATTENTION = Explainer(
    name="attention",
    description="Attention shows where a model looks.",
    read=lambda model, texts, aggregation: [each[0] for each in read_attention(model, texts, [aggregation])],
    needs="attention",
)
GRADIENTS = Explainer(
    name="gradients",
    description="Gradients fade each word in to see what moves the answer, which is slowest.",
    read=lambda model, texts, _, about: read_gradients(model, texts, about=about),
    signed=True,
    needs="gradients",
    sample=15,
)

EXPLAINERS = {each.name: each for each in (ATTENTION, OCCLUSION, GRADIENTS)}


def explainer_named(name: str) -> Explainer:
    if name.strip().lower() not in EXPLAINERS:
        raise FairexplainError(f"{name!r} is not an explainer. Use {', '.join(EXPLAINERS)}.")
    return EXPLAINERS[name.strip().lower()]


def read(
    model: Predictor,
    texts: Sequence[str],
    explainer: str = "attention",
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    about: int | None = None,
) -> list[Reading]:
    """Signed scores are `about` one of the model's labels, or else about its likeliest."""
    chosen = explainer_named(explainer)
    if not chosen.suits(model):
        raise FairexplainError(f"{model.name} has no {chosen.needs} to read. Use the occlusion explainer.")
    return chosen.read(model, texts, aggregation, *([about] if chosen.signed else []))


def default_explainer(*models: Predictor) -> str:
    """In a causal model early words collect attention by position alone."""
    return "attention" if all(model.can("attention") and not model.causal for model in models) else "occlusion"


def explainer_help() -> str:
    return " ".join(each.description for each in EXPLAINERS.values())
