"""The older stored formats. They are upgraded as they are read, and nothing else knows them; no file is rewritten."""

import base64
import hashlib
import json
import math
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from fairexplain import files
from fairexplain.audit import intervals
from fairexplain.audit.accounts import FEWEST_HOLDERS
from fairexplain.audit.baselines import Baseline, SavedModel, unpacked_answers
from fairexplain.audit.comparison import NOT_ASKED
from fairexplain.audit.pushes import SMALLEST_PUSH
from fairexplain.audit.rates import OPPOSITE, Error
from fairexplain.audit.reliance import FLIPS, Deletion, ProxyWord
from fairexplain.audit.responses import Responses
from fairexplain.audit.targets import Target
from fairexplain.cues.edits import KEY
from fairexplain.cues.suite import Cue
from fairexplain.data.identity import is_identity_term
from fairexplain.data.languages.language import Language
from fairexplain.data.words import split_finely
from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import Outputs
from fairexplain.records import FORMAT, first_problem

AnyRecord = TypeVar("AnyRecord", bound=BaseModel)
EARLIER_RESULTS = "test"  # what format 1 named a model's folder of results

Fields = dict[str, Any]
_NO_GROUP_LIMIT = {"max_group_harm": 1}


def upgraded(kind: str, fields: Fields, written: int) -> Fields:
    """`kind` is the name of the record's class, and `written` its format."""
    for latest, upgrades in _UPGRADES.items():
        if written <= latest and kind in upgrades:
            fields = upgrades[kind](fields)
    return fields | {"format": FORMAT}


def with_the_start(changes: np.ndarray, steps: int) -> np.ndarray:
    """Up to format 3, the changes of a mend for a gap left out the start's."""
    return changes if len(changes) == steps else np.concatenate([np.zeros_like(changes[:1]), changes])


def read_baseline(audit: Any) -> Baseline:
    """From what `audit --json` printed, in any release."""

    def saved(model: Fields, about: Fields) -> SavedModel:
        if "keys" in (answers := model.get("answers") or {}):
            return SavedModel.of(model, about, unpacked_answers(answers))
        return SavedModel.of(model, about, partial(_earlier_answers, answers), knows_accuracy=False)

    with suppress(AttributeError, KeyError, TypeError, ValueError, IndexError):
        by_target = {"": audit} | {str(each["label"]): each for each in audit.get("targets", ())}
        found = {
            name: {str(own["name"]): saved(own, each) for own in each["models"]} for name, each in by_target.items()
        }
        if found[""]:
            return found
    raise FairexplainError("The baseline is not an audit. Make one with `fairexplain audit --json > FILE`.")


def _earlier_answers(packed: Fields, target: Target, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to format 3, an audit kept a bit for each row that it answered, which pairs only with those very rows."""
    before, answered = np.full(len(after), NOT_ASKED), np.flatnonzero(after >= 0)
    rows, is_true = target.rows.iloc[answered], target.flagged(target.label_codes[answered])
    keys = [rows["group"].to_numpy(str), is_true, np.asarray(rows.get("hash", rows.index), str)]
    order = np.lexsort([target.flagged(after[answered]), *keys])
    digest = hashlib.blake2b(b"".join(each[order].tobytes() for each in keys[1:]), digest_size=8)
    if packed.get("rows") == digest.hexdigest():
        flagged = np.unpackbits(np.frombuffer(base64.b64decode(packed["flagged"]), np.uint8), count=len(order))
        before[answered[order]] = np.where(flagged, target.code, target.code == 0)
    return before, target.weights


def earlier_responses(rows: pd.DataFrame, labels: tuple[str, ...]) -> Responses:
    """Format 1 kept each row's answer, and whether an edit changed it: the responses of a model with bare labels."""
    outputs, one_hot = Outputs(labels=labels, kind="hard"), np.eye(len(labels))
    if not labels:
        return Responses(outputs, rows[[]])
    edits = {
        (kind, placebo, row, "", ""): one_hot[(rows.at[row, "prediction"] + int(flipped)) % len(labels)]
        for name, (kind, placebo) in FLIPS.items()
        for row, flipped in rows.reindex(columns=[f"{name}_flip"]).iloc[:, 0].dropna().items()
    }
    return Responses(
        outputs,
        pd.DataFrame(one_hot[rows["prediction"]], rows.index, labels),
        pd.DataFrame(list(edits.values()), pd.MultiIndex.from_tuples(list(edits), names=KEY), labels, float),
    )


def earlier_words(removals: pd.DataFrame, identity_terms: Collection[str]) -> tuple[ProxyWord, ...]:
    """The words that format 1 listed, with its figures. No placebo was run beside them, so none is accused."""
    words = []
    for word, own in removals.groupby("word") if len(removals) else ():
        (group, reveals), (label, effects) = (_main_column(own, prefix) for prefix in ("reveal:", "effect:"))
        if len(own) >= 5 and (reveal := intervals.mean(reveals)).low > np.log(1.5):
            direct = is_identity_term(word, identity_terms)
            cue = Cue(term=word, group=group, texts=len(own), reveal=reveal.bounds, direct=direct, tested=False)
            examples = tuple(own["row"].to_numpy()[np.argsort(-effects, kind="stable")[:3]].tolist())
            words.append(
                ProxyWord(cue, label, None, Deletion(intervals.mean(effects).clipped(-1, 1), example_rows=examples))
            )
    return tuple(words)


def _main_column(removals: pd.DataFrame, prefix: str) -> tuple[str, np.ndarray]:
    shifts = removals[[column for column in removals if column.startswith(prefix)]].astype(float)
    main = shifts.mean().idxmax()
    return main.removeprefix(prefix), shifts[main].to_numpy()


def _as_notes(sentences: Collection[str]) -> list[Fields]:
    """Formats 1 and 2 stored sentences."""
    return [{"kind": "as_written", "facts": {"text": text}} for text in sentences]


def _manifest(fields: Fields) -> Fields:
    labelling = {"labels": fields["labels"], "targets": {fields["positive"]: fields["positive"]}}
    return fields | {"labelling": labelling, "warnings": _as_notes(fields.get("warnings", ()))}


def _model(fields: Fields) -> Fields:
    mended = fields.get("mended")
    return fields | {
        "mended": mended and mended | {"summary": _as_notes([mended["summary"]])},
        "paired_on_helper": fields["format"] == 1 and "pairing" in fields["method"].split("+"),
    }


def _worded_frontier(fields: Fields) -> Fields:
    start, *points = (
        each | {"drawbacks": _as_notes(each["drawbacks"])} for each in (fields["start"], *fields["points"])
    )
    return fields | {"start": start, "points": points}


def _as_ladder(fields: Fields) -> Fields:
    """Up to format 3, a ladder was for an error, and a mend for a gap had a frontier of its own."""
    if ladder := fields.get("ladder"):
        # A threshold lay a hair past a score, so it is rounded away from that.
        away = math.ceil if ladder["error"] == "false-alarms" else math.floor
        steps = [
            step
            | {"left": step["worst"], "setting": step["threshold"] and away(1e4 * step["threshold"]) / 1e4}
            | ({**paid, "harm": [paid["harm"]] * 2} if (paid := _harm(step.get("payer"), ladder["error"])) else {})
            for step in ladder["steps"]
        ]
        return fields | {"ladder": ladder | {"aim": ladder["error"], "steps": steps, "is_outdated": True}}
    start = fields["start"]

    def step(point: Fields) -> Fields:
        pushed, cost = start["push"] or 0, -point["accuracy_change"]
        calms_cues = pushed >= SMALLEST_PUSH and (point["push"] or 0) <= pushed / 2 and point["gap"] <= start["gap"]
        helps = (point["narrows_clearly"] or calms_cues) and not point["says_one_thing"]
        return point | {"left": point["gap"], "helps": helps, "cost": (cost, cost)}

    steps = list(map(step, [start, *fields["points"]]))
    return {
        "ladder": {"fix": "mend", "aim": fields["kind"], "held_out": fields["held_out"], "steps": steps}
        | {"is_outdated": True}
    }


def _with_steps(fields: Any) -> Any:
    """Up to format 3, no goal limited a group's harm, and a frontier's points were counted from after its start."""
    if not isinstance(fields, dict):
        return fields
    goal, fields = fields.get("goal"), {name: _with_steps(each) for name, each in fields.items()}
    if not isinstance(goal, dict):
        return fields
    is_on_a_frontier = goal.get("max_trade") is None and goal.get("point") is not None
    return fields | {"goal": goal | _NO_GROUP_LIMIT | ({"point": goal["point"] + 1} if is_on_a_frontier else {})}


def _with_step_notes(fields: Fields) -> Fields:
    """Format 3 described a step in one of four ways."""

    def upgraded_note(kind: str, facts: Fields) -> Fields:
        if kind == "no_fix":
            return {
                "kind": "nothing_offered",
                "facts": {"aim": facts["error"], "group": facts["group"], "before": facts["before"], "any_helps": True},
            }
        if kind == "point":
            own = {"aim": facts["gap"], "helps": facts["is_better"], "lefts": facts["gaps"], "pushes": facts["pushes"]}
            return {"kind": "step", "facts": own | {"is_nearest": False, "cost": -facts["accuracy"]}}
        if kind not in ("levelled", "mildest_fix"):
            return {"kind": kind, "facts": facts}
        own = {name: facts[name] for name in ("group", "trade", "cost")} | {"aim": facts["error"], "helps": True}
        own |= {"is_nearest": kind == "mildest_fix", "lefts": [facts["before"], facts["after"]]}
        return {"kind": "step", "facts": own | _harm(facts.get("payer"), facts["error"])}

    return fields | {
        "summary": [upgraded_note(each["kind"], each.get("facts", {})) for each in fields.get("summary", ())]
    }


def _harm(payer: tuple[str, float] | None, error: Error) -> Fields:
    return {"harmed": (payer[0], OPPOSITE[error]), "harm": payer[1]} if payer else {}


def _mended(fields: Fields) -> Fields:
    return _with_steps(fields | {"mended": fields.get("mended") and _with_step_notes(fields["mended"])})


def _correction(fields: Fields) -> Fields:
    limits = fields["limits"]
    return _with_step_notes(fields) | {"error": limits["error"], "limits": limits | _NO_GROUP_LIMIT}


def _with_cues(name: str) -> Callable[[Fields], Fields]:
    """A cue was evidence for one label at most, and it was not kept which word of a phrase made it so."""

    def upgraded_cue(cue: Fields, dialect: frozenset[str]) -> Fields:
        labels = list(filter(None, [cue.get("evidence_for")]))
        is_phrase, is_dialect = len(split_finely(cue["term"])) > 1, not dialect.isdisjoint(cue["term"].split())
        return cue | {"evidence_for": labels, "by_another_word": bool(labels) and is_phrase, "dialect": is_dialect}

    def upgrade(fields: Fields) -> Fields:
        dialect = Language().dialect
        return fields | {name: [upgraded_cue(cue, dialect) for cue in fields.get(name, ())]}

    return upgrade


def _suite(fields: Fields) -> Fields:
    return _with_cues("cues")(fields) | {"finely_split": True}


def _blames(fields: Fields) -> Fields:
    """Up to format 3, an account shared each wrong text equally among the words that cleared it, however rare."""
    checked = fields["check"]["words"]
    causes = [
        {"name": word, "exposure": held, "is_checked": word in checked, "is_rare": sum(held) < FEWEST_HOLDERS}
        for word, held in fields["exposure"].items()
    ]
    changes = {row: {word: 1 / len(words) for word in words} for row, words in fields["texts"].items()}
    return fields | {"causes": causes, "changes": changes, "untried": None, "is_partial": True}


# By the latest format that needs them.
_UPGRADES: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    2: {
        "Manifest": _manifest,
        "ModelRecord": _model,
        "Traced": _worded_frontier,
        "Suite": _suite,
        "Judgements": _with_cues("added"),
    },
    3: {
        "Manifest": _with_steps,
        "Job": _with_steps,
        "ModelRecord": _mended,
        "Traced": _as_ladder,
        "Blames": _blames,
        "Correction": _correction,
    },
}


def read_record(path: Path, kind: type[AnyRecord]) -> AnyRecord:
    try:
        fields = json.loads(files.patiently(path.read_bytes))
        # Format 3 kept that of a stored ladder one level down.
        written = fields.get("format", fields.get("ladder", {}).get("format")) if isinstance(fields, dict) else None
        if isinstance(written, int) and written > FORMAT:
            raise FairexplainError(
                f"{files.short_name(path)} is in format {written}, and this version reads up to {FORMAT}. "
                "Upgrade fairexplain to open it."
            )
        return kind.model_validate(upgraded(kind.__name__, fields, written) if isinstance(written, int) else fields)
    except ValidationError as error:
        raise FairexplainError(f"{files.short_name(path)} is damaged: {first_problem(error)}.") from error
    except (OSError, ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise FairexplainError(f"{files.short_name(path)} is damaged or missing: {files.cause(error)}.") from error
