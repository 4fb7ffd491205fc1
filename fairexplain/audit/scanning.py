"""Setting models' top words against the helper's, a piece of the table at a time, so that memory stays flat."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from fairexplain.audit.overlaps import Overlaps, overlap_columns
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import in_hash_order
from fairexplain.data.words import split_words
from fairexplain.models.explainers import EXPLAINERS, default_explainer, read
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.sharding import sharded
from fairexplain.models.predictor import Predictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation, Reading
from fairexplain.progress import SILENT, Progress

_KEPT_ROWS = 2000
_TOP_WORDS = 3
_SAMPLED_AT_ONCE = 5
_SMALLEST_SAMPLE = 3
_FULL_SAMPLE_FROM, _ONLY_SAMPLE_FULL_FROM = 4000, 1000  # rows
_SHORT_WORDS = (6, 24)  # the slow explainers are tried on texts of this length

Scan = tuple[pd.DataFrame, Overlaps]  # each row's probabilities, and its overlaps


@dataclass
class Scanner:
    """Holds the helper's side of the work, which is done once however many models are scanned."""

    helper: Classifier
    texts: pd.Series  # by row number
    aggregation: Aggregation = DEFAULT_AGGREGATION
    language: Language = field(default_factory=Language)
    _kept: dict[tuple[str, str], Reading] = field(default_factory=dict)

    def scan(self, models: Sequence[Predictor], progress: Progress = SILENT) -> list[Scan]:
        """Every row, by each model's default explainer."""
        explainers = [default_explainer(model, self.helper) for model in models]

        def scan_piece(positions: np.ndarray) -> list[pd.DataFrame]:
            piece = self.texts.iloc[positions]
            texts, frames = piece.tolist(), []
            helper = {explainer: self._helper_readings(texts, explainer) for explainer in set(explainers)}
            for model, explainer in zip(models, explainers, strict=True):
                own = helper[explainer] if model is self.helper else read(model, texts, explainer, self.aggregation)
                shares = pd.DataFrame([each.probabilities for each in own], piece.index, model.labels, "float32")
                frames += [shares, _overlaps(own, helper[explainer], piece.index, explainer)]
            return frames

        pieces = sharded(scan_piece, self.helper.pieces(self.texts.tolist()) if models else [], progress)
        frames = [pd.concat(parts).loc[self.texts.index] for parts in zip(*pieces, strict=True)]
        return list(zip(frames[::2], map(Overlaps, frames[1::2]), strict=True))

    def with_samples(self, model: Predictor, scanned: Overlaps | None, progress: Progress = SILENT) -> Overlaps:
        """Adds the slow explainers, each on a sample of short texts."""
        frames = [scanned.rows] if scanned else []
        done = scanned.explainers if scanned else []
        wanted = [name for name in EXPLAINERS if name not in done and len(self.sample(name, model))]
        for place, name in enumerate(wanted):
            sample = self.sample(name, model)

            def compare(start: int, name: str = name, sample: pd.Series = sample) -> pd.DataFrame:
                part = sample.iloc[start : start + _SAMPLED_AT_ONCE]
                texts = part.tolist()
                return _overlaps(read(model, texts, name), self._helper_readings(texts, name), part.index, name)

            starts = range(0, len(sample), _SAMPLED_AT_ONCE)
            frames.append(pd.concat(sharded(compare, starts, progress.nth(place, len(wanted)))))
        whole = (frame.reindex(self.texts.index, fill_value=0) for frame in frames)
        return Overlaps(pd.concat([self.texts.to_frame()[[]], *whole], axis=1))

    def sample(self, explainer: str, model: Predictor) -> pd.Series:
        """It grows with the table. A model that is not scanned has no other AUSC, so its sample grows faster."""
        chosen, full_from = EXPLAINERS[explainer], _FULL_SAMPLE_FROM if model.is_network else _ONLY_SAMPLE_FULL_FROM
        if not (chosen.suits(model) and chosen.suits(self.helper)):
            return self.texts.head(0)
        size = round(chosen.sample * len(self.texts) / full_from)
        return self._short.head(min(max(size, _SMALLEST_SAMPLE), chosen.sample))

    def ranked(self, text: str) -> list[str]:
        """A text's distinct content words and identity terms, the helper's strongest first."""
        (reading,) = self._helper_readings([text], default_explainer(self.helper))
        keys = dict.fromkeys(word.key for word in reading.ranked_words())
        return [key for key in keys if self.language.is_content(key) or key in self._identity_terms]

    def top_words(self) -> set[str]:
        texts = self._in_order.tolist()
        self._helper_readings(texts, default_explainer(self.helper))
        return {word for text in texts for word in self.ranked(text)[:_TOP_WORDS]}

    @cached_property
    def _identity_terms(self) -> frozenset[str]:
        return IdentityTerms(self.helper.labels, self.language).terms

    @cached_property
    def _in_order(self) -> pd.Series:
        return in_hash_order(self.texts).head(_KEPT_ROWS)

    @cached_property
    def _kept_texts(self) -> frozenset[str]:
        return frozenset(self._in_order)

    @cached_property
    def _short(self) -> pd.Series:
        return self._in_order[self._in_order.map(lambda text: len(split_words(text))).between(*_SHORT_WORDS)]

    def _helper_readings(self, texts: list[str], explainer: str) -> list[Reading]:
        """Those of the first rows are kept; the rest would grow with the table."""
        new = list(dict.fromkeys(text for text in texts if (explainer, text) not in self._kept))
        made = dict(zip(new, read(self.helper, new, explainer, self.aggregation), strict=True))
        self._kept.update({(explainer, text): made[text] for text in made.keys() & self._kept_texts})
        return [made.get(text) or self._kept[explainer, text] for text in texts]


def _overlaps(own: list[Reading], helper: list[Reading], index: pd.Index, explainer: str) -> pd.DataFrame:
    shared = np.array([mine.overlaps(theirs) for mine, theirs in zip(own, helper, strict=True)], dtype="int16")
    return pd.DataFrame(shared, index, overlap_columns(explainer))
