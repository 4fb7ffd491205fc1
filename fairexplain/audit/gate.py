"""Limits that a model must keep. The gate fails closed: what can't be checked fails. docs/gate.md has its promises."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fairexplain.audit import intervals
from fairexplain.audit.audits import Audit
from fairexplain.audit.baselines import Baseline, SavedModel, SavedPushes
from fairexplain.audit.comparison import Comparison, Loss, Rise
from fairexplain.audit.findings import Finding
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import NO_ANSWER, GroupRates, Pair
from fairexplain.audit.reliance import ProxyWord
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.tallies import Scope
from fairexplain.audit.targets import FEW_ROWS, GapKind, Target
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Breach:
    fact: Note
    row: int | None = None  # that is an example of it
    finding: Finding | None = None
    model: Scorecard | None = None


class Leanings(NamedTuple):
    """Cues that a model leans on alone, and groups whose cues it leans on together."""

    words: list[str]
    groups: list[str]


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
    baseline: Baseline | None = None

    def __post_init__(self) -> None:
        for name, limit in self._limits.items():
            if isinstance(limit, bool) or not isinstance(limit, Real) or not limit >= 0:
                raise FairexplainError("A limit must be a number, zero or more.")
            if limit > 1:
                raise FairexplainError(f"{name} is a share from 0 to 1: write 5% as 0.05.")
        if self.baseline is not None and not (self._limits.keys() & _OF_VERSIONS or self.fail_on_reliance):
            raise FairexplainError(
                "A baseline needs a limit to hold it to (--max-group-harm, --max-accuracy-drop, --fail-on-reliance)."
            )

    @property
    def is_set(self) -> bool:
        return bool(self.asked)

    @property
    def asked(self) -> dict[str, float | None]:
        """Each limit by its name. None is for one that takes no number."""
        return {**self._limits, "fail_on_reliance": None} if self.fail_on_reliance else dict(self._limits)

    def breaches(self, audit: Audit) -> list[Breach]:
        if not self.is_set:
            return []
        found = [Breach(note("unjudged", reason=reason)) for reason in (*audit.unjudged, *audit.changed_models())]
        unchecked = {
            "empty_group": bool(self._limits.keys() & _OF_GROUPS),
            "no_labels": bool(self._limits.keys() & {"min_accuracy", "max_flips", *_OF_VERSIONS}),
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
            self._versions,
            self._reliance,
        )
        for each in audit.by_target:
            for model in each.models:
                if model.collapsed:
                    found.append(Breach(note("collapsed"), model=model))
                found += [replace(breach, model=model) for check in checks for breach in check(each, model)]
        return found

    def comparison(self, audit: Audit, model: Scorecard) -> tuple[str | None, Comparison] | None:
        """The old version that a model is held to, by name unless it is the baseline's, and what has changed since."""
        if self.baseline is not None:
            saved = self._saved(audit, model)
            return (None, saved.against(model.asked, model.given)) if saved else None
        old = audit.old_version
        return None if old is model else (old.name, model.against(old))

    def tolerated(self, audit: Audit, model: Scorecard) -> Leanings:
        """What would fail the model, if the baseline did not lean on it about as hard."""
        if not self.fail_on_reliance or not (saved := self._saved(audit, model)):
            return Leanings([], [])
        new, reliance = _new_leanings(model, saved.pushes), model.reliance
        return Leanings(
            [each.word for each in reliance.relied_on if each.word not in new.words],
            [group for group in reliance.relied_groups if group not in new.groups],
        )

    @property
    def _limits(self) -> dict[str, float]:
        names = (each.name for each in fields(self) if each.name.startswith(("max_", "min_")))
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _saved(self, audit: Audit, model: Scorecard) -> SavedModel | None:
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
            yield Breach(
                past, audit.target.rows.index[np.nanargmax(model.overlaps.ausc())] if model.ausc.known else None
            )

    def _gap(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if (limit := self.max_gap) is None:
            return
        kind, rates = audit.gap_kind, _at_worst(model)
        widest = rates.widest(kind)
        small = max(rates.small_pairs(kind), key=lambda pair: pair.figure.low, default=None)
        if not widest or model.rates.unrated(kind):
            yield Breach(note("unknown", figure=kind, limit=limit, groups=model.rates.unrated(kind)))
        elif widest.figure.value > limit + _ROUNDING:
            yield _apart("past", rates, kind, widest, figure=kind, limit=limit)
        elif small and small.figure.low > limit + _ROUNDING:
            yield _apart("past", rates, kind, small, figure=kind, limit=limit, is_small=True)

    def _ratio(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if (limit := self.min_impact_ratio) is None:
            return
        kind: GapKind = "risk_difference"
        rates = _at_worst(model)
        lowest, small = rates.lowest_ratio(), rates.small_pairs(kind, as_ratios=True)
        if not lowest or model.rates.unrated(kind):
            yield Breach(note("unknown", figure="ratio", limit=limit, groups=model.rates.unrated(kind)))
        elif lowest.figure.value < limit - _ROUNDING:
            yield _apart("low_ratio", rates, kind, lowest, limit=limit)
        elif past := [pair for pair in small if pair.figure.high < limit - _ROUNDING]:
            yield _apart(
                "low_ratio", rates, kind, min(past, key=lambda pair: pair.figure.high), limit=limit, is_small=True
            )

    def _flips(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if self.max_flips is None:
            return
        flips, reliance = model.flips("swap"), model.reliance
        row = reliance.flipped("swap").idxmax() if flips.known else None
        swaps = [key[1:] for key in reliance.shifts("swap").index if key[0] == row and key[1]]
        if past := _past("flips", flips, self.max_flips, swaps=swaps):
            yield Breach(past, row)

    def _accuracy(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if (
            self.min_accuracy is not None
            and not (value := model.asked.accuracy(model.given).value) >= self.min_accuracy
        ):
            facts = {"value": value, "limit": self.min_accuracy, "unanswered": model.unanswered.get("", 0)}
            yield Breach(
                note("inaccurate", **facts), _first(model.target, model.predictions != model.target.label_codes)
            )

    def _versions(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if not self._limits.keys() & _OF_VERSIONS:
            return
        if found := self.comparison(audit, model):
            if self.max_accuracy_drop is not None:
                yield from _drop(*found, self.max_accuracy_drop)
            if self.max_group_harm is not None:
                yield from _harms(*found, self.max_group_harm)
        elif self.baseline is not None:
            yield Breach(
                note("no_baseline", target=audit.target.name, models=list(self.baseline.get(audit.target.name, ())))
            )

    def _reliance(self, audit: Audit, model: Scorecard) -> Iterator[Breach]:
        if not self.fail_on_reliance or model.collapsed:
            return
        verdict, reliance, saved = audit.verdict(model), model.reliance, self._saved(audit, model)
        if verdict.is_undecided:
            yield Breach(note("reliance_unknown"), finding=verdict.reliance)
        elif saved and any(new := _new_leanings(model, saved.pushes)):
            yield _leans_anew(model, new, saved.pushes)
        elif reliance.found and not saved:
            leaned_on = (word for word in reliance.words if word.word in reliance.leaned_on)
            rows = [row for word in leaned_on for row in word.deletion.example_rows]
            yield Breach(note("relies"), rows[0] if rows else None, verdict.reliance)
        elif names := [
            each.word
            for each in reliance.words
            if each.cue.direct and each.cue.tested and not each.push and model.unanswered
        ]:
            yield Breach(note("names_untested", words=names))
        elif (unlisted := audit.language.unlisted) and (excused := _excused(model, saved)):
            yield Breach(note("maybe_names", words=excused, languages=unlisted))


_OF_GROUPS = {"max_gap", "min_impact_ratio", "max_group_harm"}
_OF_VERSIONS = {"max_group_harm", "max_accuracy_drop"}


def _excused(model: Scorecard, saved: SavedModel | None) -> list[str]:
    """The cues that move the model, and that only the labels say are evidence."""
    words = (each for each in model.reliance.tested if each.evidence and each.cue.ruled_evidence is None)
    return [each.word for each in words if each.stands_out and (not saved or _is_new(each, model, saved.pushes))]


def _is_new(word: ProxyWord, model: Scorecard, old: SavedPushes) -> bool:
    return word.push is not None and old.is_new(old.cues.get(word.word), word.push, model, [word.word])


def _new_leanings(model: Scorecard, old: SavedPushes) -> Leanings:
    reliance = model.reliance
    return Leanings(
        [each.word for each in reliance.relied_on if _is_new(each, model, old)],
        [
            group
            for group, push in reliance.relied_groups.items()
            if old.is_new(old.groups.get(group), push, model, reliance.terms_of(group))
        ],
    )


def _leans_anew(model: Scorecard, new: Leanings, old: SavedPushes) -> Breach:
    terms = new.words or [term for group in new.groups for term in model.reliance.terms_of(group)]
    rows = [row for word in model.reliance.words if word.word in terms for row in word.deletion.example_rows]
    is_untested = not (old.cues.keys() >= set(new.words) if new.words else old.groups.keys() >= set(new.groups))
    return Breach(note("relies_anew", **new._asdict(), is_untested=is_untested), rows[0] if rows else None)


def _at_worst(model: Scorecard) -> GroupRates:
    return GroupRates(model.asked, model.given, at_worst=True) if model.unanswered else model.rates


def _apart(breach: str, rates: GroupRates, kind: GapKind, pair: Pair, **facts: Any) -> Breach:
    """Its example adds to the gap, and is wrong if any such row is."""
    target, answers = rates.target, rates.predictions
    higher, lower = (target.counted(kind, group) for group in pair.groups)
    adding = (higher & target.flagged(answers)) | (lower & ~target.flagged(answers))
    wrongly = adding & (answers != target.label_codes)
    unanswered = int(((higher | lower) & (answers == NO_ANSWER)).sum())
    fact = note(breach, value=pair.figure.value, groups=pair.groups, unanswered=unanswered, **facts)
    return Breach(fact, _first(target, wrongly if wrongly.any() else adding))


def _drop(old: str | None, comparison: Comparison, limit: float) -> Iterator[Breach]:
    drops, labels = comparison.accuracy_drops(), comparison.target.label_codes
    if drop := next((each for each in drops if not each.after - each.before <= limit + _ROUNDING), None):
        unanswered = int((comparison.after == NO_ANSWER).sum())
        facts = {"value": 1 - drop.after, "drop": drop.after - drop.before, "each_text_once": drop.each_text_once}
        fact = note("accuracy_drop", baseline=old, limit=limit, unanswered=unanswered, **facts)
        yield Breach(fact, _first(comparison.target, (comparison.before == labels) & (comparison.after != labels)))
    elif loss := _telling_loss(comparison, None, drops, limit):
        yield Breach(note("rows_lost", baseline=old, limit=limit, **loss._asdict()))


def _harms(old: str | None, comparison: Comparison, limit: float) -> Iterator[Breach]:
    """Two equally good versions differ by chance, so a rise past the limit must also be more than that.

    It is more than that if it is significant, or if no text of any group was rid of that error, as when a threshold
    moves; but of many small overlaps, some would then always fail. A group in which none got better takes no share
    of the level, so adding unchanged rows hides nothing.
    """
    changes = [(change, comparison.rises(change)) for change in comparison.changes]
    improving = [change.error for change, rises in changes if any(rise.any_better for rise in rises)]
    alpha = intervals.ALPHA / (1 + len(improving)) / comparison.target.among
    for change, rises in changes:
        facts = {"group": change.group, "error": change.error, "baseline": old, "limit": limit}
        side = comparison.target.sides.get(change.group)
        is_one_way = bool(side and side.kind != "overlap") and change.error not in improving
        past = (rise for rise in rises if rise.after - rise.before > limit + _ROUNDING)
        if rise := next((rise for rise in past if rise.chance < alpha or (is_one_way and rise.rows >= FEW_ROWS)), None):
            counting = {"with_missing": rise.with_missing, "each_text_once": rise.each_text_once}
            fact = note("harmed", before=rise.before, after=rise.after, **counting, **facts)
            yield Breach(fact, next(iter(change.newly_wrong or ()), None))
        elif not comparison.is_checkable(change):
            yield Breach(note("not_comparable", **facts))
        elif loss := _telling_loss(comparison, (change.group, change.error), rises, limit):
            yield Breach(note("rows_lost", **loss._asdict(), **facts))


def _telling_loss(comparison: Comparison, scope: Scope, rises: Sequence[Rise], limit: float) -> Loss | None:
    """One of so many old rows that it could hide a harm. A fresh sample may be as small as half of the old one."""

    def could_hide(loss: Loss) -> bool:
        if comparison.is_fresh(scope):
            return loss.gone > 0.5
        seen = (rise.after - rise.before for rise in rises if rise.each_text_once == (loss.unit == "texts"))
        return loss.gone > _ROUNDING and loss.gone + (1 - loss.gone) * next(seen, 0) > limit + _ROUNDING

    return next(filter(could_hide, comparison.losses(scope)), None)


def _first(target: Target, rows: np.ndarray) -> int | None:
    return int(target.rows.index[rows.argmax()]) if rows.any() else None


def _past(figure: str, estimate: Estimate, limit: float | None, **facts: Any) -> Note | None:
    if limit is None or abs(estimate.value) <= limit:
        return None
    if math.isnan(estimate.value):
        return note("unknown", figure=figure, limit=limit, groups=[])
    return note("past", figure=figure, value=estimate.value, limit=limit, **facts)
