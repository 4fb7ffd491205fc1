"""Stored frontiers and ladders, with what each point changes: the last layer, or a correction's table."""

from contextlib import suppress

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from fairexplain import files
from fairexplain.audit.rates import Error
from fairexplain.audit.targets import GapKind
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Corrections
from fairexplain.fixes.frontiers import Frontier
from fairexplain.fixes.ladders import Fix
from fairexplain.process import is_first_process
from fairexplain.records import Record
from fairexplain.workspace import results
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.results import judged_suite
from fairexplain.workspace.study import StoredStudy

_POINTS, _CHANGES = "frontier.json", "changes.safetensors"


def load_frontier(study: StoredStudy, start_id: str, kind: GapKind) -> tuple[Frontier, np.ndarray] | None:
    """None if it is missing or damaged, or if the cues have been judged otherwise since."""
    with suppress(FairexplainError, OSError, SafetensorError):
        if folder := results.find(study, start_id, _name(study, kind)):
            return read_record(folder / _POINTS, Frontier), load_file(folder / _CHANGES)["changes"]
    return None


def save_frontier(study: StoredStudy, start_id: str, frontier: Frontier, changes: np.ndarray) -> None:
    _save(study, start_id, _name(study, frontier.kind), frontier, changes)


def load_ladder(
    study: StoredStudy, start_id: str, fix: Fix, error: Error
) -> tuple[Corrections, np.ndarray | None] | None:
    with suppress(FairexplainError, OSError, SafetensorError):
        if folder := results.find(study, start_id, results.for_target(study, f"ladder-{fix}-{error}")):
            changes = load_file(folder / _CHANGES)["changes"] if fix == "mend" else None
            return read_record(folder / _POINTS, Corrections), changes
    return None


def save_ladder(study: StoredStudy, start_id: str, found: Corrections, changes: np.ndarray | None = None) -> None:
    _save(study, start_id, results.for_target(study, f"ladder-{found.ladder.fix}-{found.ladder.error}"), found, changes)


def _save(study: StoredStudy, start_id: str, name: str, record: Record, changes: np.ndarray | None) -> None:
    if not is_first_process():
        return
    if (target := study.output / results.key(study, start_id, name)).exists():
        files.discard(target)
    with files.staged(target) as draft:
        files.write_record(draft / _POINTS, record, indent=None)
        if changes is not None:
            save_file({"changes": changes}, draft / _CHANGES)


def _name(study: StoredStudy, kind: GapKind) -> str:
    cues = suite.tested if (suite := judged_suite(study)) else ()
    judged = files.digest(*(f"{cue.term} {cue.predicts_a_label}" for cue in cues))
    return results.for_target(study, f"frontier-{kind}-{judged}")
