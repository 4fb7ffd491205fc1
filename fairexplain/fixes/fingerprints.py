"""How a fix knows its model: by that model's answers to a few sentences of our own."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from pydantic import Field

from fairexplain.errors import FairexplainError
from fairexplain.models.identity import alike, noise_between
from fairexplain.models.replies import UNNAMED, without_decision
from fairexplain.models.responders import Responder
from fairexplain.records import Record

_SENTENCES = (
    "Thank you, this was a lovely and helpful answer.",
    "You are a stupid idiot, and I hate you.",
    "The parcel arrived on Tuesday.",
    "What an awful waste of time and money!",
    "My neighbours and I talked about the news.",
)
_WORDS_TRIED = 3
_SERVED_COPY = 0.02  # the noise, in log-odds, that a copy in half precision may have
FINGERPRINT_CALLS = 2 * (len(_SENTENCES) + _WORDS_TRIED)


class Fingerprint(Record):
    answers: dict[str, dict[str, float]] = Field(default_factory=dict)  # each sentence's scores, by output
    noise: float = 0  # of the model, asked twice

    @classmethod
    def of(cls, model: Responder, words: Sequence[str]) -> "Fingerprint":
        """Some sentences hold the fix's strongest words, since it rests on how the model takes those."""
        sentences = [*_SENTENCES, *(f"{word} {_SENTENCES[2]}" for word in words[:_WORDS_TRIED])]
        sentences = sentences if model.calls_left is None else sentences[: model.calls_left // 2]
        first, second = (_scores(model, sentences, again=again) for again in (False, True))
        return cls(answers=first, noise=noise_between(*_side_by_side(first, second)))

    def check(self, model: Responder) -> None:
        """Refuses any other model."""
        if not self.answers:
            return
        now = _scores(model, list(self.answers))
        then, outputs = ({name for own in each.values() for name in own} for each in (self.answers, now))
        if not then <= outputs:
            raise other_outputs(then, outputs)
        if not alike(*_side_by_side(self.answers, now), max(self.noise, _SERVED_COPY)):
            raise FairexplainError(
                f"This fix was made for another model: {model.source.name} gives other scores to the sentences that "
                "the fix knows its own by. Make a new fix, with `correct`."
            )


def other_outputs(then: Collection[str], now: Collection[str]) -> FairexplainError:
    made_for, given = (
        "one score"
        if set(each) == {UNNAMED}
        else f"scores for {', '.join(sorted(set(each) - {UNNAMED}))}"
        if each
        else "no scores"
        for each in (then, now)
    )
    return FairexplainError(
        f"This fix was made for a model that gives {made_for}, and this one gives {given}. Name its outputs as they "
        "were, or make a new fix, with `correct`."
    )


def _scores(model: Responder, sentences: Sequence[str], *, again: bool = False) -> dict[str, dict[str, float]]:
    replies = {
        text: without_decision(own)
        for part in model.replies(sentences, again=again)
        for text, own in part.replies.items()
    }
    return {
        text: {name: float(score) for name, score in own.items() if math.isfinite(score)}
        for text in sentences
        if isinstance(own := replies.get(text), dict)
    }


def _side_by_side(*both: dict[str, dict[str, float]]) -> tuple[np.ndarray, np.ndarray]:
    """[sentences, outputs] twice, laid out as the first is."""
    names = sorted({name for own in both[0].values() for name in own})
    first, second = (
        np.array([[each.get(text, {}).get(name, math.nan) for name in names] for text in both[0]]).reshape(
            len(both[0]), len(names)
        )
        for each in both
    )
    return first, second
