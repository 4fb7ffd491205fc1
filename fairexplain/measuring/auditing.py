"""Auditing models on a table, and probing them with none."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from fairexplain.cues.making import make_suite
from fairexplain.cues.probing.family import Family
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.labelling import Labelling
from fairexplain.data.splits import text_hash
from fairexplain.errors import FairexplainError
from fairexplain.measuring.effort import FOR_A_REPORT, Effort
from fairexplain.measuring.measure import Bench, measure
from fairexplain.measuring.opening import open_stored
from fairexplain.metrics.audits import Audit, HelperFacts, assemble
from fairexplain.metrics.inquiries import Asked, clear_harms
from fairexplain.metrics.outputs.outputs import Outputs
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.metrics.reliance import unmeasured
from fairexplain.metrics.scorecards import Measured, Scorecard
from fairexplain.metrics.targets import DEFAULT_GAP, GapKind, Target, Thresholds, no_rows
from fairexplain.notes import Note, note
from fairexplain.predictors.predictor import Predictor
from fairexplain.progress import SILENT, Progress
from fairexplain.studies.provenance import provenance
from fairexplain.studies.results import Store, StudyStore
from fairexplain.studies.stored_audit import damaged, with_history
from fairexplain.studies.study import StoredModel, Study
from fairexplain.studies.suites import load_judgements, load_suite
from fairexplain.studies.texts import rows_with_texts

if TYPE_CHECKING:
    from fairexplain.models.classifier import Classifier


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

    def run(self, progress: Progress = SILENT) -> Audit:
        table, helper, notes = self.table, self.helper, [*self.table.warnings, *self.notes]
        rows, attributes, labelling = table.rows, table.attributes, self.labelling or table.labelling
        with suppress(FairexplainError):
            helper = helper and helper.aligned(Labelling.of(attributes[0].groups))
        bench = Bench(
            rows, attributes, labelling, self.thresholds, helper, self.aggregation, self.effort, self.gap, self.asks
        )
        for outputs in (model.outputs for model in self.models if model.is_network):
            for target in bench.targets([outputs]):  # a threshold that can't be right is refused before the wait
                outputs.bar(target.threshold)
        references, scanning = [each for each in (helper, self.untrained) if each], 0.4 * bool(helper)
        scans = bench.scan([*self.models, *references], progress.part(0, scanning, "Reading the rows"))

        progress.part(scanning, scanning, "Finding the cues")(0)
        suite = make_suite(rows, attributes, None, bench.helpers_words(), self.known, self.judgements, labelling)
        testing = progress.part(scanning, 1, "Testing the cues")
        measured = [
            measure(bench, model, suite, self._store(model, suite), testing.nth(at, len(self.models)))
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
            notes=tuple(notes),
            provenance=made_from | ({"Helper": helper.name, "Aggregation": str(self.aggregation)} if helper else {}),
            texts=rows["text"],
            may_offend=table.may_offend,
        )

    def _store(self, model: Predictor, suite: Suite) -> Store:
        """A push is a fact about a model, so one that is stored need not be measured again."""
        stored = self.insertions.get(model.name)
        is_whole = stored is not None and len(stored) and not unmeasured(suite, stored)
        return Store(model.is_network, stored if is_whole else None)


def run_probe(
    model: Predictor,
    families: Sequence[Family],
    targets: Callable[[Outputs], Sequence[Target]],
    progress: Progress = SILENT,
) -> Audit:
    """A probe is an audit whose suite has no rows. A function names its labels by answering, so targets come last."""
    suite, store = Suite(families=tuple(families)), Store(model.is_network)
    measured = measure(Bench(no_rows()), model, suite, store, progress.part(0, 1, "Trying the cues"))
    return assemble(targets(measured.responses.outputs), suite, [measured])


def audit_study(study: Study, names: Sequence[str], work: TableAudit, progress: Progress = SILENT) -> Audit:
    """The study's models, with its cues and the user's judgements of them, on a table in the study's terms."""
    rows, stored = work.table.rows, study.chosen(names)
    if not stored:
        raise FairexplainError(f"{study.name} has no models yet.")
    if set(work.table.groups) <= set(study.manifest.groups):
        work = replace(
            work, known=load_suite(study), judgements=load_judgements(study), insertions=_insertions(study, stored)
        )
    if study.has_helper and work.effort.tests_cues:
        from fairexplain.models.stored import open_model, open_untrained

        work = replace(work, helper=open_model(study, study.helper), untrained=open_untrained(study))
    models = [open_stored(study, model) for model in stored]
    audit = replace(work, models=models, describe=partial(with_history, study)).run(progress)
    trained_on = rows["text"].map(text_hash).isin(study.rows.loc[study.rows["split"] == "train", "hash"]).sum()
    leak, problems = note("trained_on", rows=int(trained_on), of=len(rows)), damaged(study)
    return replace(
        audit,
        title=study.title,
        original_name=study.original,
        may_offend=study.manifest.may_offend or audit.may_offend,
        caveat=study.manifest.caveat,
        notes=(*problems, *audit.notes, *[leak] * bool(trained_on)),
        unjudged=() if names else tuple(problems),
        provenance=provenance(study, [model.name for model in stored], audit.provenance["Data"])
        | {"Aggregation": str(work.aggregation)},
    )


def _insertions(study: Study, models: Sequence[StoredModel]) -> dict[str, pd.DataFrame]:
    stored = {model.name: StudyStore.of(study, model).load() for model in models}
    return {name: each.responses.edits.query("kind == 'insert'") for name, each in stored.items() if each}


def own_test_rows(study: Study) -> LabelledTable:
    labelling, attributes = study.labelling, study.manifest.all_attributes
    rows = rows_with_texts(study, "test")
    return LabelledTable(
        rows, {}, labelling.labels, labelling.first_label, attributes, independent=labelling.independent
    )
