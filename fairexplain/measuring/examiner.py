"""Measuring models against a helper on a table, in pieces, so that memory stays flat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from fairexplain.data.identity import IdentityTerms
from fairexplain.data.splits import text_hash
from fairexplain.data.words import split_words
from fairexplain.explain.registry import EXPLAINERS, default_explainer, read
from fairexplain.measuring.probes import Probes, plan_probes
from fairexplain.metrics.measurements import SHORT_WORDS, Measurement, overlap_columns
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation, Reading
from fairexplain.models.classifier import Classifier
from fairexplain.models.device import device
from fairexplain.models.sharding import sharded
from fairexplain.progress import SILENT, Progress

PROBED_ROWS = 2000


@dataclass
class Examiner:
    """Holds the helper's side of the work, which is done once however many models are measured."""

    helper: Classifier
    rows: pd.DataFrame  # text and group, by row number
    aggregation: Aggregation = DEFAULT_AGGREGATION
    samples: Mapping[str, int] = field(default_factory=lambda: {n: e.sample for n, e in EXPLAINERS.items() if e.sample})
    earlier: Measurement | None = None  # of any model, on these rows and with this helper
    _kept: dict[tuple[str, str], Reading] = field(default_factory=dict)
    _planned: Probes | None = None

    def scan(self, models: Sequence[Classifier], progress: Progress = SILENT) -> list[Measurement]:
        """Each model's prediction and similarity curve, on every row."""
        return [Measurement(rows) for rows, _ in self._scan(models, progress)]

    def examine(
        self, models: Sequence[Classifier], progress: Progress = SILENT, scan_too: Sequence[Classifier] = ()
    ) -> list[Measurement]:
        """`scan`, the edits that test behaviour, and the slow explainers on a sample of short rows.

        The scans of `scan_too` follow the models' measurements.
        """
        probed_share = min(PROBED_ROWS / len(self.rows), 1)
        scanning = 1 / (1 + 4 * probed_share)
        measurements = []
        scans = self._scan([*models, *scan_too], progress.part(0, scanning))
        for index, (model, (rows, probabilities)) in enumerate(zip(models, scans, strict=False)):
            step = progress.part(scanning, 1).nth(index, len(models))
            probes = self._probes(step.part(0, 0.15))
            predict = partial(_predict, model, progress=step.part(0.15, 0.8))
            flips, removals = probes.outcomes(predict, self._on_originals(model, probabilities, probes), model.labels)
            samples = [
                self._sample(model, explainer, step.part(0.8, 1).nth(position, len(self.samples)))
                for position, explainer in enumerate(self.samples)
                if explainer != Measurement(rows).explainer
            ]
            measurements.append(Measurement(pd.concat([rows, flips.reindex(rows.index), *samples], axis=1), removals))
        return measurements + [Measurement(rows) for rows, _ in scans[len(models) :]]

    @cached_property
    def _by_hash(self) -> pd.Series:
        """Texts in an order that depends on nothing but the texts, to take samples from."""
        return self.rows["text"].sort_values(key=lambda texts: texts.map(text_hash), kind="stable")

    @cached_property
    def _probed_texts(self) -> frozenset[str]:
        return frozenset(self._by_hash.head(PROBED_ROWS))

    def _helper_readings(self, texts: list[str], explainer: str) -> list[Reading]:
        """Those of probed rows are kept; the rest would grow with the table."""
        new = [text for text in texts if (explainer, text) not in self._kept]
        made = dict(zip(new, read(self.helper, new, explainer, self.aggregation), strict=True))
        self._kept.update({(explainer, text): made[text] for text in made.keys() & self._probed_texts})
        return [made.get(text) or self._kept[explainer, text] for text in texts]

    def _scan(self, models: Sequence[Classifier], progress: Progress) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
        explainers = [default_explainer(model, self.helper) for model in models]

        def scan_piece(piece: pd.Series) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
            texts = piece.tolist()
            helper = {explainer: self._helper_readings(texts, explainer) for explainer in set(explainers)}
            results = []
            for model, explainer in zip(models, explainers, strict=True):
                readings = (
                    helper[explainer] if model is self.helper else read(model, texts, explainer, self.aggregation)
                )
                rows = _overlaps(readings, helper[explainer], piece.index, explainer)
                rows.insert(0, "prediction", np.array([each.prediction for each in readings], dtype="int16"))
                index = pd.MultiIndex.from_arrays([piece.index, [len(each.read_text) for each in readings]])
                results.append((rows, pd.DataFrame([each.probabilities for each in readings], index)))
            return results

        by_model = zip(*sharded(scan_piece, _pieces(self.rows["text"], self.helper), progress), strict=True)
        frames = [[pd.concat(part) for part in zip(*pieces, strict=True)] for pieces in by_model]
        return [(rows.loc[self.rows.index], probabilities) for rows, probabilities in frames]

    def _probes(self, progress: Progress) -> Probes:
        if not self._planned:
            texts = self._by_hash.head(PROBED_ROWS)
            readings = self._helper_readings(texts.tolist(), default_explainer(self.helper))
            predict = partial(_predict, self.helper, progress=progress)
            identity = IdentityTerms(self.rows["group"].unique())
            by_row = dict(zip(texts.index, readings, strict=True))
            measured = self.earlier.removals if self.earlier and len(self.earlier.removals) else None
            self._planned = plan_probes(by_row, predict, self.helper.labels, identity, measured)
        return self._planned

    def _on_originals(self, model: Classifier, scanned: pd.DataFrame, probes: Probes) -> pd.DataFrame:
        """The scan's probabilities, run again where the model read more or less of a text than the helper."""
        index = pd.MultiIndex.from_arrays([probes.originals.index, probes.originals.map(len)])
        known = scanned.reindex(index).droplevel(1)
        missing = known.isna().any(axis=1)
        known.loc[missing] = _predict(model, probes.originals[missing].tolist())
        return known

    def _sample(self, model: Classifier, explainer: str, progress: Progress) -> pd.DataFrame:
        probed = self._by_hash.head(PROBED_ROWS)
        lengths = probed.map(lambda text: len(split_words(text)))
        sample = probed[lengths.between(*SHORT_WORDS)].head(self.samples[explainer])

        def compare(text: str) -> np.ndarray:
            return read(model, [text], explainer)[0].overlaps(self._helper_readings([text], explainer)[0])

        shared = pd.DataFrame(sharded(compare, sample.tolist(), progress), sample.index, overlap_columns(explainer))
        return shared.reindex(self.rows.index, fill_value=0).astype("int16")


def _overlaps(own: list[Reading], helper: list[Reading], index: pd.Index, explainer: str) -> pd.DataFrame:
    shared = np.array([mine.overlaps(theirs) for mine, theirs in zip(own, helper, strict=True)], dtype="int16")
    return pd.DataFrame(shared, index, overlap_columns(explainer))


def _pieces(texts: pd.Series, model: Classifier) -> list[pd.Series]:
    """Of like length, so that little is padding, and shuffled, so that progress is even."""
    ordered = texts.iloc[np.argsort(model.lengths(texts.tolist()), kind="stable")]
    size = 2048 if device().type == "cuda" else 128  # enough to fill the device's batches
    starts = np.random.default_rng(0).permutation(np.arange(0, len(ordered), size))
    return [ordered.iloc[start : start + size] for start in starts]


def _predict(model: Classifier, texts: list[str], progress: Progress = SILENT) -> np.ndarray:
    probabilities = np.empty((len(texts), len(model.labels)), dtype="float32")
    pieces = _pieces(pd.Series(texts, dtype=str), model)
    for piece, part in zip(
        pieces, sharded(lambda each: model.probabilities(each.tolist()), pieces, progress), strict=True
    ):
        probabilities[piece.index] = part
    return probabilities
