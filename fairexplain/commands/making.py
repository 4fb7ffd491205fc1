"""Making studies, and running the jobs that add to them."""

from typing import Any

from fairexplain.audit.targets import DEFAULT_GAP, checked_thresholds, parse_gap
from fairexplain.data.labelled import LabelledTable
from fairexplain.errors import FairexplainError
from fairexplain.progress import SILENT, Progress
from fairexplain.workspace.catalog import new_study_folder
from fairexplain.workspace.creating import create_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.jobs.records import Request
from fairexplain.workspace.jobs.worker import run_here
from fairexplain.workspace.opening import is_in_memory_function
from fairexplain.workspace.plan import Plan


def plan(gap: str | None, *, background: bool = False, **choices: Any) -> Plan:
    choices["decision_threshold"] = checked_thresholds(choices.get("decision_threshold"))
    if background and is_in_memory_function(choices.get("model")):
        raise FairexplainError("A job in the background can't reach a function in memory. Name it as FILE.py:NAME.")
    return Plan(gap=parse_gap(gap) or DEFAULT_GAP, **choices)


def create(name: str, rows: LabelledTable | None, plan: Plan) -> Request:
    """Store the study, and return the request for the job that trains and measures it."""
    new_study_folder(name)
    if not rows:
        raise FairexplainError("A study needs a table (--data).")
    study = create_study(name, rows, plan)
    return Request(task="build" if study.manifest.recipe.helper else "measure", study=study.name)


def run(request: Request, *, background: bool, progress: Progress = SILENT) -> str | None:
    """The job's id. In the foreground it returns when the job is done."""
    job = queue.submit(request) if background else run_here(request, progress)
    return job.id if job else None
