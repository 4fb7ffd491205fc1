"""Stored ladders, with what each step changes: the last layer, or a correction's table."""

from contextlib import suppress

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from fairexplain import files
from fairexplain.audit.rates import ERRORS
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import Traced
from fairexplain.fixes.ladders import Aim, Fix, Ladder
from fairexplain.process import is_first_process
from fairexplain.workspace import results
from fairexplain.workspace.loader import read_record, with_the_start
from fairexplain.workspace.results import judged_suite
from fairexplain.workspace.study import StoredModel, StoredStudy

_STEPS, _CHANGES = "frontier.json", "changes.safetensors"
_RECOMMENDED: tuple[Fix, ...] = ("threshold", "correct", "mend")  # a guessed group is only ever a user's choice


def load_ladder(study: StoredStudy, start: StoredModel, fix: Fix, aim: Aim) -> Traced | None:
    """None if it is missing or damaged, or if it rests on cues that have been judged otherwise since."""
    with suppress(FairexplainError, OSError):
        if folder := results.find(study, start.record.id, _name(study, fix, aim)):
            return read_record(folder / _STEPS, Traced)
    return None


def load_changes(study: StoredStudy, start: StoredModel, ladder: Ladder) -> np.ndarray | None:
    """Of a mend: each step's change of the last layer."""
    with suppress(FairexplainError, OSError, SafetensorError):
        if folder := results.find(study, start.record.id, _name(study, ladder.fix, ladder.aim)):
            return with_the_start(load_file(folder / _CHANGES)["changes"], len(ladder.steps))
    return None


def save_ladder(study: StoredStudy, start: StoredModel, traced: Traced, changes: np.ndarray | None = None) -> None:
    if not is_first_process():
        return
    name = _name(study, traced.ladder.fix, traced.ladder.aim)
    if (target := study.output / results.key(study, start.record.id, name)).exists():
        files.discard(target)
    with files.staged(target) as draft:
        files.write_record(draft / _STEPS, traced, indent=None)
        if changes is not None:
            save_file({"changes": changes}, draft / _CHANGES)


def stored_ladders(study: StoredStudy, target: str, start: str, aim: Aim) -> list[Ladder]:
    """Those that may be recommended, with the names of the steps that have been made."""
    study, first = study.about(target), study.model(start)
    made = {
        (mended.goal.fix, mended.goal.point, mended.ladder): model.name
        for model in study.models.values()
        if (mended := model.record.mended)
        and (model.record.start_id, mended.goal.aim) == (first.record.id, aim)
        and model.record.target in (None, target)
    }

    def named(ladder: Ladder) -> Ladder:
        steps = (
            step.changed(model=made.get((ladder.fix, at, ladder.id))) for at, step in enumerate(ladder.steps[1:], 1)
        )
        return ladder.changed(steps=(ladder.steps[0], *steps))

    found = (load_ladder(study, first, fix, aim) for fix in _RECOMMENDED if aim in ERRORS or fix == "mend")
    return [named(each.ladder) for each in found if each and not each.ladder.is_outdated]


def _name(study: StoredStudy, fix: Fix, aim: Aim) -> str:
    if aim in ERRORS:
        return results.for_target(study, f"ladder-{fix}-{aim}")
    cues = suite.tested if (suite := judged_suite(study)) else ()
    judged = files.digest(*(f"{cue.term} {cue.predicts_a_label}" for cue in cues))
    return results.for_target(study, f"frontier-{aim}-{judged}")
