"""Everything that is measured of some models on one set of rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from fairexplain.cues.edits import deletion
from fairexplain.cues.edits.edit import Edit, Material
from fairexplain.cues.edits.registry import Key, keyed, plan_edits
from fairexplain.cues.suite import Suite
from fairexplain.data.groups import Attributes, every_group
from fairexplain.explain.occlusion import occluded
from fairexplain.measuring.effort import FOR_A_STUDY, Effort
from fairexplain.measuring.responding import respond
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.metrics.responses import Responses
from fairexplain.metrics.scorecards import Measured
from fairexplain.predictors.predictor import Predictor
from fairexplain.progress import SILENT, Progress

if TYPE_CHECKING:
    from fairexplain.measuring.scanning import Scan, Scanner
    from fairexplain.models.classifier import Classifier


@dataclass
class Examiner:
    rows: pd.DataFrame  # text, label and group, by row number
    attributes: Attributes
    helper: "Classifier | None" = None
    aggregation: Aggregation = DEFAULT_AGGREGATION
    effort: Effort = FOR_A_STUDY
    _planned: dict[bool, tuple[Suite, dict[Key, Edit]]] = field(default_factory=dict, init=False)

    @cached_property
    def scanner(self) -> "Scanner | None":
        if not self.helper:
            return None
        from fairexplain.measuring.scanning import Scanner

        return Scanner(self.helper, self.rows["text"], self.aggregation, self.effort)

    def helpers_words(self) -> Collection[str]:
        return self.scanner.top_words() if self.scanner else ()

    def scan(self, models: Sequence[Predictor], progress: Progress = SILENT) -> "dict[Predictor, Scan]":
        """A function is not scanned: occlusion of every row would send it many times as many texts."""
        networks = [model for model in models if model.is_network]
        return dict(zip(networks, self.scanner.scan(networks, progress), strict=True)) if self.scanner else {}

    def examine(self, model: Predictor, suite: Suite, scan: "Scan | None", progress: Progress = SILENT) -> Measured:
        known, overlaps = scan or (None, None)
        sample = self.scanner.sample("occlusion", model) if self.scanner and not scan else ()
        later = [each for text in sample for each in occluded(model, text)]
        responding = progress.part(0, 0.8 if self.scanner else 1)
        # A function is told beforehand how many texts it will get, so it gets every deletion at once.
        edits = self.edits(suite, sparing=self.effort.sparing and model.is_network)
        responses = respond(model, self.rows["text"], edits, responding, known=known, later=later)
        if self.scanner:
            overlaps = self.scanner.with_samples(model, overlaps, progress.part(0.8, 1))
        return Measured(model.name, responses, overlaps)

    def lacking(self, earlier: Responses, edits: Mapping[Key, Edit]) -> dict[Key, Edit]:
        met = set(earlier.edits.index)
        return {key: edit for key, edit in edits.items() if key not in met and edit.row in earlier.rows.index}

    def catch_up(
        self, model: Predictor, earlier: Responses, lacking: Mapping[Key, Edit], progress: Progress = SILENT
    ) -> pd.DataFrame:
        """The model's answers to edits that it has not met, such as those of a cue added since."""
        rows = earlier.rows.index.intersection(self.rows.index)
        return respond(model, self.rows["text"][rows], lacking, progress, known=earlier.rows.loc[rows]).edits

    def deletions(self, suite: Suite, terms: Collection[str]) -> dict[Key, Edit]:
        """Of these cues alone, and so from more of their texts."""
        return keyed(
            deletion.KIND.name, deletion.of_cues(Material(suite, self.rows["text"], ()), terms) if terms else ()
        )

    def edits(self, suite: Suite, *, sparing: bool = False) -> dict[Key, Edit]:
        if sparing not in self._planned or self._planned[sparing][0] is not suite:
            ranked = self.scanner.ranked if self.scanner else None
            material = Material(suite, self.rows["text"], every_group(self.attributes), ranked, sparing)
            self._planned[sparing] = suite, plan_edits(material, self.effort.skipped_edits)
        return self._planned[sparing][1]
