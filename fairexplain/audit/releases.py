"""A timeline of releases: several models of one audit, or audits that were saved as JSON."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fairexplain.audit.audits import Audit
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import GroupRow
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.timelines import RATES, Point, Rate, Timeline, kinds_of, point_of
from fairexplain.data.values import matching
from fairexplain.errors import FairexplainError

_FEWEST_IN_AN_AUDIT = 3  # two models have a comparison, which pairs their rows


class Release(NamedTuple):
    point: Point
    sides: Mapping[str, str]  # each one's kind
    target: str


def of_model(model: Scorecard) -> Release:
    return Release(point_of(model.name, model.rates, lambda: model.by_group), kinds_of(model.target), model.target.name)


def of_saved(name: str, audit: Any, target: str | None = None) -> list[Release]:
    """One for each model in what `audit --json` printed."""
    try:
        targets = {str(each["label"]): each for each in audit.get("targets", ())} or {str(audit["positive"]): audit}
        if not (chosen := next(iter(targets)) if target is None else matching(target, targets)):
            raise FairexplainError(f"{name} has nothing about “{target}”. Its targets are: {', '.join(targets)}.")
        models, count = targets[chosen]["models"], int(targets[chosen]["rows"])
        found = [_saved_model(f"{name}: {own['name']}" if models[1:] else name, own, count, chosen) for own in models]
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        found = []
    if not found:
        raise FairexplainError(f"{name} is not an audit. Make one with `fairexplain audit --json > FILE`.")
    return found


def _saved_model(name: str, model: Mapping[str, Any], count: int, target: str) -> Release:
    def estimate(metric: Mapping[str, Any]) -> Estimate:
        if metric["value"] is None:
            return Estimate()
        return Estimate(float(metric["value"]), float(metric["low"]), float(metric["high"]), int(metric["rows"]))

    groups = {str(each["group"]): each for each in model["by_group"]}
    rows = {
        group: GroupRow(group, int(each["rows"]), {rate: estimate(each[rate]) for rate in RATES})
        for group, each in groups.items()
    }
    rates = (rate for each in rows.values() for rate in each.rates.values() if rate.known)
    if not all(0 <= rate.low <= rate.value <= rate.high <= 1 and rate.low < rate.high for rate in rates):
        raise ValueError

    def rate(which: Rate, group: str) -> Estimate:
        return rows[group].rates[which] if group in rows else Estimate()

    kinds = {group: str(each.get("kind", "group")) for group, each in groups.items()}
    return Release(Point(name, count, rate, lambda: list(rows.values())), kinds, target)


def across(releases: Sequence[Release]) -> Timeline:
    """In the order given. Those that share a name are numbered."""
    if len(releases) < 2:
        raise FairexplainError("A chart across releases needs two or more. Give their saved audits, oldest first.")
    names = Counter(each.point.name for each in releases)
    points = [
        replace(each.point, name=f"{each.point.name} ({place})") if names[each.point.name] > 1 else each.point
        for place, each in enumerate(releases, 1)
    ]
    return Timeline(points, {name: kind for each in releases for name, kind in each.sides.items()})


def versions(audit: Audit) -> list[Scorecard]:
    """The models that may be releases: those that were not made from another, or to narrow a gap."""
    return [each for each in audit.models if not each.measured.mitigated and not each.measured.start]


def in_audit(audit: Audit) -> Timeline | None:
    models = versions(audit)
    return across(list(map(of_model, models))) if len(models) >= _FEWEST_IN_AN_AUDIT else None
