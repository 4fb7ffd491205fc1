"""Auditing models on a table, and probing them with none."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd

from fairexplain.audit.audits import Audit, HelperFacts, assemble
from fairexplain.audit.calls import (
    Calls,
    Forecast,
    affordable_families,
    affordable_repeats,
    affordable_rows,
    affordable_suite,
)
from fairexplain.audit.effort import FOR_A_REPORT, Effort
from fairexplain.audit.inquiries import Asked, clear_harms
from fairexplain.audit.reliance import unmeasured
from fairexplain.audit.responding import respond
from fairexplain.audit.scorecards import Measured, Scorecard
from fairexplain.audit.study import Bench, forecast, measure
from fairexplain.audit.targets import DEFAULT_GAP, GapKind, Target, Thresholds, no_rows
from fairexplain.cues.search import make_suite
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.labelling import Labelling
from fairexplain.errors import FairexplainError
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.outputs import Outputs
from fairexplain.models.predictor import Predictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note, note
from fairexplain.workspace.audits import damaged, provenance, with_history
from fairexplain.workspace.opening import open_metered
from fairexplain.workspace.results import Store, StudyStore, load_judgements, load_suite
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts

if TYPE_CHECKING:
    from fairexplain.models.networks.classifier import Classifier


@dataclass(frozen=True, kw_only=True)
class TableAudit:
    """What is to be run. The models already answer in the table's labels."""

    table: LabelledTable
    models: Sequence[Predictor] = ()
    logged: Sequence[Measured] = ()
    labelling: Labelling | None = None  # in place of the table's own
    helper: "Classifier | None" = None
    untrained: "Classifier | None" = None
    known: Suite | None = None
    judgements: Judgements | None = None
    insertions: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # what models answered to `known`'s
    gap: GapKind = DEFAULT_GAP
    thresholds: Thresholds = None
    aggregation: Aggregation = DEFAULT_AGGREGATION
    effort: Effort = FOR_A_REPORT
    asks: Callable[[Sequence[Scorecard]], Sequence[Asked]] = clear_harms
    notes: Sequence[Note] = ()
    describe: Callable[[Measured], Measured] | None = None  # without it, the first model is the others' baseline

    def forecast(self) -> Forecast:
        bench, _ = self._bench()
        suite = self._suite(bench)
        functions = (model for model in self.models if isinstance(model, FunctionPredictor))
        each = [forecast(bench, model, suite, self._store(model, suite)) for model in functions]
        return Forecast(sum(own.calls for own in each), sum(own.at_most for own in each))

    def run(self, progress: Progress = SILENT) -> Audit:
        (bench, notes), table = self._bench(), self.table
        rows, attributes, helper = bench.rows, bench.attributes, bench.helper
        for outputs in (model.outputs for model in self.models if model.is_network):
            for target in bench.targets([outputs]):  # a threshold that can't be right is refused before the wait
                outputs.bar(target.threshold)
        notes += [each for model in self.models for each in model.doubts(rows["text"])]
        references, scanning = [each for each in (helper, self.untrained) if each], 0.4 * bool(helper)
        scans = bench.scan([*self.models, *references], progress.part(0, scanning, "Reading the rows"))

        progress.part(scanning, scanning, "Finding the cues")(0)
        suite, testing = self._suite(bench), progress.part(scanning, 1, "Asking the models")
        if self._calls is not None:
            suite, unaffordable = self._affordable(bench, suite, self._calls, testing.part(0, 0.5))
            notes, testing = [*notes, *unaffordable], testing.part(0.5, 1)
        measured = [
            replace(
                measure(bench, model, suite, self._store(model, suite), testing.nth(at, len(self.models))),
                guesses_group=model.guesses_group,
            )
            for at, model in enumerate(self.models)
        ] + list(self.logged)
        measured = list(map(self.describe or partial(replace, baseline=measured[0].name), measured))

        facts = None
        if helper:
            guesses = scans[helper][0].idxmax(axis=1) if set(attributes[0].groups) <= set(helper.labels) else None
            facts = HelperFacts(guesses, scans[self.untrained][1] if self.untrained else None)
            notes += [note("helper_unmatched")] * (guesses is None)
        targets = bench.targets([each.responses.outputs for each in measured])
        made_from = {"Data": f"{len(rows):,} rows", "Models": ", ".join(each.name for each in measured)}
        return replace(
            assemble(targets, suite, measured, self.gap, facts),
            title="Audit",
            notes=(*notes, *(each for model in self.models for each in model.notes)),
            provenance=made_from | ({"Helper": helper.name, "Aggregation": str(self.aggregation)} if helper else {}),
            texts=rows["text"],
            judgements=self.judgements or Judgements(),
            may_offend=table.may_offend,
        )

    @cached_property
    def _calls(self) -> int | None:
        """That each model is allowed."""
        return min((each.calls_left for each in self.models if each.calls_left is not None), default=None)

    def _bench(self) -> tuple[Bench, list[Note]]:
        table, helper, attributes = self.table, self.helper, self.table.attributes
        with suppress(FairexplainError):
            helper = helper and helper.aligned(Labelling.of(attributes[0].groups))
        rows, fewer = (table.rows, []) if self._calls is None else affordable_rows(table.rows, self._calls)
        labelling = self.labelling or table.labelling
        bench = Bench(
            rows,
            attributes,
            labelling,
            self.thresholds,
            helper,
            self.aggregation,
            self.effort,
            self.gap,
            self.asks,
            table.language,
        )
        return bench, [*table.warnings, *self.notes, *fewer]

    def _suite(self, bench: Bench) -> Suite:
        """Cues come from every row, even where not all are asked about."""
        words = bench.helpers_words()
        return make_suite(
            self.table.rows,
            bench.attributes,
            bench.language,
            bench.rows,
            words,
            self.known,
            self.judgements,
            bench.labelling,
        )

    def _affordable(self, bench: Bench, suite: Suite, calls: int, progress: Progress) -> tuple[Suite, list[Note]]:
        texts = bench.rows["text"]
        answers = [
            Measured("", respond(model, texts, {}, progress.nth(at, len(self.models))))
            for at, model in enumerate(self.models)
        ]
        if not self.effort.tests_cues:
            return suite, []
        cards = assemble(bench.targets([each.responses.outputs for each in answers]), Suite(), answers).scorecards
        left = min(
            (each.calls_left or 0) - affordable_repeats(each)
            for each in self.models
            if isinstance(each, FunctionPredictor)
        )
        return affordable_suite(suite, cards, texts, left, calls)

    def _store(self, model: Predictor, suite: Suite) -> Store:
        """A push is a fact about a model, so one that is stored need not be measured again."""
        stored = self.insertions.get(model.name)
        is_whole = stored is not None and len(stored) and not unmeasured(suite, stored)
        return Store(model.is_network, stored if is_whole else None)


def run_probe(
    model: Predictor,
    suite: Suite,
    targets: Callable[[Outputs], Sequence[Target]],
    progress: Progress = SILENT,
) -> Audit:
    """A probe is an audit whose suite has no rows. A function names its labels by answering, so targets come last."""
    (suite, notes), store = _affordable_probe(model, suite), Store(model.is_network)
    measured = measure(Bench(no_rows()), model, suite, store, progress.part(0, 1, "Trying the cues"))
    return replace(
        assemble(targets(measured.responses.outputs), suite, [measured]),
        notes=(*(each for each in suite.language.notes if each.kind != "no_lists"), *notes, *model.notes),
    )


def forecast_probe(model: FunctionPredictor, suite: Suite) -> Forecast:
    return forecast(Bench(no_rows()), model, _affordable_probe(model, suite)[0], Store(is_network=False))


def _affordable_probe(model: Predictor, suite: Suite) -> tuple[Suite, list[Note]]:
    if model.calls_left is None:
        return suite, []
    families, notes = affordable_families(suite.families, model.calls_left)
    return suite.changed(families=families), notes


def with_study(study: StoredStudy, names: Sequence[str], work: TableAudit, calls: Calls) -> TableAudit:
    """The study's models, with its cues and the user's judgements of them, on a table in the study's terms."""
    if not (stored := study.chosen(names)):
        raise FairexplainError(f"{study.name} has no models yet.")
    if set(work.table.groups) <= set(study.manifest.groups):
        work = replace(
            work, known=load_suite(study), judgements=load_judgements(study), insertions=_insertions(study, stored)
        )
    if study.has_helper and work.effort.tests_cues:
        from fairexplain.workspace.networks import open_model, open_untrained

        work = replace(work, helper=open_model(study, study.helper), untrained=open_untrained(study))
    models = [open_metered(study, model, calls, len(stored)) for model in stored]
    return replace(work, models=models, describe=partial(with_history, study))


def audit_study(study: StoredStudy, names: Sequence[str], work: TableAudit, progress: Progress = SILENT) -> Audit:
    """`work` is `with_study`."""
    rows, stored, audit = work.table.rows, study.chosen(names), work.run(progress)
    trained_on = rows["hash"].isin(study.rows.loc[study.rows["split"] == "train", "hash"]).sum()
    leak, problems = note("trained_on", rows=int(trained_on), of=len(rows)), damaged(study)
    return replace(
        audit,
        title=study.title,
        shown=[model.name for model in stored] if names else (),
        original_name=study.original,
        may_offend=study.manifest.may_offend or audit.may_offend,
        caveat=study.manifest.caveat,
        notes=(*problems, *audit.notes, *[leak] * bool(trained_on)),
        unjudged=() if names else tuple(problems),
        provenance=provenance(study, [model.name for model in stored], audit.provenance["Data"])
        | {"Aggregation": str(work.aggregation)},
    )


def _insertions(study: StoredStudy, models: Sequence[StoredModel]) -> dict[str, pd.DataFrame]:
    stored = {model.name: StudyStore.of(study, model).load() for model in models}
    return {name: each.responses.of_kind("insert") for name, each in stored.items() if each}


def own_test_rows(study: StoredStudy) -> LabelledTable:
    labelling, attributes = study.labelling, study.manifest.all_attributes
    rows = rows_with_texts(study, "test")
    return LabelledTable(
        rows,
        {},
        labelling.labels,
        labelling.first_label,
        attributes,
        independent=labelling.independent,
        language=study.language,
    )
