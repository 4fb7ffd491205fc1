"""The older stored formats. They are upgraded as they are read, and nothing else knows them; no file is rewritten."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from fairexplain import files
from fairexplain.audit import intervals
from fairexplain.audit.reliance import FLIPS, Deletion, ProxyWord
from fairexplain.audit.responses import Responses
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


def upgraded(kind: str, fields: Fields) -> Fields:
    """`kind` is the name of the record's class."""
    return _UPGRADES.get(kind, dict)(fields) | {"format": FORMAT}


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


def _frontier(fields: Fields) -> Fields:
    start, *points = (
        each | {"drawbacks": _as_notes(each["drawbacks"])} for each in (fields["start"], *fields["points"])
    )
    return fields | {"start": start, "points": points}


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


_UPGRADES: dict[str, Callable[[Fields], Fields]] = {
    "Manifest": _manifest,
    "ModelRecord": _model,
    "Frontier": _frontier,
    "Suite": _suite,
    "Judgements": _with_cues("added"),
}


def read_record(path: Path, kind: type[AnyRecord]) -> AnyRecord:
    try:
        fields = json.loads(files.patiently(path.read_bytes))
        written = fields.get("format") if isinstance(fields, dict) else None
        if isinstance(written, int) and written > FORMAT:
            raise FairexplainError(
                f"{files.short_name(path)} is in format {written}, and this version reads up to {FORMAT}. "
                "Upgrade fairexplain to open it."
            )
        return kind.model_validate(upgraded(kind.__name__, fields) if written in range(FORMAT) else fields)
    except ValidationError as error:
        raise FairexplainError(f"{files.short_name(path)} is damaged: {first_problem(error)}.") from error
    except (OSError, ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise FairexplainError(f"{files.short_name(path)} is damaged or missing: {files.cause(error)}.") from error
