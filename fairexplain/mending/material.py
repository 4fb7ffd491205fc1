"""What one pass of a model gives a refit: its features for the rows, and for cues put into carriers."""

import random
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairexplain.cues.edits.insertion import choose_carriers, with_term
from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import size_of, words_of
from fairexplain.models.classifier import Classifier
from fairexplain.models.features import Features, read_features
from fairexplain.progress import SILENT, Progress

_CARRIERS = 10
_PLACEBOS = 16
_HELD_OUT = 1 / 3


@dataclass(frozen=True)
class CueFeatures:
    terms: list[str]
    is_evidence: np.ndarray
    features: Features  # [carriers, terms and then one mean of the placebos]

    def held_out(self, seed: int) -> np.ndarray:
        """Which cues the fit may not see. It sees no phrase that shares a word with one, either."""
        fair_game = [term for term, evidence in zip(self.terms, self.is_evidence, strict=True) if not evidence]
        singles = [term for term in fair_game if size_of(term) == 1]
        words = set(random.Random(seed).sample(singles, int(_HELD_OUT * len(singles))))
        return np.array([not words.isdisjoint(words_of(term)) for term in self.terms], dtype=bool) & ~self.is_evidence


def cue_features(
    model: Classifier, suite: Suite, rows: pd.DataFrame, progress: Progress = SILENT
) -> CueFeatures | None:
    """The carriers come from `rows`, and so are not those that the result is tested with."""
    if all(cue.evidence for cue in suite.tested):
        return None
    terms, carriers = [cue.term for cue in suite.tested], rows["text"][list(choose_carriers(rows, suite)[:_CARRIERS])]
    words = [term for term in suite.placebos if suite.size_of(term) == 1]
    inserted = [*terms, *words[:: max(len(words) // _PLACEBOS, 1)]]
    found = read_features(
        model, [with_term(text, suite.spelled(term)) for text in carriers for term in inserted], progress
    )
    grids = [each.reshape(len(carriers), len(inserted), -1) for each in (found.read, found.raw)]
    for grid in grids:
        grid[:, len(terms)] = grid[:, len(terms) :].mean(1)
    read, raw = (grid[:, : len(terms) + 1] for grid in grids)
    return CueFeatures(terms, np.array([cue.evidence for cue in suite.tested]), Features(read, raw))
