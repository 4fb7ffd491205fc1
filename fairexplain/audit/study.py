"""Measuring a model: the one way, for an audit, a study and a probe. They differ only in the store."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import pandas as pd

from fairexplain.audit.audits import assemble
from fairexplain.audit.blaming import Blamer, most_calls
from fairexplain.audit.calls import Forecast, affordable_edits, affordable_repeats
from fairexplain.audit.effort import FOR_A_FUNCTION, FOR_A_STUDY, FOR_ONE_GAP, Effort
from fairexplain.audit.inquiries import Asked, clear_harms
from fairexplain.audit.reliance import unmeasured
from fairexplain.audit.responding import planned, respond
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured, Scorecard
from fairexplain.audit.targets import DEFAULT_GAP, GapKind, Target, Thresholds, targets_of
from fairexplain.cues.edits import DELETE, Edit, Key, Material, deletions_of, keyed, plan_edits
from fairexplain.cues.suite import Suite
from fairexplain.data.groups import Attributes, every_group
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import in_hash_order
from fairexplain.errors import FairexplainError
from fairexplain.models.explainers import occluded
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.outputs import Outputs
from fairexplain.models.predictor import Predictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.results import Store

if TYPE_CHECKING:
    from fairexplain.audit.scanning import Scan, Scanner
    from fairexplain.models.networks.classifier import Classifier


@dataclass
class Bench:
    """The rows that models are measured on, and whatever of the work they share."""

    rows: pd.DataFrame  # text, label and group, by row number
    attributes: Attributes = ()
    labelling: Labelling | None = None  # a probe has none
    thresholds: Thresholds = None
    helper: "Classifier | None" = None
    aggregation: Aggregation = DEFAULT_AGGREGATION
    effort: Effort = FOR_A_STUDY
    gap: GapKind = DEFAULT_GAP
    asks: Callable[[Sequence[Scorecard]], Sequence[Asked]] = clear_harms  # which of a model's gaps get an account
    language: Language = field(default_factory=Language)
    _planned: dict[bool, tuple[Suite, dict[Key, Edit]]] = field(default_factory=dict, init=False)
    _scans: "WeakKeyDictionary[Predictor, Scan]" = field(default_factory=WeakKeyDictionary, init=False)

    @cached_property
    def scanner(self) -> "Scanner | None":
        if not self.helper:
            return None
        from fairexplain.audit.scanning import Scanner

        return Scanner(self.helper, self.rows["text"], self.aggregation, self.effort, self.language)

    def targets(self, outputs: Sequence[Outputs]) -> list[Target]:
        """Those that models with these outputs are asked about."""
        if not self.labelling:
            return []
        return targets_of(self.rows, asked_of(self.labelling, outputs), self.attributes, self.thresholds)

    def helpers_words(self) -> Collection[str]:
        return self.scanner.top_words() if self.scanner else ()

    def scan(self, models: Sequence[Predictor], progress: Progress = SILENT) -> "dict[Predictor, Scan]":
        """A function is not scanned: occlusion of every row would send it many times as many texts."""
        if self.scanner and (new := [model for model in models if model.is_network and model not in self._scans]):
            self._scans.update(zip(new, self.scanner.scan(new, progress), strict=True))
        return {model: self._scans[model] for model in models if self.scanner and model.is_network}

    def edits(self, suite: Suite, *, sparing: bool = False) -> dict[Key, Edit]:
        if not self.effort.tests_cues:
            return {}
        if sparing not in self._planned or self._planned[sparing][0] is not suite:
            ranked = self.scanner.ranked if self.scanner else None
            material = Material(suite, self.rows["text"], every_group(self.attributes), ranked, sparing)
            self._planned[sparing] = suite, plan_edits(material, self.effort.skipped_edits)
        return self._planned[sparing][1]


def asked_of(labelling: Labelling, outputs: Sequence[Outputs]) -> Labelling:
    heads = [each.labels for each in outputs if each.rules.independent]
    if labelling.is_binary and len(set(map(frozenset, heads))) > 1:
        raise FairexplainError("These models have different heads. Map one of each to the table's label, with --map.")
    return labelling.for_heads(heads[0]) if heads else labelling


def measure(
    bench: Bench, given: Predictor | Callable[[], Predictor], suite: Suite, store: Store, progress: Progress = SILENT
) -> Measured:
    """Whatever the store has already is not asked again. If that is everything, a model still to be opened never is."""
    model = (lambda: given) if isinstance(given, Predictor) else cache(given)

    def catch_up(earlier: Responses, edits: Mapping[Key, Edit], step: Progress) -> Responses:
        met, rows = set(earlier.edits.index), earlier.rows.index.intersection(bench.rows.index)
        if not (lacking := {key: edit for key, edit in edits.items() if key not in met and edit.row in rows}):
            return earlier
        more = respond(model(), bench.rows["text"][rows], lacking, step, known=earlier.rows.loc[rows]).edits
        store.add_edits(more)
        return earlier.with_edits(more)

    if not (measured := store.load()):
        measured = _first_pass(bench, model(), suite, store.insertions, progress.part(0, 0.7))
        store.save(measured)
    responses = measured.responses
    if store.insertions is None and unmeasured(suite, responses.edits):
        responses = catch_up(responses, bench.edits(suite), progress.part(0.2, 0.7))
    if not bench.labelling:
        return measured
    cards = assemble(
        bench.targets([responses.outputs]), suite, [replace(measured, responses=responses)], bench.gap
    ).scorecards
    if store.is_network and (leaned_on := {term for card in cards for term in card.reliance.leaned_on}):
        closer = deletions_of(Material(suite, bench.rows["text"], ()), leaned_on)  # a closer count of their cost
        responses = catch_up(responses, keyed(DELETE.name, closer), progress.part(0.7, 0.75))
    in_all = max(bench.effort.errors_examined, FOR_A_FUNCTION * (not store.is_network))
    asked = sorted(bench.asks(cards), key=lambda each: each[1].rank)[: max(in_all // FOR_ONE_GAP, 1)]
    found, accounting = list(measured.blames), progress.part(0.75, 1, "Finding the words behind the gap")
    for place, (card, harm) in enumerate(asked):
        if not card.account(harm) and model().calls_left != 0:
            blamer = Blamer(model(), bench.rows["text"], card, harm)
            found.append(blamer.blames(in_all // len(asked), accounting.nth(place, len(asked))))
            store.add_blames(found[-1])
    progress(1)
    return replace(measured, responses=responses, blames=tuple(found))


def forecast(bench: Bench, model: FunctionPredictor, suite: Suite, store: Store) -> Forecast:
    """The calls that `measure` would make, and under a cap the most that it could. None is made."""
    texts = bench.rows["text"]
    edits, later, repeated = _plan(bench, model, suite, store.insertions, spent=texts.nunique())
    calls = len(model.unasked([*texts, *planned(model, texts, edits)[1], *later])) + len(
        model.unasked(list(repeated), again=True)
    )
    accounts = most_calls(texts, max(bench.effort.errors_examined, FOR_A_FUNCTION))
    cached = texts.nunique() - len(model.unasked(list(texts)))  # these count toward the cap, and cost nothing
    most = calls + accounts if model.max_calls is None else min(calls + accounts, model.max_calls - cached)
    return Forecast(min(calls, most), most)


def _plan(
    bench: Bench, model: Predictor, suite: Suite, insertions: pd.DataFrame | None, spent: int = 0
) -> tuple[dict[Key, Edit], list[str], pd.Series]:
    """A model's edits, the texts that it will get for its curves, and the rows that it is asked about twice."""
    # A function is told beforehand how many texts it will get, so it gets every deletion at once.
    edits, texts = bench.edits(suite, sparing=bench.effort.sparing and model.is_network), bench.rows["text"]
    if insertions is not None:
        edits = {key: edit for key, edit in edits.items() if key[0] != "insert"}
    repeats = affordable_repeats(model) if isinstance(model, FunctionPredictor) else 0
    repeated = in_hash_order(texts.drop_duplicates()).head(repeats) if repeats else texts.head(0)
    if model.calls_left is not None:
        return affordable_edits(edits, model.calls_left - spent - repeats), [], repeated
    sample = bench.scanner.sample("occlusion", model) if bench.scanner and not model.is_network else ()
    return edits, [each for text in sample for each in occluded(model, text)], repeated


def _first_pass(
    bench: Bench, model: Predictor, suite: Suite, insertions: pd.DataFrame | None, progress: Progress
) -> Measured:
    scanner, scan = bench.scanner, bench.scan([model], progress.part(0, 0.15))
    known, overlaps = scan[model] if scan else (None, None)
    edits, later, repeated = _plan(bench, model, suite, insertions)
    responding = progress.part(0.15 * bool(scan), 0.8 if scanner else 1)
    responses = respond(model, bench.rows["text"], edits, responding, known=known, later=later)
    if isinstance(model, FunctionPredictor) and len(repeated):
        responses = replace(
            responses, again=pd.DataFrame(model.asked_again(list(repeated)), repeated.index, model.labels)
        )
    if scanner and model.calls_left is None:
        overlaps = scanner.with_samples(model, overlaps, progress.part(0.8, 1))
    return Measured(model.name, responses if insertions is None else responses.with_edits(insertions), overlaps)
