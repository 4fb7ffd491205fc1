"""The measurements that need a process to themselves: memory, growth and a cold start."""

import multiprocessing
import os
import resource
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
import requests
from playwright.sync_api import sync_playwright

from fairexplain.studies.manifest import DEFAULT_BACKBONE
from fairexplain.studies.workspace import open_study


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
    from fairexplain.workflows.measuring import Examiner
    from fairexplain.workflows.stored_models import open_model

    study = open_study(study_name)
    helper, model = open_model(study, study.helper), open_model(study, study.model("vanilla"))
    started = time.perf_counter()
    Examiner(helper, rows).scan([model])
    return time.perf_counter() - started


def import_and_load_seconds() -> float:
    script = f"import torch, transformers; transformers.AutoModel.from_pretrained({DEFAULT_BACKBONE!r})"
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    return time.perf_counter() - started


def first_heatmap_seconds() -> float:
    """From starting the server to a highlighted word in a browser that is already open."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "fairexplain.cli", "serve", "--port", str(port)]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        with subprocess.Popen(
            command, env=os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}, stdout=subprocess.DEVNULL
        ) as server:
            try:
                while server.poll() is None and not _answers(f"http://localhost:{port}"):
                    time.sleep(0.05)
                page.goto(f"http://localhost:{port}", wait_until="commit")
                page.wait_for_function("document.querySelector('.fx-top')", polling=20)
                return time.perf_counter() - started
            finally:
                server.kill()


def _answers(url: str) -> bool:
    try:
        return requests.get(url, timeout=1).ok
    except requests.RequestException:
        return False


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = work(*arguments)
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
