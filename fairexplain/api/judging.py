"""A user's own cues, and their rulings on the data's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

from fairexplain.api import options
from fairexplain.api.options import Option, listed, optional_name
from fairexplain.api.training import run_job
from fairexplain.cues.census import Census
from fairexplain.cues.suite import Cue, Judgements
from fairexplain.cues.terms import as_term, unknown_in
from fairexplain.data.labelling import has_labels
from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError
from fairexplain.models.code import forget_files_run
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.results import change_judgements, load_judgements, load_suite
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import rows_with_texts, study_texts

Rulings = Mapping[str, bool | None]  # None takes a ruling back


def _terms(meaning: str, parse: Callable[[list[str]], object] | None = None) -> Option:
    return Option(f"{meaning} Repeat for more.", list[str], parse=parse)


def _affirmed(terms: list[str]) -> dict[str, bool]:
    return dict.fromkeys(terms, True)


def judge(
    study: options.Study,
    *,
    add: Annotated[Sequence[str] | Mapping[str, str | None], _terms("A word or phrase to test too.")] = (),
    direct: Annotated[Rulings | None, _terms("A cue that names a group.", _affirmed)] = None,
    evidence: Annotated[Rulings | None, _terms("A cue that is fair evidence for the label.", _affirmed)] = None,
    forget: Annotated[Sequence[str], _terms("A cue to leave to the data again.")] = (),
    wrong_labels: Mapping[int, bool] | None = None,
    target: options.Target = None,
    progress: Progress = SILENT,
) -> None:
    """Add cues to a study and test them, or overrule whether one is direct or evidence. `add` may give their groups.

    `wrong_labels` marks rows whose label for the target is wrong, or takes a mark back.
    """
    opened, groups = open_study(study), dict(add) if isinstance(add, Mapping) else dict.fromkeys(listed(add))
    ruled = load_judgements(opened)
    known = {*ruled.direct, *ruled.evidence, *(cue.term for cue in ruled.added)}
    given = {as_term(term) for term in (*groups, *(direct or ()), *(evidence or ()))}
    for term in map(as_term, listed(forget)):
        if term in given or term not in known:
            reason = "is also given to another option" if term in given else "was neither added nor ruled on"
            raise FairexplainError(f"“{term}” can't be forgotten: it {reason}.")
    mark_labels(opened.about(optional_name(target)), wrong_labels or {})
    if request := judge_cues(opened, add=groups, forget=listed(forget), direct=direct, evidence=evidence):
        forget_files_run()
        run_job(request, False, progress)


def judge_cues(
    study: StoredStudy,
    *,
    add: Mapping[str, str | None] | None = None,
    forget: Sequence[str] = (),
    direct: Rulings | None = None,
    evidence: Rulings | None = None,
) -> Request | None:
    """`add` gives each new cue's group, or None to let the data say. Returns the job that tests them, if any."""
    added, removed = _cues(study, add) if add else [], set(map(as_term, forget))
    rulings = [{as_term(term): ruling for term, ruling in (each or {}).items()} for each in (direct, evidence)]

    def change(old: Judgements) -> Judgements:
        kept = {cue.term: cue for cue in (*old.added, *added) if cue.term not in removed}
        is_direct, is_evidence = (
            {term: ruling for term, ruling in (own | new).items() if ruling is not None and term not in removed}
            for own, new in zip((old.direct, old.evidence), rulings, strict=True)
        )
        return old.changed(added=tuple(kept.values()), direct=is_direct, evidence=is_evidence)

    if added or removed or any(rulings):
        change_judgements(study, change)
    return Request(task="measure", study=study.name) if added else None


def unknown_terms(study: StoredStudy, typed: Sequence[str]) -> list[Note]:
    suite, texts = load_suite(study), study_texts(study)
    terms = [term for term in map(as_term, typed) if not suite or term not in suite.by_term]
    return [] if texts is None else unknown_in(texts, terms)


def _cues(study: StoredStudy, groups: Mapping[str, str | None]) -> list[Cue]:
    if groups and not has_labels(study.rows):
        raise FairexplainError(f"{study.name} has no labels, and a cue is one among texts with the same label.")
    census, suite, cues = (
        Census(rows_with_texts(study), study.manifest.all_attributes, study.language, study.labelling),
        load_suite(study),
        [],
    )
    for typed, named in groups.items():
        if (group := matching(named, census.groups) if named else None) is None and named:
            raise FairexplainError(f"{study.name} has no group {named!r}. It has: {', '.join(census.groups)}.")
        known = suite.by_term.get(as_term(typed)) if suite and not group else None
        cues.append(known.changed(tested=True, added=True) if known else census.added_cue(as_term(typed), group))
    return cues


def mark_labels(study: StoredStudy, wrong: Mapping[int, bool]) -> None:
    """Marks rows' labels as wrong, or takes a mark back. No label is changed."""
    if strange := [row for row in wrong if row not in study.rows.index]:
        raise FairexplainError(f"{study.name} has no row {strange[0]!r}. Its rows are 0 to {len(study.rows) - 1}.")

    def change(old: Judgements) -> Judgements:
        marks = dict.fromkeys(old.wrong_labels.get(study.target_name, ()), True) | dict(wrong)
        rows = tuple(sorted(int(row) for row, is_wrong in marks.items() if is_wrong))
        return old.changed(wrong_labels=old.wrong_labels | {study.target_name: rows})

    if wrong:
        change_judgements(study, change)
