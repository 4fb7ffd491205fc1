"""Stored frontiers, with each point's change of the last layer."""

from contextlib import suppress

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from fairexplain.errors import FairexplainError
from fairexplain.metrics.frontiers import Frontier
from fairexplain.metrics.targets import GapKind
from fairexplain.studies import files, results
from fairexplain.studies.study import Study
from fairexplain.studies.suites import judged_suite

_POINTS, _CHANGES = "frontier.json", "changes.safetensors"


def load_frontier(study: Study, start_id: str, kind: GapKind) -> tuple[Frontier, np.ndarray] | None:
    """None if it is missing or damaged, or if the cues have been judged otherwise since."""
    with suppress(FairexplainError, OSError, SafetensorError):
        if folder := results.find(study, start_id, _name(study, kind)):
            return files.read_record(folder / _POINTS, Frontier), load_file(folder / _CHANGES)["changes"]
    return None


def save_frontier(study: Study, start_id: str, frontier: Frontier, changes: np.ndarray) -> None:
    if (target := study.output / results.key(study, start_id, _name(study, frontier.kind))).exists():
        files.discard(target)
    with files.staged(target) as draft:
        files.write_record(draft / _POINTS, frontier, indent=None)
        save_file({"changes": changes}, draft / _CHANGES)


def _name(study: Study, kind: GapKind) -> str:
    cues = suite.tested if (suite := judged_suite(study)) else ()
    judged = files.digest(*(f"{cue.term} {cue.predicts_a_label}" for cue in cues))
    return results.for_target(study, f"frontier-{kind}-{judged}")
