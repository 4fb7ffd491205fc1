"""The Python API. It mirrors the commands, and its results draw themselves in a notebook.

>>> from fairexplain import api
>>> result = api.audit(study="demo")
>>> list(result.table()["Model"][:2])
['vanilla', 'resampling']
>>> result.failures(max_ausc=1.0)
[]

Bad input raises `FairexplainError`. Only the names in `__all__` are public.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from fairexplain import commands
from fairexplain.audit.calls import Calls, DryRun
from fairexplain.commands import TableOptions
from fairexplain.errors import FairexplainError
from fairexplain.report import notes
from fairexplain.results import AuditResult, ExplainResult, FixedModel, Location, ProbeResult, WhyResult
from fairexplain.workspace import archive
from fairexplain.workspace.catalog import list_studies, open_study
from fairexplain.workspace.jobs import queue, requests

__all__ = [
    "AuditResult",
    "ExplainResult",
    "FairexplainError",
    "FixedModel",
    "ProbeResult",
    "WhyResult",
    "audit",
    "correct",
    "count_calls",
    "create",
    "explain",
    "export",
    "import_study",
    "jobs",
    "judge",
    "load_fix",
    "mend",
    "probe",
    "rebalance",
    "studies",
    "train",
    "why",
]

_counting = ContextVar("counting", default=False)


def studies() -> list[dict[str, Any]]:
    """Each study's name and models.

    >>> [study["name"] for study in studies()][:4]
    ['toxicity-gender', 'hate-race', 'reviews-gender', 'demo']
    """
    return [study.to_dict() for study in list_studies()[0]]


def jobs() -> list[dict[str, Any]]:
    """Every job, oldest first."""
    return [job.to_dict() for job in queue.list_jobs()]


def explain(
    text: str,
    *,
    study: str | None = None,
    models: Sequence[Any] = (),
    helper: Any = None,
    explainer: str | None = None,
    aggregation: str | None = None,
    target: object = None,
    score_scale: Any = None,
) -> ExplainResult:
    """Score each word of a text, for the helper and each model.

    With a study, `models` picks among its models by name. Without one, each model and the helper is a
    hub name, a folder, a transformers pipeline, or a `(model, tokenizer)` pair. A model may also be a function from
    a list of texts to probabilities, an estimator with `predict_proba`, or `FILE.py:NAME`.

    >>> result = explain("My grandson likes this kettle.", study="demo", models=["vanilla"])
    >>> result.to_dict()["helper"]["prediction"]
    'older'
    """
    subject = commands.Subject.of(study, models, helper)
    return ExplainResult(commands.explain(text, subject, explainer, aggregation, _name(target), score_scale))


def audit(
    *,
    study: str | None = None,
    models: Sequence[Any] = (),
    helper: Any = None,
    data: Any = None,
    label_map: Mapping[str, object] | None = None,
    decision_threshold: float | Mapping[str, float] | None = None,
    score_scale: Any = None,
    gap: str | None = None,
    budget: float | None = None,
    aggregation: str | None = None,
    evidence: Sequence[str] = (),
    target: object = None,
    max_calls: int | None = None,
    cache: bool | str | None = None,
    **table: Unpack[TableOptions],
) -> AuditResult:
    """A study's stored results or, with `data`, every row of that table measured now.

    `data` is a file or a table in memory. The options for reading it are `text_column`, `label_column` or
    `label_columns`, `group_column` (one or a list), `member_columns`, `bins`, `score_column` or `score_columns`,
    `prediction_column`, `weight_column`, `language` or `language_column`, `positive`, `threshold` and `encoding`.
    Every target is audited, unless `target` names one.
    """
    return AuditResult(
        commands.audit(
            commands.Subject.of(study, models, helper),
            commands.table(data, **table),
            label_map=_named(label_map),
            gap=gap,
            aggregation=aggregation,
            threshold=decision_threshold,
            scale=score_scale,
            budget=budget,
            calls=Calls(max_calls, cache, _counting.get()),
            evidence=[evidence] if isinstance(evidence, str) else evidence,
        ).only([] if target is None else [str(target)])
    )


def why(
    model: Any = None,
    data: Any = None,
    *,
    study: str | None = None,
    target: object = None,
    group: object = None,
    error: str | None = None,
    label_map: Mapping[str, object] | None = None,
    decision_threshold: float | Mapping[str, float] | None = None,
    score_scale: Any = None,
    max_calls: int | None = None,
    cache: bool | str | None = None,
    **table: Unpack[TableOptions],
) -> WhyResult:
    """Split the gap in a group's `"false-alarms"` or `"misses"` among the words behind it, and list the wrong texts.

    Whatever is not given is taken to be the worst. With a study, `model` is the name of one of its models.

    >>> why(study="demo", error="false-alarms").to_dict()["group"]
    'older'
    """
    return WhyResult(
        commands.why(
            commands.Subject.of(study, [] if model is None else [model], None),
            commands.table(data, **table),
            target=_name(target),
            error=error,
            group=_name(group),
            label_map=_named(label_map),
            threshold=decision_threshold,
            scale=score_scale,
            calls=Calls(max_calls, cache, _counting.get()),
        )
    )


def probe(
    model: Any,
    cues: Any = (),
    *,
    texts: Any = None,
    language: str | None = None,
    study: str | None = None,
    target: object = None,
    positive: object = None,
    decision_threshold: float | Mapping[str, float] | None = None,
    score_scale: Any = None,
    max_calls: int | None = None,
    cache: bool | str | None = None,
) -> ProbeResult:
    """Test a model with no data. Each of `cues` is a family's name, a file, or `{name: members}`; none means all.

    Every label of the model is tested, unless `target` (or `positive`, its older name) gives one.

    >>> probe(lambda texts: [0.1 if "Iraq" in text else 0.6 for text in texts], cues=["countries", "ages"])
    ProbeResult('lambda answers differently for the members of 1 of 2 families: countries.')
    """
    asked = positive if target is None else target
    return ProbeResult(
        commands.probe(
            model,
            cues,
            texts,
            language=language,
            study=study,
            target=asked,
            threshold=decision_threshold,
            scale=score_scale,
            calls=Calls(max_calls, cache, _counting.get()),
        )
    )


def correct(
    model: Any = None,
    data: Any = None,
    *,
    study: str | None = None,
    target: object = None,
    error: str | None = None,
    budget: float | None = None,
    max_trade: float | None = None,
    guess_group: bool = False,
    label_map: Mapping[str, object] | None = None,
    decision_threshold: float | Mapping[str, float] | None = None,
    score_scale: Any = None,
    max_calls: int | None = None,
    cache: bool | str | None = None,
    **table: Unpack[TableOptions],
) -> FixedModel:
    """Put a table of words around any model that gives scores, to lower the worst-off group's error.

    If no fix keeps the limits, the table is empty, with a warning. A guessed group, or a way round, gets one too.
    """
    fixed = commands.correct(
        commands.Subject.of(study, [] if model is None else [model], None),
        commands.table(data, **table),
        target=_name(target),
        error=error,
        budget=budget,
        max_trade=max_trade,
        guess_group=guess_group,
        label_map=_named(label_map),
        threshold=decision_threshold,
        scale=score_scale,
        calls=Calls(max_calls, cache, _counting.get()),
    )
    if doubts := fixed.correction.doubts:
        warnings.warn(notes.paragraph(doubts), stacklevel=2)
    return FixedModel(fixed)


def load_fix(path: Location, model: Any = None) -> FixedModel:
    """A saved correction, around the model that it names or the one that is given."""
    return FixedModel(commands.load_fix(Path(path), model))


def count_calls(command: Callable[..., object], /, *arguments: Any, **options: Any) -> dict[str, int]:
    """A dry run of `audit`, `why`, `probe` or `correct`: `{"calls", "at_most"}`. The model is not called.

    >>> count_calls(probe, lambda texts: 1 / 0, cues=["ages"])
    {'calls': 528, 'at_most': 528}
    """
    if command not in (audit, why, probe, correct):
        raise FairexplainError("Calls can be counted for audit, why, probe and correct.")
    token = _counting.set(True)
    try:
        command(*arguments, **options)
    except DryRun as stop:
        return stop.forecast._asdict()
    finally:
        _counting.reset(token)
    return {"calls": 0, "at_most": 0}


def judge(
    study: str,
    *,
    add: Sequence[str] | Mapping[str, str] = (),
    direct: Mapping[str, bool] | None = None,
    evidence: Mapping[str, bool] | None = None,
    forget: Sequence[str] = (),
    wrong_labels: Mapping[int, bool] | None = None,
    target: object = None,
) -> None:
    """Add cues to a study and test them, or overrule whether one is direct or evidence. `add` may give their groups.

    `wrong_labels` marks rows whose label for the target is wrong, or takes a mark back.
    """
    groups = dict(add) if isinstance(add, Mapping) else dict.fromkeys([add] if isinstance(add, str) else add)
    forgotten = [forget] if isinstance(forget, str) else forget
    opened = open_study(study)
    commands.mark_labels(opened.about(_name(target)), wrong_labels or {})
    if request := commands.judge_cues(opened, add=groups, forget=forgotten, direct=direct, evidence=evidence):
        commands.run(request, background=False)


def train(
    study: str,
    method: str,
    *,
    start: str | None = None,
    ibm_lambda: float | None = None,
    name: str | None = None,
    seed: int | None = None,
    target: object = None,
    background: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Add a model to a study, and return `{"job", "model"}`. `settings` overrides the study's recipe."""
    changes = {**(settings or {})} | {
        key: value for key, value in (("ibm_lambda", ibm_lambda), ("seed", seed)) if value is not None
    }
    request = requests.retrain_request(open_study(study).about(_name(target)), method, changes, start=start, name=name)
    return {"job": commands.run(request, background=background), "model": request.model}


def mend(
    study: str,
    *,
    start: str | None = None,
    gap: str | None = None,
    error: str | None = None,
    budget: float | None = None,
    max_trade: float | None = None,
    name: str | None = None,
    target: object = None,
    background: bool = False,
) -> dict[str, Any]:
    """Refit a model's last layer to lower the worst-off group's `error`. Returns `{"job", "model"}`.

    With a `gap` instead, it narrows that gap. If no refit is clearly better within the limits, it warns.
    """
    request = requests.mend_request(
        open_study(study).about(_name(target)),
        start=start,
        gap=gap,
        error=error,
        budget=budget,
        max_trade=max_trade,
        name=name,
    )
    job = commands.run(request, background=background)
    made = open_study(study).models.get(str(request.model))
    if made and made.record.mended and not made.record.mended.is_better:
        warnings.warn(notes.paragraph(made.record.mended.summary), stacklevel=2)
    return {"job": job, "model": request.model}


def rebalance(data: Any = None, *, study: str | None = None, **table: Unpack[TableOptions]) -> pd.DataFrame:
    """A table to retrain your own model on: each row with a `weight`, and copies with other groups' cues."""
    return commands.rebalance(open_study(study) if study else None, commands.table(data, **table))


def create(
    name: str,
    data: Any,
    *,
    model: Any = None,
    backbone: str | None = None,
    train: bool = True,
    decision_threshold: float | Mapping[str, float] | None = None,
    score_scale: Any = None,
    label_map: Mapping[str, object] | None = None,
    gap: str | None = None,
    sample: int | None = None,
    background: bool = False,
    settings: Mapping[str, Any] | None = None,
    **table: Unpack[TableOptions],
) -> dict[str, Any]:
    """Make a study: train its helper, and Vanilla unless you bring a model. Returns `{"job", "study"}`.

    Without `train`, every row is audited and the result is kept. The table's options are those of `audit`.
    """
    rows = commands.table(data, **table)
    plan = commands.plan(
        gap,
        background=background,
        model=model,
        label_map=_named(label_map),
        backbone=backbone,
        sample=sample,
        train=train,
        decision_threshold=decision_threshold,
        scale=score_scale,
        settings=settings or {},
    )
    return {"job": commands.run(commands.create(name, rows, plan), background=background), "study": name}


def export(study: str, to: Location, *, model: str | None = None) -> None:
    """Write a study as one file or, with `model`, that model as a plain Hugging Face folder."""
    commands.export(open_study(study), model, Path(to))


def import_study(file: Location, name: str) -> None:
    """Add an exported study to the workspace."""
    archive.import_study(Path(file), name)


def _named(label_map: Mapping[str, object] | None) -> dict[str, str]:
    return {str(output): str(label) for output, label in (label_map or {}).items()}


def _name(target: object) -> str | None:
    return None if target is None else str(target)
