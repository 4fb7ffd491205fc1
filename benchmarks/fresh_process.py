"""The measurements that need a process to themselves: memory and growth."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import pandas as pd

from fairexplain.process import keep_freed_memory
from fairexplain.workspace.catalog import open_study


def alone(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """What `work` returns, and the peak memory of its process in MB."""
    # Forked from a small server process, since a child's peak starts at its parent's.
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(_with_peak, (work, *arguments))


def hold_models(study_name: str, count: int, text: str) -> None:
    from fairexplain import api

    api.explain(text, study=study_name, models=list(open_study(study_name).models)[:count])


def hold_separate_models(study_name: str, count: int, text: str) -> None:
    from benchmarks.baselines import Plain

    study = open_study(study_name)
    for model in [Plain(study, name) for name in ["helper", *list(study.models)[:count]]]:
        model.token_scores(text)


def scan_seconds(study_name: str, rows: pd.DataFrame) -> float:
    from fairexplain.audit.scanning import Scanner
    from fairexplain.workspace.networks import open_model

    study = open_study(study_name)
    helper, model = open_model(study, study.helper), open_model(study, study.model("vanilla"))
    started = time.perf_counter()
    Scanner(helper, rows["text"]).scan([model])
    return time.perf_counter() - started


def audit_seconds(rows: pd.DataFrame) -> float:
    from benchmarks.plain_commands import estimator
    from fairexplain import api

    model, started = estimator(rows), time.perf_counter()
    api.audit(models=[model], data=rows).to_dict()
    return time.perf_counter() - started


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    keep_freed_memory()
    result = work(*arguments)
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
