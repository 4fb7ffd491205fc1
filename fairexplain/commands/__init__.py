"""What the CLI, the API and the dashboard all do. Torch is imported only on the paths that run a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairexplain.building.plan import Plan
from fairexplain.building.worker import run_here
from fairexplain.data.labelled import Columns, LabelledTable, load_table
from fairexplain.data.values import matching
from fairexplain.data.words import check_text
from fairexplain.errors import FairexplainError
from fairexplain.explain.explaining import explain_text
from fairexplain.explain.registry import explainer_named
from fairexplain.jobs import queue
from fairexplain.jobs.records import Request
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.explanations import Explanation
from fairexplain.metrics.outcomes import DEFAULT_GAP, GAP_KINDS, GapKind
from fairexplain.metrics.readings import DEFAULT_AGGREGATION, Aggregation
from fairexplain.progress import SILENT, Progress
from fairexplain.studies import archive, files, workspace
from fairexplain.studies.stored_audit import stored_audit
from fairexplain.studies.study import Study
from fairexplain.studies.texts import study_texts
from fairexplain.studies.workspace import new_study_folder, open_study

if TYPE_CHECKING:
    from fairexplain.models.classifier import Classifier


@dataclass(frozen=True)
class Subject:
    """A study and some of its models' names, or models and a helper from elsewhere."""

    study: Study | None
    models: Sequence[Any] = ()
    helper: Any = None

    @classmethod
    def of(cls, study: str | None, models: Any, helper: Any) -> "Subject":
        is_pair = isinstance(models, tuple) and len(models) == 2 and hasattr(models[1], "tokenize")
        models = list(models) if isinstance(models, list | tuple) and not is_pair else [models]
        if study and helper is not None:
            raise FairexplainError("A study has its own helper. Give a study, or models with a helper.")
        if not study and (not models or helper is None):
            raise FairexplainError("Give a study (--study), or one or more models with a helper (--model, --helper).")
        return cls(open_study(study) if study else None, models, helper)

    def load(self) -> tuple["Classifier", list["Classifier"]]:
        from fairexplain.models.loading import as_classifier
        from fairexplain.models.stored import open_model

        if study := self.study:
            return open_model(study, study.helper), [open_model(study, each) for each in study.chosen(self.models)]
        models = [as_classifier(model) for model in self.models]
        names = [model.name for model in models]
        numbered = [replace(m, name=f"{m.name} {n}") if names.count(m.name) > 1 else m for n, m in enumerate(models, 1)]
        return as_classifier(self.helper), numbered


def table(
    data: Any, text: str | None, label: str | None, group: str | None, positive: object, threshold: float | None
) -> LabelledTable | None:
    if data is None:
        return None
    columns = Columns(
        text=text, label=label, group=group, positive=None if positive is None else str(positive), threshold=threshold
    )
    return load_table(data if isinstance(data, pd.DataFrame) else Path(data), columns)


def plan(gap: str | None, **choices: Any) -> Plan:
    return Plan(gap=_gap_kind(gap) or DEFAULT_GAP, **choices)


def explain(text: str, subject: Subject, explainer: str | None = None, aggregation: str | None = None) -> Explanation:
    check_text(text)
    chosen, reduction = explainer_named(explainer).name if explainer else None, _aggregation(aggregation)
    return explain_text(text, *subject.load(), chosen, reduction)


def audit(
    subject: Subject,
    rows: LabelledTable | None = None,
    label_map: Mapping[str, str] | None = None,
    gap: str | None = None,
    aggregation: str | None = None,
    progress: Progress = SILENT,
) -> Audit:
    study, kind, reduction = subject.study, _gap_kind(gap), _aggregation(aggregation)
    if study and label_map:
        raise FairexplainError("A study's models already answer in its labels, so they take no mapping.")
    if study and not rows and reduction == DEFAULT_AGGREGATION:
        return replace(stored_audit(study, subject.models, kind), texts=study_texts(study))
    from fairexplain.measuring.auditing import audit_models, audit_study

    if study:
        return audit_study(study, subject.models, rows, kind, reduction, progress)
    if not rows:
        raise FairexplainError("Models from outside a study need a table to be audited on (--data).")
    helper, models = subject.load()
    if len(rows.labels) == 1 and (only := matching(rows.labels[0], models[0].labels)):
        # A table of positives alone still has a TPR gap; the model names the other answers.
        rows = replace(rows, labels=(*rows.labels, *(label for label in models[0].labels if label != only)))
    aligned = [model.aligned(rows.labels, label_map) for model in models]
    return audit_models(rows, helper, aligned, kind or DEFAULT_GAP, reduction, progress)


def create(name: str, rows: LabelledTable | None, plan: Plan) -> Request:
    """Store the study, and return the request for the job that trains and measures it."""
    new_study_folder(name)
    if not rows:
        raise FairexplainError("A study needs a table (--data).")
    from fairexplain.building.creating import create_study

    return Request(task="build", study=create_study(name, rows, plan).name)


def run(request: Request, *, background: bool, progress: Progress = SILENT) -> str | None:
    """The job's id. In the foreground it returns when the job is done."""
    job = queue.submit(request) if background else run_here(request, progress)
    return job.id if job else None


def export(study: Study, model: str | None, target: Path) -> None:
    if target.exists() and (not model or not target.is_dir() or any(target.iterdir())):
        raise FairexplainError(f"{target} already exists. Export to a new name.")
    try:
        with files.staged(target.resolve()) as draft:
            if model:
                from fairexplain.building.exporting import export_model

                export_model(study, study.model(model), draft)
            else:
                archive.export_study(study, draft)
    except OSError as error:
        raise FairexplainError(f"Could not write {target}: {files.cause(error)}.") from error


def rename(study: str, model: str | None, new_name: str) -> None:
    queue.check_idle(study)
    if model:
        workspace.rename_model(open_study(study), model, new_name)
    else:
        workspace.rename_study(study, new_name)
        queue.follow_rename(study, new_name)


def delete(study: str, model: str | None) -> None:
    queue.check_idle(study)
    if model:
        workspace.delete_model(open_study(study), model)
    else:
        workspace.delete_study(study)


def _gap_kind(spelling: str | None) -> GapKind | None:
    return _one_of(GAP_KINDS, spelling, "a gap")


def _aggregation(spelling: str | None) -> Aggregation:
    return Aggregation.parse(spelling) if spelling else DEFAULT_AGGREGATION


def _one_of(choices: Sequence[Any], spelling: str | None, what: str) -> Any:
    key = spelling.strip().lower().replace("-", "_").replace(" ", "_") if spelling else None
    if key and key not in choices:
        raise FairexplainError(f"{spelling!r} is not {what}. Use {', '.join(choices)}.")
    return key
