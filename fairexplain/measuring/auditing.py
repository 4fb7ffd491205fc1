"""Auditing models on a table, by running them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from fairexplain.cues.making import make_suite
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.splits import text_hash
from fairexplain.errors import FairexplainError
from fairexplain.measuring.effort import FOR_A_REPORT, Effort
from fairexplain.measuring.examining import Examiner
from fairexplain.measuring.opening import open_stored
from fairexplain.metrics.audits import Audit, HelperFacts, assemble
from fairexplain.metrics.outcomes import DEFAULT_GAP, GapKind, Truth
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.metrics.reliance import Reliance
from fairexplain.metrics.responses import Responses
from fairexplain.metrics.scorecards import Measured
from fairexplain.predictors.predictor import Predictor
from fairexplain.progress import SILENT, Progress
from fairexplain.studies.provenance import provenance
from fairexplain.studies.results import load_measured
from fairexplain.studies.stored_audit import with_history
from fairexplain.studies.study import StoredModel, Study
from fairexplain.studies.suites import load_judgements, load_suite
from fairexplain.studies.texts import rows_with_texts

if TYPE_CHECKING:
    from fairexplain.measuring.scanning import Scan
    from fairexplain.models.classifier import Classifier


@dataclass(frozen=True, kw_only=True)
class TableAudit:
    """What is to be run. The models already answer in the table's labels."""

    table: LabelledTable
    models: Sequence[Predictor] = ()
    helper: "Classifier | None" = None
    untrained: "Classifier | None" = None
    known: Suite | None = None
    judgements: Judgements | None = None
    insertions: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # what models answered to `known`'s
    gap: GapKind = DEFAULT_GAP
    threshold: float | None = None
    aggregation: Aggregation = DEFAULT_AGGREGATION
    effort: Effort = FOR_A_REPORT
    notes: Sequence[str] = ()
    describe: Callable[[Measured], Measured] = lambda measured: measured

    def run(self, progress: Progress = SILENT) -> Audit:
        table, helper, notes = self.table, self.helper, [*self.table.warnings, *self.notes]
        rows, attributes = table.rows, table.attributes
        with suppress(FairexplainError):
            helper = helper and helper.aligned(attributes[0].groups)
        examiner, scanning = Examiner(rows, attributes, helper, self.aggregation, self.effort), 0.4 * bool(helper)
        references = [each for each in (helper, self.untrained) if each]
        scans = examiner.scan([*self.models, *references], progress.part(0, scanning, "Reading the rows"))

        progress.part(scanning, scanning, "Finding the cues")(0)
        suite = make_suite(rows, attributes, None, examiner.helpers_words(), self.known, self.judgements)
        testing = progress.part(scanning, 1, "Testing the cues")
        measured = self._test(examiner, suite, scans, testing) + ([scored(table)] if table.score_name else [])

        facts = None
        if helper:
            guesses = scans[helper][0].idxmax(axis=1) if set(attributes[0].groups) <= set(helper.labels) else None
            facts = HelperFacts(guesses, scans[self.untrained][1] if self.untrained else None)
            if guesses is None:
                notes.append("The helper's answers are not named like the table's groups, so its accuracy is unknown.")
        made_from = {"Data": f"{len(rows):,} rows", "Models": ", ".join(each.name for each in measured)}
        return replace(
            assemble(self._truth, self.gap, suite, measured, facts),
            notes=tuple(notes),
            provenance=made_from | ({"Helper": helper.name, "Aggregation": str(self.aggregation)} if helper else {}),
            texts=rows["text"],
            may_offend=table.may_offend,
        )

    @cached_property
    def _truth(self) -> Truth:
        return Truth(self.table.rows, self.table.labels, self.table.positive, self.table.attributes, self.threshold)

    def _test(
        self, examiner: Examiner, suite: Suite, scans: "Mapping[Predictor, Scan]", progress: Progress
    ) -> list[Measured]:
        # A push is a fact about a model, so one that is stored need not be measured again.
        is_stored = all(self._has_met(model.name, suite) for model in self.models)
        planned, measured = suite.changed(carriers=()) if is_stored else suite, []
        for place, model in enumerate(self.models):
            step = progress.nth(place, len(self.models))
            own = examiner.examine(model, planned, scans.get(model), step.part(0, 0.95))
            responses = own.responses.with_edits(self.insertions[model.name]) if is_stored else own.responses
            leaned_on = Reliance(suite, responses, self._truth).leaned_on if model.is_network else {}
            if lacking := examiner.lacking(responses, examiner.deletions(suite, leaned_on)):
                responses = responses.with_edits(examiner.catch_up(model, responses, lacking, step.part(0.95, 1)))
            step(1)
            measured.append(self.describe(replace(own, responses=responses)))
        return measured

    def _has_met(self, name: str, suite: Suite) -> bool:
        met = set(self.insertions[name].index.get_level_values("term")) if name in self.insertions else set()
        return bool(met) and met.issuperset(cue.term for cue in suite.tested)


def scored(table: LabelledTable) -> Measured:
    """A column of scores, as the answers of a model that can't be asked anything more."""
    if len(table.labels) != 2:
        raise FairexplainError(f"A column of scores needs two labels, and the table has {len(table.labels)}.")
    scores = table.rows["score"]
    shares = pd.DataFrame({label: scores if label == table.positive else 1 - scores for label in table.labels})
    return Measured(str(table.score_name), Responses(shares), scores_only=True)


def audit_study(study: Study, names: Sequence[str], work: TableAudit, progress: Progress = SILENT) -> Audit:
    """The study's models, with its cues and the user's judgements of them, on a table in the study's terms."""
    rows, stored = work.table.rows, study.chosen(names)
    if not stored:
        raise FairexplainError(f"{study.name} has no models yet.")
    if set(work.table.groups) <= set(study.manifest.groups):
        work = replace(
            work, known=load_suite(study), judgements=load_judgements(study), insertions=_insertions(study, stored)
        )
    if study.has_helper:
        from fairexplain.models.stored import open_model, open_untrained

        work = replace(work, helper=open_model(study, study.helper), untrained=open_untrained(study))
    models = [open_stored(study, model) for model in stored]
    audit = replace(work, models=models, describe=lambda each: with_history(study, each)).run(progress)
    trained_on = rows["text"].map(text_hash).isin(study.rows.loc[study.rows["split"] == "train", "hash"]).sum()
    leak = f"{trained_on:,} of these {len(rows):,} rows are in the training split, so the figures flatter."
    return replace(
        audit,
        title=study.title,
        may_offend=study.manifest.may_offend or audit.may_offend,
        caveat=study.manifest.caveat,
        notes=(*study.problems, *audit.notes, *[leak] * bool(trained_on)),
        unjudged=() if names else tuple(study.problems),
        provenance=provenance(study, [model.name for model in stored], audit.provenance["Data"])
        | {"Aggregation": str(work.aggregation)},
    )


def _insertions(study: Study, models: Sequence[StoredModel]) -> dict[str, pd.DataFrame]:
    found = {}
    for model in models:
        with suppress(FairexplainError):  # damaged results are measured afresh
            if stored := load_measured(study, model.record.id, model.name, model.record.labels):
                found[model.name] = stored.responses.edits.query("kind == 'insert'")
    return found


def own_test_rows(study: Study) -> LabelledTable:
    manifest = study.manifest
    return LabelledTable(
        rows_with_texts(study, "test"), {}, manifest.labels, manifest.positive, manifest.all_attributes
    )
