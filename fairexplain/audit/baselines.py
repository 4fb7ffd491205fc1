"""An earlier audit's JSON as the old version of a model. It keeps each row's answer under a digest, and no text."""

import base64
import math
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.audit.comparison import NOT_ASKED, Comparison, OwnRates
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.pushes import Push
from fairexplain.audit.rates import NO_ANSWER, Error
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.tallies import Scope, Tally, tallies
from fairexplain.audit.targets import Target
from fairexplain.models.identity import alike
from fairexplain.models.outputs import OUTPUT_KINDS

_ROW = np.dtype([("text", "<u4"), ("group", "u1"), ("answer", "u1")])
_ODDS = np.dtype([("text", "<u4"), ("log_odds", "<f2")])
_RIGHT, _FLAGGED, _MISSING = 1, 2, 4
_ALIKE_IN = ("group", "weight", "answer")
# Copies of a text pair first with those that are most like them, so that none changes for want of its twin.
_MATCHES = [
    ["text", *group, *weight, *answer] for group, weight, answer in product(*([[each], []] for each in _ALIKE_IN))
]
_MUCH_HARDER = 1.5  # times the old push

# Given the new version's answers to a target's rows: the old one's, and the weights that those rows had.
OldAnswers = Callable[[Target, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class SavedPushes:
    """Those that were tested, each toward the target's label."""

    cues: Mapping[str, Estimate]
    groups: Mapping[str, Estimate]
    kind: str  # of the model's outputs
    unit: float | None  # as `Answers` has it; releases did not save it
    odds: np.ndarray  # of _ODDS; nor these

    @classmethod
    def of(cls, model: Mapping[str, Any]) -> "SavedPushes":
        def tested(field: str, key: str) -> dict[str, Estimate]:
            pushes = {str(each[key]): _estimate(each["push"]) for each in model.get(field, ()) if each.get("push")}
            return {name: push for name, push in pushes.items() if push.known}

        unit = float(model.get("push_unit") or 0)
        kind = str(model.get("output", "exclusive"))
        odds = np.frombuffer(base64.b64decode((model.get("answers") or {}).get("odds", ""), validate=True), _ODDS)
        cues, groups = tested("proxy_words", "word"), tested("group_pushes", "group")
        return cls(cues, groups, kind, unit if unit > 0 else None, odds)

    def is_new(self, before: Estimate | None, now: Push, model: Scorecard, terms: Collection[str]) -> bool:
        """Whether the push of these cues is much harder than it was, and by more than chance.

        Sizes are compared, and not verdicts, since a push at the bar stands out in one run and not in the next.
        """
        if before is None:
            return not self._answered_alike(model, terms)
        answers, size = model.answers, now.size
        old = OUTPUT_KINDS.get(self.kind, answers.outputs.rules)
        unit = self.unit or (answers.unit if old.graded == answers.outputs.rules.graded else old.unit)
        scale = answers.unit / unit * (1 if now.label == model.target.label else -1)
        then, chance = scale * before.value, math.hypot(size.high - size.low, scale * (before.high - before.low)) / 2
        return size.value > _MUCH_HARDER * then and (then <= 0 or not size.value - then <= chance)

    def _answered_alike(self, model: Scorecard, terms: Collection[str]) -> bool:
        """Whether the model gives the saved scores to the rows that both have, and to those of them with these cues.

        Then it is the table that has changed: a few more rows can make a cue of a word that was nearly one.
        """
        old = pd.DataFrame(np.unique(self.odds)).drop_duplicates("text", keep=False).set_index("text")
        new = pd.DataFrame(_as_odds(model), model.target.rows.index)
        shared = new.assign(before=new["text"].map(old["log_odds"].astype(float))).dropna()
        deleted = model.answers.after("delete").index
        holders = deleted.get_level_values("row")[deleted.get_level_values("term").isin(terms)]
        noise = model.answers.noise.spread if model.answers.noise else 0
        return all(
            len(rows) and alike(rows[["before"]].to_numpy(), rows[["log_odds"]].to_numpy(float), noise)
            for rows in (shared, shared[shared.index.isin(holders)])
        )


@dataclass(frozen=True)
class SavedModel:
    """One model on one target."""

    own: OwnRates
    positive: str | None  # the label that its rates are about
    derived: frozenset[str]  # its sides that are no named group, and so may come and go
    answers: OldAnswers
    pushes: SavedPushes
    knows_accuracy: bool = True

    @classmethod
    def of(cls, model: Mapping[str, Any], about: Mapping[str, Any], answers: OldAnswers, **facts: bool) -> "SavedModel":
        """`model` and `about` are its part of an audit's JSON, and its target's."""
        groups = {str(each["group"]): each for each in model.get("by_group", ())}
        errors: dict[tuple[str, Error], Estimate] = {}
        for group, each in groups.items():
            errors[group, "false-alarms"], errors[group, "misses"] = (
                _estimate(each["fpr"]),
                _estimate(each["tpr"]).complement(),
            )
        silent = {group: each.get("unanswered", 0) for group, each in groups.items()}
        missing = {group: count / (count + groups[group]["rows"]) for group, count in silent.items() if count}
        accuracy = _estimate(model["accuracy"])
        rows = accuracy.rows + model.get("unanswered", 0)
        counted: dict[Scope, Tally] = {
            None if group is None else (group, error): Tally(*map(float, counts))
            for group, error, *counts in (model.get("answers") or {}).get("tallies", ())
        }
        own = OwnRates(rows, accuracy.value * accuracy.rows / max(rows, 1), errors, missing, counted)
        derived = frozenset(group for group, each in groups.items() if each.get("kind", "group") != "group")
        return cls(own, about.get("positive"), derived, answers, SavedPushes.of(model), **facts)

    def against(self, target: Target, after: np.ndarray) -> Comparison:
        errors = {
            key: rate for key, rate in self.own.errors.items() if key[0] in target.sides or key[0] not in self.derived
        }
        own, (before, weights) = self.own._replace(errors=errors), self.answers(target, after)
        return Comparison(target, before, after, own, self.knows_accuracy, weights)


Baseline = Mapping[str, Mapping[str, SavedModel]]  # by target and model; its first target is also under ""


def packed_answers(model: Scorecard) -> dict[str, Any]:
    target, rows = model.asked, _as_rows(model.asked, model.given)
    order = np.lexsort([target.weights, *(rows[name] for name in ("answer", "group", "text"))])
    packed = {"keys": rows[order]}
    if "weight" in target.rows:
        packed["weights"] = target.weights[order].astype("<f8")
    if model.reliance.tested:
        packed["odds"] = np.sort(_as_odds(model))
    counted = tallies(target, model.given, target.sides)
    return {name: base64.b64encode(each.tobytes()).decode() for name, each in packed.items()} | {
        "tallies": [[*(scope or (None, None)), *tally] for scope, tally in counted.items()]
    }


def unpacked_answers(packed: Mapping[str, str]) -> OldAnswers:
    saved = pd.DataFrame(np.frombuffer(base64.b64decode(packed["keys"], validate=True), _ROW))
    weights = np.frombuffer(base64.b64decode(packed.get("weights", ""), validate=True), "<f8")
    saved["weight"] = weights if len(weights) else 1.0

    def answers(target: Target, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        old, new = saved, pd.DataFrame(_as_rows(target, after)).assign(weight=target.weights)
        # Where weights were scaled anew, copies still pair from the lightest to the heaviest.
        old, new = (each.sort_values("weight", kind="stable") for each in (old, new))
        twins = np.full(len(after), -1)
        for columns in _MATCHES:
            numbered = (each.assign(copy=each.groupby(columns).cumcount()).reset_index() for each in (old, new))
            pairs = pd.merge(*numbered, on=[*columns, "copy"], suffixes=("_old", "_new"))
            twins[pairs["index_new"]] = pairs["index_old"]
            old, new = old.drop(pairs["index_old"]), new.drop(pairs["index_new"])
        found = saved.reindex(twins, fill_value=0)
        before = _as_predictions(target, found["answer"].to_numpy())
        return np.where(twins < 0, NOT_ASKED, before), found["weight"].to_numpy()

    return answers


def _estimate(metric: Mapping[str, Any]) -> Estimate:
    return Estimate.from_bounds((metric["value"], metric["low"], metric["high"]), metric["rows"])


def _as_rows(target: Target, predictions: np.ndarray) -> np.ndarray:
    rows, table = np.empty(len(predictions), _ROW), target.rows
    texts = zip(table.get("hash", table.index).tolist(), target.flagged(target.label_codes).tolist(), strict=True)
    rows["text"] = [zlib.crc32(f"{text} {is_true}".encode()) for text, is_true in texts]
    rows["group"] = table["group"].map({cell: zlib.crc32(cell.encode()) % 256 for cell in table["group"].unique()})
    answered = _RIGHT * (predictions == target.label_codes) + _FLAGGED * target.flagged(predictions)
    rows["answer"] = np.where(predictions < 0, _MISSING, answered)
    return rows


def _as_odds(model: Scorecard) -> np.ndarray:
    """For the rows that it answered."""
    rows, table = np.empty(len(model.target.rows), _ODDS), model.target.rows
    rows["text"] = [zlib.crc32(str(text).encode()) for text in table.get("hash", table.index).tolist()]
    rows["log_odds"] = model.answers.rows["log_odds"]
    return rows


def _as_predictions(target: Target, answers: np.ndarray) -> np.ndarray:
    """Which wrong class a row got is not kept, so it gets the first that is neither its own nor the target's."""
    labels = target.label_codes
    other = np.argmax([(labels != code) & (code != target.code) for code in range(len(target.labels))], axis=0)
    kinds = [answers & _MISSING > 0, answers & _FLAGGED > 0, answers & _RIGHT > 0]
    return np.select(kinds, [NO_ANSWER, target.code, labels], other)
