"""Rates over time and across releases, in words, tables and JSON."""

from collections.abc import Callable
from datetime import date
from typing import Any

from fairexplain.audit.audits import Audit
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import GroupRow
from fairexplain.audit.releases import in_audit
from fairexplain.audit.targets import FEW_ROWS
from fairexplain.audit.timelines import Drift, Rate, Timeline
from fairexplain.audit.titles import Titles
from fairexplain.report.table import Cell, Table, estimate_cell
from fairexplain.wording import capitalised, counted, listed, sentences

RATE_NAMES: dict[Rate, str] = {"fpr": "false alarms", "tpr": "misses", "positive_rate": "texts flagged"}
NO_TITLES = Titles()
_MOST_NAMED = 3


def timelines(audit: Audit, model: str | None = None) -> list[tuple[str, Timeline]]:
    """By heading: across its releases, and one model's over time."""
    card = audit.model(model) if model else audit.foremost[0]
    whose = f": {audit.titles.model(card.name)}" if audit.models[1:] else ""
    found = [("Across releases", in_audit(audit)), (f"Over time{whose}", card.timeline(audit.period))]
    return [(heading, timeline) for heading, timeline in found if timeline]


def as_shown(rate: Rate, estimate: Estimate) -> Estimate:
    """People read misses, and JSON keeps the true positive rate."""
    return estimate.complement() if rate == "tpr" else estimate


def point_label(timeline: Timeline, name: str) -> str:
    if not timeline.period:
        return name
    day = date.fromisoformat(name)
    return f"{day:%B %Y}" if timeline.period == "month" else f"{day.day} {day:%b %Y}"


def drift_headline(timeline: Timeline, titles: Titles = NO_TITLES) -> str:
    """The worst movement, or that there is none."""
    if moved := [*timeline.drift, *timeline.spikes]:
        return drift_in_words(timeline, moved[0], titles)
    if len(timeline.points) < 2:
        return f"Every date falls in one {timeline.period}, so no change over time can be seen."
    rates = "false alarms or misses" if timeline.rates != ["positive_rate"] else "flag rates"
    return f"No group's {rates} clearly changed over these {counted(len(timeline.points), _unit(timeline))}."


def further_drift(timeline: Timeline, titles: Titles = NO_TITLES) -> list[str]:
    """What the headline leaves out."""
    moved = [*timeline.drift, *timeline.spikes]
    said = [drift_in_words(timeline, each, titles) for each in moved[1:_MOST_NAMED]]
    if others := [f"{RATE_NAMES[each.rate]} for {titles.group(each.group)}" for each in moved[_MOST_NAMED:]]:
        said.append(f"Also moved: {listed(others, 6)}.")
    return said


def drift_in_words(timeline: Timeline, drift: Drift, titles: Titles = NO_TITLES) -> str:
    moved, is_miss = drift.movement, drift.rate == "tpr"
    before, after = (1 - each if is_miss else each for each in (moved.before, moved.after))
    change = moved.change.negated() if is_miss else moved.change
    spec = ".1f" if abs(change.value) < 0.03 or max(before, after) < 0.1 else ".0f"
    before_said, after_said = (f"{100 * each:{spec}}%" for each in (before, after))
    noun = "The share of texts flagged" if drift.rate == "positive_rate" else capitalised(RATE_NAMES[drift.rate])
    subject, when, rose = f"{noun} for {titles.group(drift.group)}", _when(timeline, drift.since), change.value > 0
    if moved.shape == "spike":
        return f"{subject} stood at {after_said} {_preposition(timeline)} {when}, against {before_said} otherwise."
    size = change if rose else change.negated()
    span = f"{100 * size.low:z{spec}} to {100 * size.high:{spec}} points"
    sure = f"Allowing for chance, the {'rise' if rose else 'fall'} is {span}."
    if moved.shape == "jump":
        verb = "jumped" if rose else "dropped"
        return f"{subject} {verb} from {before_said} to {after_said} {_preposition(timeline)} {when}. {sure}"
    verb = "rose" if rose else "fell"
    start = f"around {when}" if timeline.period else f"with {when}"
    return f"{subject} {verb} gradually from about {before_said} to {after_said}, beginning {start}. {sure}"


def drift_note(timeline: Timeline) -> str:
    cause = (
        "A change may come from the model, or from what people write."
        if timeline.period
        else "Where releases were audited on different rows, a change may come from the rows."
    )
    return sentences(
        f"Each point is one {_unit(timeline)}, with its 95% interval.",
        f"A hollow one rests on fewer than {FEW_ROWS} texts." if _has_unsure(timeline) else "",
        "A dotted line marks where the worst drift began." if timeline.drift else "",
        cause,
    )


def timeline_table(timeline: Timeline, rate: Rate, titles: Titles = NO_TITLES) -> Table:
    groups = [group for group, own in timeline.series if own == rate]

    def cell(estimate: Estimate) -> Cell:
        unsure = "unsure" if estimate.known and estimate.rows < FEW_ROWS else ""
        return estimate_cell(as_shown(rate, estimate), ".1%", detail=unsure)

    rows = [
        [
            Cell(point_label(timeline, point.name), strong=True),
            Cell(f"{point.rows:,}"),
            *(cell(timeline.series[group, rate][at]) for group in groups),
        ]
        for at, point in enumerate(timeline.points)
    ]
    first = "Week of" if timeline.period == "week" else capitalised(_unit(timeline))
    return Table([first, "Texts", *map(titles.group_label, groups)], rows)


def timeline_document(timeline: Timeline, group: Callable[[str, GroupRow], dict[str, Any]]) -> dict[str, Any]:
    """`group` writes one side's figures at the point of that name."""
    points = [
        {
            "start" if timeline.period else "name": point.name,
            "rows": point.rows,
            "by_group": [group(point.name, each) for each in point.table()],
        }
        for point in timeline.points
    ]
    return {
        "periods" if timeline.period else "releases": points,
        "drift": [_drift(timeline, each) for each in timeline.drift],
        "spikes": [_drift(timeline, each) for each in timeline.spikes],
    }


def releases_document(timeline: Timeline) -> dict[str, Any]:
    def group(_: str, row: GroupRow) -> dict[str, Any]:
        rates = {str(rate): row.rates[rate].to_dict() for rate in RATE_NAMES}
        return {"group": row.group, "kind": timeline.sides[row.group], "rows": row.rows, **rates}

    return timeline_document(timeline, group)


def _drift(timeline: Timeline, drift: Drift) -> dict[str, Any]:
    moved = drift.movement
    return {
        "group": drift.group,
        "rate": drift.rate,
        "since": drift.since,
        "change": moved.change.to_dict(),
        "shape": moved.shape,
        "before": moved.before,
        "after": moved.after,
        "text": drift_in_words(timeline, drift),
    }


def _unit(timeline: Timeline) -> str:
    return timeline.period or "release"


def _when(timeline: Timeline, name: str) -> str:
    return f"the week of {point_label(timeline, name)}" if timeline.period == "week" else point_label(timeline, name)


def _preposition(timeline: Timeline) -> str:
    return "with" if not timeline.period else "on" if timeline.period == "day" else "in"


def _has_unsure(timeline: Timeline) -> bool:
    return any(each.known and each.rows < FEW_ROWS for own in timeline.series.values() for each in own)
