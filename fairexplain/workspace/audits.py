"""A study's audit from its stored results, with no model loaded, and how its models came to be."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from fairexplain.audit.audits import Audit, HelperFacts, assemble
from fairexplain.audit.rates import ERRORS
from fairexplain.audit.scorecards import Measured, Scorecard
from fairexplain.audit.targets import GapKind, Thresholds
from fairexplain.cues.suite import Suite
from fairexplain.errors import FairexplainError
from fairexplain.fixes.harmless import Harmless
from fairexplain.fixes.mitigations.registry import HELPER, UNMITIGATED, known_mitigations, needs_of
from fairexplain.fixes.recommendation import UNTRIED_MODEL, Adviser
from fairexplain.fixes.thresholds import margins
from fairexplain.records import Note, note
from fairexplain.wording import gap_in_words, sentences
from fairexplain.workspace.ladders import stored_ladders
from fairexplain.workspace.manifest import UNTRAINED, Source
from fairexplain.workspace.results import StudyStore, judged_suite, load_judgements
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.versions import stored_version


def provenance(study: StoredStudy, names: Sequence[str], data: str) -> dict[str, str]:
    manifest = study.manifest
    facts, models = {"Data": f"{data}. {manifest.credit}".strip()}, study.chosen(names)
    if manifest.recipe.helper:
        settings, split = manifest.recipe.settings, "{}% training, {}% validation, {}% test"
        grouped = f"; of the rows with a group, {split.format(*manifest.group_shares)}" if manifest.group_shares else ""
        cut = f", which cuts {manifest.cut_share:.0%} of the texts" if manifest.cut_share is not None else ""
        facts |= {
            "Split": f"{split.format(*manifest.shares)}, by a hash of each text{grouped}",
            "Backbone": _source(manifest.backbone),
            "Token limit": f"{settings.max_tokens} in training{cut}; {settings.reading_limit} once trained",
        }
        models = [study.helper, *models]
    return facts | {f"Model {model.name}": describe(study, model) for model in models}


def describe(study: StoredStudy, model: StoredModel) -> str:
    record, settings = model.record, model.record.settings
    if record.kind in ("function", "scores"):
        return "a function or an estimator" if record.kind == "function" else "a column of past answers"
    aimed = f" on {record.target}" if record.target else ""
    if mended := record.mended:
        origin, goal = study.name_of(record.start_id) or "a deleted model", gap_in_words(mended.goal.gap)
        if mended.goal.aim in ERRORS:
            what = f"the last layer of {origin}, refitted" if record.is_network else f"{origin}, corrected by its words"
            guessed = " and a group guessed from them" if record.guesses_group else ""
            return f"{what}{guessed} to lower the worst-off group's {mended.goal.aim.replace('-', ' ')}{aimed}"
        return f"the last layer of {origin}, refitted for the {goal}{aimed}, with {len(mended.held_out)} cues held out"
    if not settings:
        return f"brought as it is: {_source(record.base)}"
    start = f"from {study.name_of(record.start_id) or 'a deleted model'}" if record.start_id else "from the backbone"
    used = filter(None, (each.summary(settings) for each in known_mitigations(record.method).values()))
    paired = ["paired on the helper's top word"] if record.paired_on_helper else []
    kind = "LoRA" if record.kind == "adapter" else "full fine-tuning"
    return ", ".join(
        [f"{record.method} {start}{aimed}", kind, *used, *paired, f"{record.steps} steps", f"seed {settings.seed}"]
    )


def _source(source: Source) -> str:
    return source.name + (f" at {source.revision[:10]}" if source.revision else "")


def stored_audit(
    study: StoredStudy, names: Sequence[str] = (), gap: GapKind | None = None, thresholds: Thresholds = None
) -> Audit:
    """Of the named models, or of all, on the test rows."""
    notes = damaged(study)
    remeasured: list[Note] = []

    def load(name: str, store: StudyStore) -> Measured | None:
        try:
            remeasured.extend(store.notes())
            if not (measured := store.read(name)):
                notes.append(note("not_measured", model=name))
            return measured
        except FairexplainError as error:
            notes.append(note("unreadable", model=name, cause=str(error)))
            return None

    loaded = (load(model.name, StudyStore.of(study, model)) for model in study.models.values())
    measured = {each.name: with_history(study, each) for each in loaded if each}
    shown, unjudged = [model.name for model in study.chosen(names)], tuple(notes)
    if not measured or (names and not measured.keys() >= set(shown)):
        causes = [each.facts["cause"] for each in notes if "cause" in each.facts]
        raise FairexplainError(" ".join([f"{study.name} has no results to show yet.", *causes]))
    shown = [name for name in shown if name in measured]
    if thresholds is not None and (earlier := [name for name in shown if measured[name].listed is not None]):
        raise FairexplainError(
            f"The results of {earlier[0]} hold answers but no probabilities, so no other threshold applies to them. "
            f"Run `fairexplain measure --study {study.name}`."
        )
    facts = None
    if study.has_helper:
        helper = load(HELPER, StudyStore.of(study, study.helper))
        untrained = load(UNTRAINED, StudyStore.of_untrained(study))
        facts = HelperFacts(
            helper.responses.rows.idxmax(axis=1) if helper else None, untrained.overlaps if untrained else None
        )
    targets = study.targets(study.rows[study.rows["split"] == "test"], thresholds)
    audit = assemble(
        targets,
        judged_suite(study) or Suite(languages=study.manifest.languages),
        list(measured.values()),
        gap or study.manifest.gap,
        facts,
    )
    return (
        replace(
            audit,
            title=study.title,
            description=sentences(study.manifest.description, study.manifest.credit),
            original_name=study.original,
            notes=(*notes, *remeasured, *audit.notes, *study.manifest.warnings),
            unjudged=unjudged,
            judgements=load_judgements(study),
            adviser=_adviser(study, thresholds),
            may_offend=study.manifest.may_offend,
            caveat=study.manifest.caveat,
            provenance=provenance(study, shown, f"{len(audit.target.rows):,} test rows of {len(study.rows):,}"),
        )
        .showing(shown if names else ())
        .about(study.focus)
    )


def original_scorecard(study: StoredStudy) -> Scorecard | None:
    """Only its rates, which are quick to read. None if it has no results that can be read."""
    with suppress(FairexplainError):
        if (name := study.original) and (measured := StudyStore.of(study, study.model(name)).read(name)):
            targets = study.targets(study.rows[study.rows["split"] == "test"])[:1]
            return assemble(targets, Suite(), [measured], study.manifest.gap).models[0]
    return None


def damaged(study: StoredStudy) -> list[Note]:
    return [note("damaged", cause=problem) for problem in study.problems]


def _adviser(study: StoredStudy, thresholds: Thresholds) -> Adviser:
    loaded = {name: StudyStore.of(study, model).load_validation() for name, model in study.models.items()}
    rows = study.rows[study.rows["split"] == "validation"]
    is_as_stored = study.threshold(thresholds) == study.threshold(None)  # a ladder's prices hold at that alone
    return Adviser(
        partial(stored_ladders, study) if is_as_stored else lambda *_: [],
        {each.name: each for each in study.targets(rows, thresholds)} if len(rows) else {},
        {name: each for name, each in loaded.items() if each},
        partial(_objections, study, cache(partial(Harmless.about, study.manifest.groups, study.language))),
    )


def _objections(
    study: StoredStudy, sentences: Callable[[], Harmless], start: Scorecard, model: Scorecard
) -> tuple[Note, ...]:
    """To a model that is no step of a ladder."""
    both = [study.model(each.name) for each in (start, model)]
    if (made := both[1].record.mended) and not made.ladder:
        return (note("untried_fix"),)
    if not all(each.record.is_network for each in both) or (harmless := sentences()).is_empty:
        return ()
    before, after = (StudyStore.of(study, each).load_sentences(harmless.texts) for each in both)
    if before is None or after is None:
        return (UNTRIED_MODEL,)
    return harmless.objections_to_retraining(
        margins(before, start.answers.outputs, start.target), margins(after, model.answers.outputs, start.target)
    )


def with_history(study: StoredStudy, measured: Measured) -> Measured:
    """With what the study knows of how the model was made."""
    model = study.model(measured.name)
    record = model.record
    return replace(
        measured,
        version=stored_version(study, model),
        mitigated=record.method not in UNMITIGATED,
        refitted=bool(record.mended),
        start=study.name_of(record.start_id),
        baseline=study.baseline_of(model),
        exempt=record.settings.exempt_words if record.settings else (),
        scores_only=record.kind == "scores",
        corrected=record.kind == "correction",
        fitted=record.kind == "correction" and not study.manifest.recipe.helper,
        guesses_group=record.guesses_group,
    )


def attention_was_trained(study: StoredStudy, model: StoredModel) -> bool:
    """In its own run, or in one that it continues."""
    return any("attention" in needs_of(each.record.method) for each in study.lineage(model))
