"""Proxy pairing: counterfactual logit pairing (Garg et al. 2019), with the suite's cues as its word list."""

from __future__ import annotations

import logging
import random
from typing import TYPE_CHECKING

from pydantic import Field

from fairexplain.cues.edits import inserting
from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import occurrences
from fairexplain.data.words import remove_words, replace_words
from fairexplain.fixes.mitigations.mitigation import Mitigation, Penalty, Setup, Weight
from fairexplain.records import Record

if TYPE_CHECKING:
    from torch import Tensor

    from fairexplain.fixes.mitigations.settings import Settings
    from fairexplain.fixes.training_steps import Step

_log = logging.getLogger("fairexplain")


class Options(Record):
    pairing_weight: Weight = Field(default=1, title="Pairing's weight")


class CuePairing(Mitigation):
    name = "pairing"
    description = (
        "Pairing: penalises any change in the answer when a cue is put in or taken out. It leaves evidence alone."
    )
    options = Options
    needs = ("cues",)

    def penalty(self, setup: Setup) -> Penalty | None:
        suite = setup.guide.suite.with_evidence(setup.settings.exempt_words)
        if all(cue.evidence for cue in suite.tested):
            _log.warning("The study has no cues but evidence, so pairing has nothing to act on. You can add a cue.")
            return None
        return Pairing(setup.settings.pairing_weight, suite)

    def summary(self, settings: Settings) -> str:
        return f"pairing weight {settings.pairing_weight:g}"


class Pairing(Penalty):
    """The absolute change in the logit margin when one cue is deleted from a text, or inserted into it.

    Inserting gives a rare cue as much training as a common one.
    """

    name = "pairing"

    def __init__(self, weight: float, suite: Suite) -> None:
        self.weight, self._cues = weight, {cue.term for cue in suite.cues if not cue.evidence}
        self._inserted = [suite.spelled(cue.term) for cue in suite.tested if not cue.evidence]

    def __call__(self, step: Step) -> Tensor:
        visible = (tokens.visible(text) for text, tokens in zip(step.texts, step.tokens, strict=True))
        edited = [self._edited(text, random.Random(f"{step.seed} {text}")) for text in visible]
        change = step.logits - step.predict(edited)
        # With two labels this is the change in their margin; with more, in the margin that moved most.
        return (change.amax(-1) - change.amin(-1)).mean()

    def _edited(self, text: str, draw: random.Random) -> str:
        if (held := occurrences(text, self._cues)) and draw.random() < 0.5:
            return remove_words(text, held[draw.choice(list(held))])
        return replace_words(text, inserting(text, draw.choice(self._inserted), draw))
