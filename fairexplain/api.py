"""The Python API. It mirrors the commands, and its results draw themselves in a notebook.

>>> from fairexplain import api
>>> result = api.audit(study="demo")
>>> list(result.table()["Model"][:2])
['vanilla', 'resampling']
>>> result.failures(max_ausc=1.0)
[]

Bad input raises `FairexplainError`. Only the names in `__all__` are public.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairexplain import commands
from fairexplain.errors import FairexplainError
from fairexplain.jobs import queue, requests
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.explanations import Explanation
from fairexplain.studies import archive, workspace
from fairexplain.views import audit_tables, heatmaps
from fairexplain.views.markup import stylesheet

__all__ = [
    "AuditResult",
    "ExplainResult",
    "FairexplainError",
    "audit",
    "create",
    "explain",
    "export",
    "import_study",
    "jobs",
    "studies",
    "train",
]

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class ExplainResult:
    _explanation: Explanation

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain explain --json` prints."""
        return self._explanation.to_dict()

    def to_html(self) -> str:
        """The heatmaps, as a page that stands alone."""
        return heatmaps.heatmap_page(self._explanation)

    def __repr__(self) -> str:
        return f"ExplainResult({ {model.name: model.prediction for model in self._explanation.models} })"

    def _repr_html_(self) -> str:
        return f"<style>{stylesheet('views')}</style>{heatmaps.heatmaps(self._explanation)}"


@dataclass(frozen=True)
class AuditResult:
    _audit: Audit

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain audit --json` prints."""
        return self._audit.to_dict()

    def table(self) -> pd.DataFrame:
        """A row for each model, with each figure and its 95% interval."""
        return audit_tables.results_table(self._audit).frame()

    def to_html(self) -> str:
        """The report, as one file that opens offline."""
        from fairexplain.views.report import report

        return report(self._audit)

    def failures(self, *, max_ausc: float | None = None, max_gap: float | None = None) -> list[str]:
        """Why the models fail these limits; empty if they pass."""
        return self._audit.failures(max_ausc, max_gap)

    def __repr__(self) -> str:
        return f"AuditResult({audit_tables.headline(self._audit)!r})"

    def _repr_html_(self) -> str:
        table = audit_tables.results_table(self._audit).html()
        return f"<style>{stylesheet('views')}</style>{table}{audit_tables.verdict_cards(self._audit)}"


def studies() -> list[dict[str, Any]]:
    """Each study's name and models.

    >>> [study["name"] for study in studies()][:4]
    ['toxicity-gender', 'hate-race', 'reviews-gender', 'demo']
    """
    return [study.to_dict() for study in workspace.list_studies()[0]]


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
) -> ExplainResult:
    """Score each word of a text, for the helper and each model.

    With a study, `models` picks among its models by name. Without one, each model and the helper is a
    hub name, a folder, a transformers pipeline, or a `(model, tokenizer)` pair.

    >>> result = explain("My grandson likes this kettle.", study="demo", models=["vanilla"])
    >>> result.to_dict()["helper"]["prediction"]
    'older'
    """
    return ExplainResult(commands.explain(text, commands.Subject.of(study, models, helper), explainer, aggregation))


def audit(
    *,
    study: str | None = None,
    models: Sequence[Any] = (),
    helper: Any = None,
    data: Location | pd.DataFrame | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    positive: object = None,
    threshold: float | None = None,
    label_map: Mapping[str, object] | None = None,
    gap: str | None = None,
    aggregation: str | None = None,
) -> AuditResult:
    """A study's stored results or, with `data`, every row of that table measured now."""
    table = commands.table(data, text_column, label_column, group_column, positive, threshold)
    subject = commands.Subject.of(study, models, helper)
    return AuditResult(commands.audit(subject, table, _named(label_map), gap, aggregation))


def train(
    study: str,
    method: str,
    *,
    start: str | None = None,
    ibm_lambda: float | None = None,
    name: str | None = None,
    seed: int | None = None,
    background: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Add a model to a study, and return `{"job", "model"}`. `settings` overrides the study's recipe."""
    changes = {**(settings or {})} | {
        key: value for key, value in (("ibm_lambda", ibm_lambda), ("seed", seed)) if value is not None
    }
    request = requests.retrain_request(workspace.open_study(study), method, changes, start=start, name=name)
    return {"job": commands.run(request, background=background), "model": request.model}


def create(
    name: str,
    data: Location | pd.DataFrame,
    *,
    model: Any = None,
    backbone: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    positive: object = None,
    threshold: float | None = None,
    label_map: Mapping[str, object] | None = None,
    gap: str | None = None,
    sample: int | None = None,
    background: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Make a study: train its helper, and Vanilla unless you bring a model. Returns `{"job", "study"}`."""
    table = commands.table(data, text_column, label_column, group_column, positive, threshold)
    plan = commands.plan(
        gap, model=model, label_map=_named(label_map), backbone=backbone, sample=sample, settings=settings or {}
    )
    return {"job": commands.run(commands.create(name, table, plan), background=background), "study": name}


def export(study: str, to: Location, *, model: str | None = None) -> None:
    """Write a study as one file or, with `model`, that model as a plain Hugging Face folder."""
    commands.export(workspace.open_study(study), model, Path(to))


def import_study(file: Location, name: str) -> None:
    """Add an exported study to the workspace."""
    archive.import_study(Path(file), name)


def _named(label_map: Mapping[str, object] | None) -> dict[str, str]:
    return {str(output): str(label) for output, label in (label_map or {}).items()}
