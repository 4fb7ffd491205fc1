"""Proxy pairing: counterfactual logit pairing (Garg et al. 2019), with the helper in place of a word list."""

from dataclasses import dataclass

import torch

from fairexplain.data.edits import remove_words
from fairexplain.metrics.readings import as_far_as_read
from fairexplain.training.step import Guide, Penalty, Step


@dataclass
class Pairing(Penalty):
    """The absolute change in the logit margin when the helper's top content word is deleted."""

    weight: float
    guide: Guide
    exempt: frozenset[str]
    name = "pairing"

    def __call__(self, step: Step) -> torch.Tensor:
        edited = []
        for reading, tokens in zip(self.guide.readings(step.texts), step.tokens, strict=True):
            visible = as_far_as_read(reading.text, tokens.spans, tokens.truncated)
            top = [word for word in reading.ranked_content_words() if word.key not in self.exempt][:1]
            edited.append(remove_words(visible, [word for word in top if word.start < len(visible)]))
        change = step.logits - step.predict(edited)
        # With two labels this is the change in their margin; with more, in the margin that moved most.
        return (change.amax(-1) - change.amin(-1)).mean()
