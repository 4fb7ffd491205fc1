"""Proxy pairing: counterfactual logit pairing (Garg et al. 2019), with the helper in place of a word list."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import Field

from fairexplain.data.edits import remove_words
from fairexplain.mitigations.mitigation import Mitigation, Penalty, Setup, Weight
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.mitigations.settings import Settings
    from fairexplain.training.step import Guide, Step


class Options(Record):
    pairing_weight: Weight = Field(default=1, title="Pairing's weight")


class CuePairing(Mitigation):
    name = "pairing"
    description = "Proxy pairing: penalises any change in the answer when the helper's top word is removed."
    options = Options
    needs = ("helper",)

    def penalty(self, setup: Setup) -> Penalty:
        return Pairing(setup.settings.pairing_weight, setup.guide, frozenset(setup.settings.exempt_words))

    def summary(self, settings: Settings) -> str:
        return f"pairing weight {settings.pairing_weight:g}"


@dataclass
class Pairing(Penalty):
    """The absolute change in the logit margin when the helper's top content word is deleted."""

    weight: float
    guide: Guide
    exempt: frozenset[str]
    name = "pairing"

    def __call__(self, step: Step) -> Tensor:
        edited = []
        for reading, tokens in zip(self.guide.readings(step.texts), step.tokens, strict=True):
            visible = tokens.visible(reading.text)
            top = [word for word in reading.ranked_content_words() if word.key not in self.exempt][:1]
            edited.append(remove_words(visible, [word for word in top if word.start < len(visible)]))
        change = step.logits - step.predict(edited)
        # With two labels this is the change in their margin; with more, in the margin that moved most.
        return (change.amax(-1) - change.amin(-1)).mean()
