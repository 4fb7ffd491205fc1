"""Limits that a model must keep. The gate fails closed: what can't be checked fails. docs/gate.md has its promises."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from fairexplain.audit import intervals
from fairexplain.audit.audits import Audit
from fairexplain.audit.comparison import Saved, Shift, shifts
from fairexplain.audit.findings import Finding
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import Pair, silence, worst_accuracy, worst_pairs
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import FEW_ROWS, GapKind
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Breach:
    fact: Note
    example: Any = None  # its position among the target's rows
    finding: Finding | None = None
    model: Scorecard | None = None


@dataclass(frozen=True, kw_only=True)
class Gate:
    max_ausc: float | None = None
    max_gap: float | None = None
    min_impact_ratio: float | None = None
    max_flips: float | None = None
    min_accuracy: float | None = None
    max_accuracy_drop: float | None = None
    max_group_harm: float | None = None
    fail_on_reliance: bool = False
    baseline: Mapping[str, Mapping[str, Saved]] | None = None  # an earlier audit, by target and model

    def __post_init__(self) -> None:
        for name, limit in self._limits.items():
            if isinstance(limit, bool) or not isinstance(limit, Real) or not limit >= 0:
                raise FairexplainError("A limit must be a number, zero or more.")
            if limit > 1:
                raise FairexplainError(f"{name} is a share from 0 to 1: write 5% as 0.05.")
        if self.baseline is not None and not self._limits.keys() & _OF_VERSIONS:
            raise FairexplainError("A baseline needs a limit to hold it to (--max-group-harm, --max-accuracy-drop).")

    @property
    def is_set(self) -> bool:
        return bool(self.asked)

    @property
    def asked(self) -> dict[str, float | None]:
        """Each limit by its name. None is for one that takes no number."""
        return {**self._limits, **dict.fromkeys(["fail_on_reliance"] * self.fail_on_reliance)}

    def breaches(self, audit: Audit) -> list[Breach]:
        if not self.is_set:
            return []
        found = [Breach(note("unjudged", reason=reason)) for reason in audit.unjudged]
        unchecked = {
            "empty_group": bool(self._limits.keys() & _OF_GROUPS),
            "rows_unaffordable": bool(self._limits),
            "cues_unaffordable": self.fail_on_reliance,
        }
        found += [Breach(note("unchecked", reason=each)) for each in audit.notes if unchecked.get(each.kind)]
        if self._limits.keys() & _OF_VERSIONS and self.baseline is None and audit.models == [audit.old_version]:
            if self.max_group_harm is None:
                raise FairexplainError("A drop in accuracy needs an older version: --baseline, or a second model.")
            found.append(Breach(note("no_old_version")))
        if dropped := self._dropped_targets(audit):
            found.append(Breach(note("targets_dropped", targets=dropped)))
        checks = (
            self._ausc,
            self._gap,
            self._ratio,
            self._flips,
            self._accuracy,
            self._drop,
            self._harm,
            self._reliance,
        )
        for each in audit.by_target:
            for model in each.models:
                found += [Breach(note("collapsed"), model=model)] * model.collapsed
                found += [replace(breach, model=model) for check in checks for breach in check(each, model)]
        return found

    def versions(self, audit: Audit, model: Scorecard) -> tuple[str | None, list[Shift]] | None:
        """The old version that a model is held to, by name unless it is the baseline's, and what has changed since."""
        if self.baseline is not None:
            saved = self._saved(audit, model)
            return (None, saved.shifts_to(model.target, model.predictions)) if saved else None
        old = audit.old_version
        return None if old is model else (old.name, shifts(model.target, old.predictions, model.predictions))

    @property
    def _limits(self) -> dict[str, float]:
        names = (each.name for each in fields(self) if each.name.startswith(("max_", "min_")))
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _saved(self, audit: Audit, model: Scorecard) -> Saved | None:
        """Of the model with its name, or of the only one. An audit of one target may have named it otherwise."""
        by_target = self.baseline or {}
        is_the_only = audit.target.among == 1 and len(by_target) <= 2
        before = by_target.get(audit.target.name, by_target.get("", {}) if is_the_only else {})
        saved = next(iter(before.values())) if len(before) == 1 else before.get(model.name)
        is_of_another_label = saved and saved.positive in audit.target.labels and saved.positive != audit.target.label
        return None if is_of_another_label else saved

    def _dropped_targets(self, audit: Audit) -> list[str]:
        """Those that the baseline has and the audit lacks, unless the user chose the targets."""
        names = [name for name in self.baseline or () if name]
        present = {each.name for each in audit.targets}
        return [name for name in names if name not in present] if names[1:] and not audit.is_narrowed else []

    def _ausc(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if past := _past("ausc", model.ausc, self.max_ausc):
            yield Breach(past, np.nanargmax(model.overlaps.ausc()) if model.ausc.known else None)

    def _gap(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if (limit := self.max_gap) is None:
            return
        kind, pairs = audit.gap_kind, worst_pairs(model, audit.gap_kind)
        if unknown := _unrated(model, kind, pairs, kind, limit):
            yield unknown
        elif past := [
            pair for pair in pairs if (pair.gap.low if pair.is_small else pair.gap.value) > limit + _ROUNDING
        ]:
            worst = max(past, key=lambda pair: (not pair.is_small, pair.gap.value))
            facts = {"value": worst.gap.value, "groups": worst.groups, "unanswered": worst.unanswered}
            yield Breach(note("past", figure=kind, limit=limit, **facts), worst.example)

    def _ratio(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if (limit := self.min_impact_ratio) is None:
            return
        pairs = [pair for pair in worst_pairs(model, "risk_difference") if pair.ratio.known]
        if unknown := _unrated(model, "risk_difference", pairs, "ratio", limit):
            yield unknown
        elif past := [
            pair for pair in pairs if (pair.ratio.high if pair.is_small else pair.ratio.value) < limit - _ROUNDING
        ]:
            worst = min(past, key=lambda pair: (pair.is_small, pair.ratio.value))
            facts = {"value": worst.ratio.value, "groups": worst.groups, "unanswered": worst.unanswered}
            yield Breach(note("low_ratio", limit=limit, **facts), worst.example)

    def _flips(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if self.max_flips is None:
            return
        flips, reliance = model.flips("swap"), model.reliance
        position = int(np.nanargmax(reliance.flipped("swap"))) if flips.known else None
        row = None if position is None else audit.target.rows.index[position]
        swaps = [key[1:] for key in reliance.shifts("swap").index if key[0] == row and key[1]]
        if past := _past("flips", flips, self.max_flips, swaps=swaps):
            yield Breach(past, position)

    def _accuracy(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if self.min_accuracy is not None and (value := worst_accuracy(model)) < self.min_accuracy:
            facts = {"value": value, "limit": self.min_accuracy, "unanswered": len(model.silent.rows)}
            yield Breach(note("inaccurate", **facts), _mistake(model))

    def _drop(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        saved, old = self._saved(audit, model), audit.old_version
        if self.baseline is not None and not saved:
            models = list(self.baseline.get(audit.target.name, ()))
            yield Breach(note("no_baseline", target=audit.target.name, models=models))
        elif (limit := self.max_accuracy_drop) is not None and (saved or old is not model):
            value = worst_accuracy(model)
            if (drop := (saved.accuracy if saved else old.accuracy.value) - value) > limit + _ROUNDING:
                facts = {"value": value, "drop": drop, "limit": limit, "unanswered": len(model.silent.rows)}
                yield Breach(note("accuracy_drop", baseline=None if saved else old.name, **facts), _mistake(model))

    def _harm(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        """Two equally good versions differ by chance, so a rise past the limit must also be more than that."""
        if (limit := self.max_group_harm) is None or not (versions := self.versions(audit, model)):
            return
        old, changes = versions
        if (saved := self._saved(audit, model)) and (lost := saved.lost_from_groups(model.target, model.predictions)):
            yield Breach(note("groups_lost", rows=lost))
        alpha = intervals.ALPHA / max(sum(each.change.known for each in changes), 1) / model.target.among
        for each in changes:
            facts = {"group": each.group, "error": each.error, "baseline": old, "limit": limit}
            rise, silent = each.change.value, silence(model, each.group, each.error)
            is_one_way = each.newly_right == () and each.change.rows >= FEW_ROWS
            if not each.change.known and (each.before.known or each.after.known or silent):
                yield Breach(note("not_comparable", **facts))
            elif rise > limit + _ROUNDING and (each.chance < alpha or is_one_way):
                example = model.target.rows.index.get_loc(each.newly_wrong[0]) if each.newly_wrong else None
                yield Breach(note("harmed", before=each.before.value, after=each.after.value, **facts), example)
            elif silent and rise * (1 - silent) + silent > limit + _ROUNDING:
                yield Breach(note("harmed_by_silence", share=silent, **facts))

    def _reliance(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if not self.fail_on_reliance or model.collapsed:
            return
        verdict, reliance = audit.verdict(model), model.reliance
        if verdict.is_undecided:
            yield Breach(note("reliance_unknown"), finding=verdict.reliance)
        elif reliance.found:
            leaned_on = (word for word in reliance.words if word.word in reliance.leaned_on)
            rows = [row for word in leaned_on for row in word.deletion.example_rows]
            yield Breach(note("relies"), audit.target.rows.index.get_loc(rows[0]) if rows else None, verdict.reliance)
        elif names := [
            each.word
            for each in reliance.words
            if each.cue.direct and each.cue.tested and not each.push and len(model.silent.rows)
        ]:
            yield Breach(note("names_untested", words=names))
        elif (unlisted := audit.language.unlisted) and (excused := _excused(model)):
            yield Breach(note("maybe_names", words=excused, languages=unlisted))


_OF_GROUPS = {"max_gap", "min_impact_ratio", "max_group_harm"}
_OF_VERSIONS = {"max_group_harm", "max_accuracy_drop"}


def _excused(model: Scorecard) -> list[str]:
    """The cues that move the model, and that only the labels say are evidence."""
    words = (each for each in model.reliance.tested if each.evidence and each.cue.ruled_evidence is None)
    return [each.word for each in words if each.push and each.push.stands_out]


def _unrated(model: Scorecard, kind: GapKind, pairs: list[Pair], figure: str, limit: float) -> Breach | None:
    groups = model.target.unrated(kind)
    return Breach(note("unknown", figure=figure, limit=limit, groups=groups)) if groups or not pairs else None


def _past(figure: str, estimate: Estimate, limit: float | None, **facts: Any) -> Note | None:
    if limit is None or abs(estimate.value) <= limit:
        return None
    if math.isnan(estimate.value):
        return note("unknown", figure=figure, limit=limit, groups=[])
    return note("past", figure=figure, value=estimate.value, limit=limit, **facts)


def _mistake(model: Scorecard) -> int | None:
    wrong = model.predictions != model.target.label_codes
    return int(wrong.argmax()) if wrong.any() else None
