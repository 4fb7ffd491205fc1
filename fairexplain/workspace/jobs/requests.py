"""Checking what a user asks for, before anything is queued."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from fairexplain import limits
from fairexplain.audit.inquiries import Inquiry
from fairexplain.audit.rates import ERROR_OF, GAP_OF, Error, parse_error
from fairexplain.audit.targets import parse_gap
from fairexplain.data.words import word_list
from fairexplain.errors import FairexplainError
from fairexplain.fixes.ladders import Fix, Limits
from fairexplain.fixes.mitigations.registry import HELPER, default_start, mitigations_of, parse_method
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.workspace.analyses import Faithfulness
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.jobs.queue import promised_names
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.ladders import load_ladder
from fairexplain.workspace.manifest import CORRECT, MEND, Goal
from fairexplain.workspace.opening import why_not_runnable
from fairexplain.workspace.study import StoredModel, StoredStudy
from fairexplain.workspace.texts import rows_with_texts, training_rows

SWEEP_LAMBDAS = (0.0, 1.0, 2.0, 5.0, 10.0, 20.0)
FAITHFULNESS_ROWS = 100


def retrain_request(
    study: StoredStudy, method: str, changes: Mapping[str, Any], *, start: str | None = None, name: str | None = None
) -> Request:
    method = parse_method(method)
    if changes.get("ibm_lambda") is not None and "ibm" not in mitigations_of(method):
        raise FairexplainError(f"λ is the weight of ibm, which {method} does not include.")
    settings = _settings(study, method, changes)
    name = name or _free_name(study, f"{method}-{settings.ibm_lambda:g}" if "ibm" in method else method)
    study.new_model_folder(name)
    start = _start(study, method, start)
    settings.check_length(training_rows(study), from_trained=bool(start))
    return Request(
        task="retrain", study=study.name, target=study.focus, model=name, method=method, start=start, settings=settings
    )


def mend_request(
    study: StoredStudy,
    *,
    start: str | None = None,
    gap: str | None = None,
    error: str | None = None,
    budget: float | None = None,
    max_trade: float | None = None,
    max_group_harm: float | None = None,
    fix: Fix = "mend",
    point: int | None = None,
    name: str | None = None,
) -> Request:
    """A gap alone asks for that gap to be narrowed. Anything else levels up."""
    model, kind, limits = _to_fix(study, start, fix), parse_gap(gap), Limits.given(budget, max_trade, max_group_harm)
    if kind and fix == "mend" and error is None and max_trade is None:
        goal = Goal(gap=kind, budget=limits.budget, max_group_harm=limits.max_group_harm)
    else:
        asked = parse_error(error) or (ERROR_OF.get(kind) if kind else None)
        if kind and (not asked or GAP_OF[asked] != kind):
            raise FairexplainError("Give a gap to narrow, or an error to lower for the worst-off group, and not both.")
        goal = Goal(gap=GAP_OF[asked or worst_error(study, model)], fix=fix, **dict(limits))
    if point is not None and not (
        (stored := load_ladder(study, model, fix, goal.aim)) and point < len(stored.ladder.steps)
    ):
        raise FairexplainError(f"There is no point {point} on a stored ladder of {model.name}. Mend to a budget first.")
    name = name or _free_name(study, "mended" if fix == "mend" else "corrected")
    study.new_model_folder(name)
    facts = {"model": name, "method": MEND if fix == "mend" else CORRECT, "goal": goal.changed(point=point)}
    return Request(task="mend", study=study.name, target=study.focus, start=model.name).changed(**facts)


def trace_request(study: StoredStudy, start: str, error: str, *, guess_group: bool) -> Request:
    made = mend_request(study, start=start, error=error, fix="guess" if guess_group else "correct")
    return Request(task="trace", study=study.name, target=study.focus, start=made.start, goal=made.goal)


def worst_error(study: StoredStudy, model: StoredModel) -> Error:
    """The one that Why opens on."""
    return Inquiry().among([stored_audit(study, [model.name]).model(model.name)])[1].error


def sweep_request(
    study: StoredStudy,
    method: str,
    changes: Mapping[str, Any],
    *,
    start: str | None = None,
    lambdas: Sequence[float] = (),
) -> Request:
    method = parse_method(method)
    if "ibm" not in mitigations_of(method):
        raise FairexplainError(f"A sweep varies λ, the weight of ibm, which {method} does not include.")
    settings = _settings(study, method, changes)
    limits.check(len(lambdas), limits.SWEEP_LAMBDAS, "values of λ")
    settings.check_length(training_rows(study), from_trained=True)
    checked = tuple(settings.changed(ibm_lambda=value).ibm_lambda for value in lambdas or SWEEP_LAMBDAS)
    start = _start(study, method, start)
    return Request(
        task="sweep",
        study=study.name,
        target=study.focus,
        method=method,
        start=start,
        settings=settings,
        lambdas=checked,
    )


def faithfulness_request(study: StoredStudy, model: str = HELPER, rows: int = FAITHFULNESS_ROWS) -> Request:
    if rows < 2:
        raise FairexplainError("Faithfulness needs at least 2 rows.")
    rows_with_texts(study, "validation")
    return Request(task="faithfulness", study=study.name, start=study.model(model).name, rows=rows)


def measure_request(study: StoredStudy) -> Request:
    rows_with_texts(study, "test")
    return Request(task="measure", study=study.name)


def is_full_search(study: StoredStudy, found: Faithfulness | None) -> bool:
    enough = min(FAITHFULNESS_ROWS, (study.rows["split"] == "validation").sum())
    return bool(found and found.is_search and found.rows >= enough)


def _settings(study: StoredStudy, method: str, changes: Mapping[str, Any]) -> Settings:
    settings = study.manifest.recipe.settings_for(method).changed(**changes)
    settings.check_limits()
    exempt = word_list(settings.exempt_words)
    limits.check(len(exempt), limits.EXEMPT_WORDS, "exempt words")
    return settings.changed(exempt_words=exempt)


def _to_fix(study: StoredStudy, start: str | None, fix: Fix) -> StoredModel:
    if fix == "mend":
        return study.model(str(_start(study, "control", start)))
    (model,) = study.chosen([start or study.original or "vanilla"])
    if reason := study.why_not_fixable(model) or why_not_runnable(model):
        raise FairexplainError(reason)
    rows_with_texts(study, "test")
    return model


def _start(study: StoredStudy, method: str, start: str | None) -> str | None:
    """Also checks that the texts and the helper are there, which every run needs."""
    rows_with_texts(study, "validation")
    helper = study.helper
    start = study.model(start).name if start else default_start(method, study.models)
    if start == helper.name:
        raise FairexplainError("The helper predicts the group, so a model of the label can't start from it.")
    if start and not study.model(start).record.is_network:
        raise FairexplainError(
            f"{start} is no Hugging Face model, so it can't be changed here. `fairexplain correct` puts a fix "
            "around it, and `fairexplain rebalance` gives its owner a table to retrain on."
        )
    return start


def _free_name(study: StoredStudy, wanted: str) -> str:
    taken = study.taken_names() | promised_names(study.name)
    names = (wanted if number == 1 else f"{wanted}-run{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
