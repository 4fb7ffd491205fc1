"""Checking what a user asks for, before anything is queued."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from fairexplain import limits
from fairexplain.data.words import word_list
from fairexplain.errors import FairexplainError
from fairexplain.jobs.queue import promised_names
from fairexplain.jobs.records import Request
from fairexplain.metrics.targets import parse_gap
from fairexplain.metrics.tradeoffs import DEFAULT_BUDGET, check_budget
from fairexplain.mitigations.registry import default_start, mitigations_of, parse_method
from fairexplain.mitigations.settings import Settings
from fairexplain.studies.analyses import Faithfulness
from fairexplain.studies.frontiers import load_frontier
from fairexplain.studies.manifest import HELPER, MEND, Goal
from fairexplain.studies.study import Study
from fairexplain.studies.texts import rows_with_texts, training_rows

SWEEP_LAMBDAS = (0.0, 1.0, 2.0, 5.0, 10.0, 20.0)
FAITHFULNESS_ROWS = 100


def retrain_request(
    study: Study, method: str, changes: Mapping[str, Any], *, start: str | None = None, name: str | None = None
) -> Request:
    method = parse_method(method)
    if changes.get("ibm_lambda") is not None and "ibm" not in mitigations_of(method):
        raise FairexplainError(f"λ is the weight of ibm, which {method} does not include.")
    settings = _settings(study, changes)
    name = name or _free_name(study, f"{method}-{settings.ibm_lambda:g}" if "ibm" in method else method)
    study.new_model_folder(name)
    start = _start(study, method, start)
    settings.check_length(training_rows(study), from_trained=bool(start))
    return Request(
        task="retrain", study=study.name, target=study.focus, model=name, method=method, start=start, settings=settings
    )


def mend_request(
    study: Study,
    *,
    start: str | None = None,
    gap: str | None = None,
    budget: float | None = None,
    point: int | None = None,
    name: str | None = None,
) -> Request:
    budget = check_budget(DEFAULT_BUDGET if budget is None else budget)
    goal = Goal(gap=parse_gap(gap) or study.manifest.gap, budget=budget).changed(point=point)
    model = study.model(str(_start(study, "control", start)))
    if point is not None and point >= len(
        stored[0].points if (stored := load_frontier(study, model.record.id, goal.gap)) else ()
    ):
        raise FairexplainError(
            f"There is no point {point} on a stored frontier of {model.name}. Mend to a budget first."
        )
    name = name or _free_name(study, "mended")
    study.new_model_folder(name)
    return Request(
        task="mend", study=study.name, target=study.focus, model=name, method=MEND, start=model.name, goal=goal
    )


def sweep_request(
    study: Study, method: str, changes: Mapping[str, Any], *, start: str | None = None, lambdas: Sequence[float] = ()
) -> Request:
    method = parse_method(method)
    if "ibm" not in mitigations_of(method):
        raise FairexplainError(f"A sweep varies λ, the weight of ibm, which {method} does not include.")
    settings = _settings(study, changes)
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


def faithfulness_request(study: Study, model: str = HELPER, rows: int = FAITHFULNESS_ROWS) -> Request:
    if rows < 2:
        raise FairexplainError("Faithfulness needs at least 2 rows.")
    rows_with_texts(study, "validation")
    return Request(task="faithfulness", study=study.name, start=study.model(model).name, rows=rows)


def measure_request(study: Study) -> Request:
    rows_with_texts(study, "test")
    return Request(task="measure", study=study.name)


def is_full_search(study: Study, found: Faithfulness | None) -> bool:
    enough = min(FAITHFULNESS_ROWS, (study.rows["split"] == "validation").sum())
    return bool(found and found.is_search and found.rows >= enough)


def _settings(study: Study, changes: Mapping[str, Any]) -> Settings:
    settings = study.manifest.recipe.settings.changed(**changes)
    settings.check_limits()
    exempt = word_list(settings.exempt_words)
    limits.check(len(exempt), limits.EXEMPT_WORDS, "exempt words")
    return settings.changed(exempt_words=exempt)


def _start(study: Study, method: str, start: str | None) -> str | None:
    """Also checks that the texts and the helper are there, which every run needs."""
    rows_with_texts(study, "validation")
    helper = study.helper
    start = study.model(start).name if start else default_start(method, study.models)
    if start == helper.name:
        raise FairexplainError("The helper predicts the group, so a model of the label can't start from it.")
    if start and not study.model(start).record.is_network:
        raise FairexplainError(
            f"{start} is no Hugging Face model, so it can't be changed here. `fairexplain rebalance` gives its owner "
            "a table to retrain on, and `fairexplain train --method vanilla` trains a model that can be."
        )
    return start


def _free_name(study: Study, wanted: str) -> str:
    taken = study.taken_names() | promised_names(study.name)
    names = (wanted if number == 1 else f"{wanted}-run{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
