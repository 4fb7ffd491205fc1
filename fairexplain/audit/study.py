"""A study: a table, its suite, some models and their responses. Every model is measured here, and only here.

A table's audit is a study in memory, and a probe is one with no rows. The workspace gives a study stores on disk.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from fairexplain.audit.account_rows import sampled_for
from fairexplain.audit.accounts import Blames, sides_of
from fairexplain.audit.audits import Audit, HelperFacts, assemble
from fairexplain.audit.blaming import Blamer, account_size, most_calls
from fairexplain.audit.calls import (
    Forecast,
    affordable_edits,
    affordable_families,
    affordable_repeats,
    affordable_rows,
    affordable_suite,
)
from fairexplain.audit.inquiries import Asked, clear_harms
from fairexplain.audit.labels import TrainingRows
from fairexplain.audit.proposing import Proposal
from fairexplain.audit.rates import wrong
from fairexplain.audit.reliance import unmeasured
from fairexplain.audit.responding import planned, respond
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured, Scorecard
from fairexplain.audit.stores import Part, StudyModel
from fairexplain.audit.targets import DEFAULT_GAP, GapKind, Target, Thresholds, no_rows, targets_of
from fairexplain.cues.edits import DELETE, EDITS, IDENTITY, INSERT, TOP, Edit, Key, Material, deletions_of, keyed
from fairexplain.cues.search import make_suite
from fairexplain.cues.streams import Lexicon
from fairexplain.cues.suite import Judgements, Suite
from fairexplain.data.groups import Attributes, every_group
from fairexplain.data.labelled import LabelledTable
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import Language
from fairexplain.data.splits import in_hash_order
from fairexplain.errors import FairexplainError
from fairexplain.models.estimators import Estimator
from fairexplain.models.explainers import occluded
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.identity import SAMPLE, answers_alike, decides_alike, noise_between
from fairexplain.models.outputs import Outputs
from fairexplain.models.predictor import Predictor
from fairexplain.models.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note, note

if TYPE_CHECKING:
    from fairexplain.audit.scanning import Scan, Scanner
    from fairexplain.models.networks.classifier import Classifier


Gaps = Callable[[Sequence[Scorecard]], Sequence[Asked]]  # from one model's scorecards, the gaps to account for

_FOR_ACCOUNTS = 2 / 3  # of the calls that a cap leaves after the rows, where cues are to be tested too
_EDITING = Part.CUE_TESTS | Part.FLIPS
_PART_OF_EDIT = {IDENTITY.name: Part.FLIPS, TOP.name: Part.FLIPS}


@dataclass(kw_only=True)
class Study:
    rows: pd.DataFrame = field(default_factory=no_rows)  # text, label and group, by row number. Cues come from all.
    tested_rows: pd.Index | None = None  # those that models are measured on; else all
    attributes: Attributes = ()
    labelling: Labelling | None = None  # a probe has none
    language: Language = field(default_factory=Language)
    thresholds: Thresholds = None
    gap: GapKind = DEFAULT_GAP
    models: Sequence[StudyModel] = ()
    helper: StudyModel | None = None
    untrained: StudyModel | None = None  # the helper's backbone before any fine-tuning
    aggregation: Aggregation = DEFAULT_AGGREGATION
    suite: Suite | None = None  # else it is found in the rows
    known: Suite | None = None  # of another table, whose cues and placebos stay
    judgements: Judgements = field(default_factory=Judgements)
    may_offend: bool = True
    notes: list[Note] = field(default_factory=list)
    _scans: dict[StudyModel, "Scan"] = field(default_factory=dict, init=False)
    _early: dict[StudyModel, list[Blames]] = field(default_factory=dict, init=False)  # made before the cue tests
    _plans: dict[tuple[str, bool], dict[Key, Edit]] = field(default_factory=dict, init=False)
    _lexicon: Lexicon = field(default_factory=Lexicon, init=False)

    @classmethod
    def of_table(cls, table: LabelledTable, **options: Any) -> "Study":
        own: dict[str, Any] = {"labelling": table.labelling, "language": table.language, "notes": list(table.warnings)}
        return cls(rows=table.rows, attributes=table.attributes, may_offend=table.may_offend, **own | options)

    @property
    def tested(self) -> pd.DataFrame:
        return self.rows if self.tested_rows is None else self.rows.loc[self.tested_rows]

    @cached_property
    def scanner(self) -> "Scanner | None":
        if not self.helper:
            return None
        from fairexplain.audit.scanning import Scanner

        helper = cast("Classifier", self.helper.predictor)
        with suppress(FairexplainError):
            helper = helper.aligned(Labelling.of(self.attributes[0].groups))
        return Scanner(helper, self.tested["text"], self.aggregation, self.language)

    def targets(self, outputs: Sequence[Outputs]) -> list[Target]:
        """Those that models with these outputs are asked about."""
        if not self.labelling:
            return []
        return targets_of(self.tested, asked_of(self.labelling, outputs), self.attributes, self.thresholds)

    def find_cues(self, progress: Progress = SILENT) -> Suite:
        if self.suite is None:
            words = self.scanner.top_words() if self.scanner else ()
            self.suite = make_suite(
                self.rows,
                self.attributes,
                self.language,
                self.tested,
                words,
                self.known,
                self.judgements,
                self.labelling,
                progress,
                self._lexicon,
            )
        return self.suite

    def answers(self, model: StudyModel, rows: pd.Index | None = None, progress: Progress = SILENT) -> Responses:
        """To some of the rows, or else to the tested ones, and to no edit. Those that are stored are not asked for."""
        texts = self.tested["text"] if rows is None else self.rows["text"].loc[rows]
        self.drop_if_stale(model)
        if not (stored := model.store.load()):
            return respond(model.predictor, texts, {}, progress)
        shares = stored.responses.rows
        if len(new := texts[~texts.index.isin(shares.index)]):
            shares = pd.concat([shares, respond(model.predictor, new, {}, progress).rows])
        return Responses(stored.responses.outputs, shares.loc[texts.index])

    def measure(
        self,
        parts: Part = Part.ALL,
        progress: Progress = SILENT,
        *,
        gaps: Gaps | None = None,
        models: Sequence[StudyModel] | None = None,
    ) -> None:
        """The rows' answers and these parts, of some models or of all. What is there already is not asked again.

        Unless `gaps` says otherwise, the accounts are of the worst clear gaps.
        """
        every = self.models if models is None else models
        models = [model for model in every if model.open]
        for model in models:
            self.drop_if_stale(model)
        new = [model for model in models if not model.store.load()]
        self._keep_rows_within_cap(new)
        for predictor in (model.predictor for model in new):
            for target in self.targets([predictor.outputs]) if predictor.is_network else ():
                predictor.outputs.bar(target.threshold)  # one that can't be right is refused before the wait
            self.notes += predictor.doubts(self.tested["text"]) if len(self.rows) else []

        scanning = 0.3 if self.helper and new else 0
        self._scan(new, progress.part(0, scanning, progress.stage or "Reading the rows"))
        found = scanning if models else 0.6  # past answers have little else to wait for
        (finding := progress.part(scanning, found, progress.stage or "Finding the cues"))(0)
        self.find_cues(finding)
        asking = progress.part(found, 1, progress.stage or "Asking the models")
        if parts & _EDITING and _cap(new) is not None:
            self._keep_suite_within_cap(new, parts, gaps, asking.part(0, 0.5))
            asking = asking.part(0.5, 1)
        for place, model in enumerate(models):
            self._measure(model, parts, gaps, asking.nth(place, len(models)))
        for model in every if Part.ACCOUNTS in parts else ():
            if not model.open:
                self._store_accounts(model, gaps, SILENT if models else asking.nth(every.index(model), len(every)))
        (asking if models else progress.part(1, 1, progress.stage or "Rating the groups"))(1)

    def audit(self, targets: Sequence[Target] | None = None) -> Audit:
        """Of what has been measured. Unless its history says otherwise, a model is judged against the first."""
        measured = [model.described(replace(model.results, baseline=self.models[0].name)) for model in self.models]
        facts, notes = self._helper_facts(), [*self.notes, *(each for model in self.models for each in model.notes)]
        if facts and facts.guesses is None:
            notes.append(note("helper_unmatched"))
        if targets is None:
            targets = self.targets([each.responses.outputs for each in measured])
        found = assemble(targets, self.find_cues(), measured, self.gap, facts)
        if not self.labelling:
            return replace(found, notes=tuple(notes))
        made_from = {"Data": f"{len(self.tested):,} rows", "Models": ", ".join(each.name for each in measured)}
        if self.helper:
            made_from |= {"Helper": self.helper.name, "Aggregation": str(self.aggregation)}
        return replace(
            found,
            title="Audit",
            notes=tuple(notes),
            provenance=made_from,
            texts=self.tested["text"],
            judgements=self.judgements,
            may_offend=self.may_offend,
        )

    def forecast(self, parts: Part = Part.ALL, *, gaps: int | None = None) -> Forecast:
        """The calls that `measure` would make of new functions, and the most that so many gaps could. None is made."""
        models = [model for model in self.models if model.open and not model.store.load()]
        twin = replace(self, notes=[])
        twin._keep_rows_within_cap(models)
        if twin.find_cues().families and _cap(models) is not None:
            twin._keep_suite_within_cap(models, parts, None, SILENT)
        functions = [model for model in models if isinstance(model.predictor, FunctionPredictor)]
        each = [twin._forecast(model, parts, gaps) for model in functions]
        return Forecast(sum(own.calls for own in each), sum(own.at_most for own in each))

    def drop_if_stale(self, model: StudyModel) -> None:
        """Stored answers are mixed with new ones only if the model still gives a sample of them."""
        if not model.may_have_changed:
            return
        if (stored := model.store.load()) and not still_gives(model.predictor, self.rows["text"], stored.responses):
            self.notes.append(why := note("measured_afresh", model=model.name))
            model.store.discard(why)
        if (earlier := model.earlier) and earlier.texts is None:
            model.earlier = None
        elif earlier and not still_gives(model.predictor, earlier.texts, earlier.responses):
            self.notes.append(note("stale_results", model=model.name))
            model.earlier = None
        model.may_have_changed = False

    def _measure(self, model: StudyModel, parts: Part, gaps: Gaps | None, progress: Progress) -> None:
        if model.store.load():
            self._add_parts(model, parts & ~model.store.parts, progress.part(0, 0.7))
        else:
            model.store.save(self._first_results(model, parts, progress.part(0, 0.7)))
        model.store.parts |= parts
        if self.labelling and Part.CUE_TESTS in parts and model.is_network:  # the cues that it leans on get more
            leaned_on = {term for card in self._cards(model.results) for term in card.reliance.leaned_on}
            closer = keyed(DELETE.name, deletions_of(self._material, leaned_on)) if leaned_on else {}
            self._add_edits(model, closer, progress.part(0.7, 0.75))
        if model in self._early:
            for blames in self._early.pop(model):
                model.store.add_blames(blames)
        elif Part.ACCOUNTS in parts:
            self._store_accounts(model, gaps, progress.part(0.75, 1))

    def _cards(self, results: Measured) -> Sequence[Scorecard]:
        return assemble(self.targets([results.responses.outputs]), self.find_cues(), [results], self.gap).scorecards

    def _store_accounts(self, model: StudyModel, gaps: Gaps | None, progress: Progress) -> None:
        allowed = model.predictor.calls_left if model.open else None
        for blames in self._accounts(model, model.results, gaps, allowed, progress) if self.labelling else ():
            model.store.add_blames(blames)

    def _accounts(
        self, model: StudyModel, results: Measured, gaps: Gaps | None, allowed: int | None, progress: Progress
    ) -> Iterator[Blames]:
        """Those that it lacks. Which gap is wanted next may rest on the account of the last."""
        made: list[Blames] = []
        while True:
            cards = self._cards(replace(results, blames=(*results.blames, *made)))
            asked = [
                (card, harm)
                for card, harm in (gaps(cards) if gaps else _worst_gaps(model, cards))
                if not any(each.is_about(card.target, harm) for each in made)
                and (not (kept := card.account(harm)) or (kept.blames.is_partial and allowed is None))
            ]
            if not asked:
                return
            step = progress.part(1 - 0.5 ** len(made), 1 - 0.5 ** (len(made) + 1), "Finding the words behind the gap")
            left = None if allowed is None else allowed - sum(each.calls for each in made)
            made.append(self._blames(model, asked[0], left, step))
            yield made[-1]

    def _blames(self, model: StudyModel, asked: Asked, allowed: int | None, progress: Progress) -> Blames:
        card, harm = asked
        if is_sampled := (sample := sampled_for(card.target, harm)) is not card.target:
            (card,) = assemble([sample], self.find_cues(), [card.measured], self.gap).scorecards
        proposal = Proposal(self.tested["text"], card, harm, self._lexicon)
        size = account_size(is_network=model.is_network)
        blames = Blamer(proposal, model.predictor if model.open else None, size, allowed).blames(progress)
        blames = blames.changed(is_of_a_sample=True) if is_sampled else blames
        if "split" not in self.rows or not len(rows := self.rows[self.rows["split"] == "train"]):
            return blames
        targets = replace(self, tested_rows=rows.index).targets([card.answers.outputs])
        training = TrainingRows(next(each for each in targets if each.name == card.target.name), rows["text"])
        return blames.changed(leans=training.leans(blames.causes, harm))

    def _first_results(self, model: StudyModel, parts: Part, progress: Progress) -> Measured:
        """Whole before they are stored, so that a job that is stopped leaves no model half measured."""
        predictor, (known, overlaps) = model.predictor, self._scans.pop(model, (None, None))
        is_sampled, repeated = self._is_sampled(model, parts), self._repeated(model)
        responding = progress.part(0, 0.8 if is_sampled else 1)
        edits, later = _within_cap(self._edits(model, parts), predictor, len(repeated)), self._occluded(model, parts)
        responses = respond(predictor, self.tested["text"], edits, responding, known=known, later=later)
        if isinstance(predictor, FunctionPredictor) and len(repeated):
            again = pd.DataFrame(predictor.asked_again(list(repeated)), repeated.index, predictor.labels)
            responses = replace(responses, again=again)
        if (insertions := self._earlier_insertions(model)) is not None:
            responses = responses.with_edits(insertions)
            self.notes += [] if model.is_network else [note("pushes_reused", model=model.name, answers=len(insertions))]
        if self.scanner and is_sampled:
            overlaps = self.scanner.with_samples(predictor, overlaps, progress.part(0.8, 1))
        return Measured(model.name, responses, overlaps, cut=self._cut(model))

    def _add_parts(self, model: StudyModel, parts: Part, progress: Progress) -> None:
        suite = self.find_cues()
        if suite.tested and not unmeasured(suite, model.results.responses.edits):
            parts &= ~Part.CUE_TESTS
        if parts & _EDITING:
            self._add_edits(model, self._edits(model, parts), progress.part(0, 0.8))
        if Part.SLOW_EXPLAINERS in parts and self._is_sampled(model, parts) and self.scanner:
            results = model.results
            overlaps = self.scanner.with_samples(model.predictor, results.overlaps, progress.part(0.8, 1))
            model.store.save(replace(results, overlaps=overlaps))

    def _add_edits(self, model: StudyModel, edits: Mapping[Key, Edit], progress: Progress) -> None:
        stored, texts = model.results.responses, self.tested["text"]
        met, rows = set(stored.edits.index), stored.rows.index.intersection(texts.index)
        if lacking := {key: edit for key, edit in edits.items() if key not in met and edit.row in rows}:
            asked = _within_cap(lacking, model.predictor)
            more = respond(model.predictor, texts[rows], asked, progress, known=stored.rows.loc[rows])
            model.store.add_edits(more.edits)

    def _cut(self, model: StudyModel) -> tuple[int, ...]:
        texts = self.tested["text"]
        read = model.predictor.visible(texts.tolist())
        return tuple(int(row) for (row, text), seen in zip(texts.items(), read, strict=True) if seen != text)

    def _scan(self, models: Sequence[StudyModel], progress: Progress) -> None:
        """A function is not scanned: occlusion of every row would send it many times as many texts."""
        references = [each for each in (self.helper, self.untrained) if each and not each.store.load()]
        networks = [model for model in models if self.helper and model.predictor.is_network]
        if not (networks or references) or not self.scanner:
            return
        helper = self.scanner.helper
        predictors = [helper if each is self.helper else each.predictor for each in (*networks, *references)]
        for model, (shares, overlaps) in zip(
            (*networks, *references), self.scanner.scan(predictors, progress), strict=True
        ):
            if model is self.helper:
                model.store.save(Measured("", Responses.of_classes(shares)))
            elif model is self.untrained:  # its head is random
                model.store.save(Measured("", Responses.of_classes(shares[[]]), overlaps))
            else:
                self._scans[model] = shares, overlaps

    def _helper_facts(self) -> HelperFacts | None:
        if not self.helper:
            return None
        shares = self.helper.results.responses.rows
        guesses = shares.idxmax(axis=1) if set(self.attributes[0].groups) <= set(shares.columns) else None
        return HelperFacts(guesses, self.untrained.results.overlaps if self.untrained else None)

    def _is_sampled(self, model: StudyModel, parts: Part) -> bool:
        """A function is not scanned, so it has no AUSC but a sample's."""
        is_wanted = bool(self.helper) and (Part.SLOW_EXPLAINERS in parts or not model.predictor.is_network)
        return is_wanted and model.predictor.calls_left is None

    def _occluded(self, model: StudyModel, parts: Part) -> list[str]:
        """The texts that a function's sample will send it."""
        predictor = model.predictor
        if predictor.is_network or not self._is_sampled(model, parts) or not self.scanner:
            return []
        return [each for text in self.scanner.sample("occlusion", predictor) for each in occluded(predictor, text)]

    def _repeated(self, model: StudyModel) -> pd.Series:
        """The rows that it is asked about twice, to learn its own noise."""
        texts, predictor = self.tested["text"], model.predictor
        repeats = affordable_repeats(predictor) if isinstance(predictor, FunctionPredictor) else 0
        return in_hash_order(texts.drop_duplicates()).head(repeats) if repeats else texts.head(0)

    def _edits(self, model: StudyModel, parts: Part) -> dict[Key, Edit]:
        """A network meets few deletions until it is seen to lean on a cue.

        A function is told beforehand how many texts it will get, so it gets every deletion at once.
        """
        edits: dict[Key, Edit] = {}
        for name, kind in EDITS.items():
            is_reused = kind is INSERT and self._earlier_insertions(model) is not None
            if _PART_OF_EDIT.get(name, Part.CUE_TESTS) in parts and not is_reused:
                sparing = kind is DELETE and model.is_network
                if (name, sparing) not in self._plans:
                    material = replace(self._material, sparing=True) if sparing else self._material
                    self._plans[name, sparing] = keyed(name, kind.plan(material))
                edits |= self._plans[name, sparing]
        return edits

    @cached_property
    def _material(self) -> Material:
        def ranked(text: str) -> list[str]:
            return self.scanner.ranked(text) if self.scanner else []

        return Material(self.find_cues(), self.tested["text"], every_group(self.attributes), ranked)

    def _earlier_insertions(self, model: StudyModel) -> pd.DataFrame | None:
        if not model.earlier or not len(insertions := model.earlier.responses.of_kind(INSERT.name)):
            return None
        return None if unmeasured(self.find_cues(), insertions) else insertions

    def _forecast(self, model: StudyModel, parts: Part, gaps: int | None) -> Forecast:
        predictor, texts = cast(FunctionPredictor, model.predictor), self.tested["text"]
        repeated = self._repeated(model)
        checked = SAMPLE if model.may_have_changed and model.earlier else 0
        edits = _within_cap(self._edits(model, parts), predictor, checked + texts.nunique() + len(repeated))
        asked = [*texts, *planned(predictor, texts, edits)[1], *self._occluded(model, parts)]
        calls = checked + len(predictor.unasked(asked)) + len(predictor.unasked(list(repeated), again=True))
        examined = gaps * account_size(is_network=model.is_network) if gaps else _examined_in_an_audit(model)
        most = calls + (most_calls(texts, examined) if Part.ACCOUNTS in parts else 0)
        if predictor.max_calls is not None:
            cached = texts.nunique() - len(predictor.unasked(list(texts)))  # they count toward it, and cost nothing
            most = min(most, predictor.max_calls - cached)
        return Forecast(min(calls, most), most)

    def _keep_rows_within_cap(self, models: Collection[StudyModel]) -> None:
        if (calls := _cap(models)) is not None and len(self.rows):
            kept, notes = affordable_rows(self.tested, calls)
            self.tested_rows, self.notes = kept.index, self.notes + notes

    def _keep_suite_within_cap(
        self, models: Sequence[StudyModel], parts: Part, gaps: Gaps | None, progress: Progress
    ) -> None:
        """The accounts come first, and then the cues that the rows' answers point to."""
        suite, calls = self.find_cues(), _cap(models) or 0
        if suite.families:
            families, notes = affordable_families(suite.families, calls)
            self.suite = suite.changed(families=families)
        else:
            answers = [
                Measured("", self.answers(model, progress=progress.nth(place, len(models))), cut=self._cut(model))
                for place, model in enumerate(models)
            ]
            for model, results in zip(models, answers, strict=True) if Part.ACCOUNTS in parts else ():
                allowed = None if (left := model.predictor.calls_left) is None else int(_FOR_ACCOUNTS * left)
                self._early[model] = list(self._accounts(model, results, gaps, allowed, SILENT))
            cards = assemble(self.targets([each.responses.outputs for each in answers]), Suite(), answers).scorecards
            functions = [model.predictor for model in models if isinstance(model.predictor, FunctionPredictor)]
            left = min((each.calls_left or 0) - affordable_repeats(each) for each in functions)
            self.suite, notes = affordable_suite(suite, cards, self.tested["text"], left, calls)
        self.notes += notes


def asked_of(labelling: Labelling, outputs: Sequence[Outputs]) -> Labelling:
    heads = [each.labels for each in outputs if each.rules.independent]
    if labelling.is_binary and len(set(map(frozenset, heads))) > 1:
        raise FairexplainError("These models have different heads. Map one of each to the table's label, with --map.")
    return labelling.for_heads(heads[0]) if heads else labelling


def _worst_gaps(model: StudyModel, cards: Sequence[Scorecard]) -> Iterator[Asked]:
    """As many as an audit can pay for. A gap gets its whole account, or none."""
    size, left = account_size(is_network=model.is_network), _examined_in_an_audit(model)
    for card, harm in sorted(clear_harms(cards), key=lambda each: each[0].urgency(each[1])):
        own, other = sides_of(card.target, harm)
        errors = min(int((wrong(card.target, card.predictions, harm.error) & (own | other)).sum()), size)
        if errors <= left:
            left -= errors
            yield card, harm


def _examined_in_an_audit(model: StudyModel) -> int:
    """The wrong texts of one full account of a network, or of two of any other model."""
    return account_size(is_network=model.is_network) * (1 if model.is_network else 2)


def _cap(models: Collection[StudyModel]) -> int | None:
    """The calls that each of them is still allowed."""
    allowed = (model.predictor.calls_left for model in models)
    return min((calls for calls in allowed if calls is not None), default=None)


def _within_cap(edits: dict[Key, Edit], model: Predictor, reserved: int = 0) -> dict[Key, Edit]:
    return edits if model.calls_left is None else affordable_edits(edits, model.calls_left - reserved)


def still_gives(model: Predictor, texts: pd.Series, stored: Responses) -> bool:
    again, noise = stored.again, 0.0
    if again is not None:
        noise = noise_between(stored.rows.loc[again.index].to_numpy(float), again.to_numpy(float))
    is_alike = answers_alike(model, texts, stored.rows, noise=noise)
    if is_alike and isinstance(model, FunctionPredictor) and isinstance(model.responder.source, Estimator):
        return decides_alike(model, texts, stored.rows, stored.outputs)
    return is_alike
