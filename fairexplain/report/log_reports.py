"""As HTML: rates over time, a chart across releases, and the audit of a log with no labels."""

from fairexplain.audit.audits import Audit
from fairexplain.audit.gate import Gate
from fairexplain.audit.timelines import Timeline
from fairexplain.audit.titles import Titles
from fairexplain.report.charts import TOOLBAR
from fairexplain.report.drift import (
    NO_TITLES,
    RATE_NAMES,
    drift_headline,
    drift_note,
    further_drift,
    timeline_table,
    timelines,
)
from fairexplain.report.drift_chart import drift_chart
from fairexplain.report.gate import failures
from fairexplain.report.markup import render
from fairexplain.report.notes import each_worded
from fairexplain.report.unlabelled import FLAGS_NOTE, SAMPLE_OFFER, flags_headline, flags_table
from fairexplain.wording import capitalised


def timeline_sections(audit: Audit, *, with_library: bool = False) -> str:
    """Empty where it has neither dates nor releases. `with_library` is for a page that has no earlier chart."""
    return "".join(
        _section(heading, timeline, audit.titles, with_library=with_library and not at)
        for at, (heading, timeline) in enumerate(timelines(audit))
    )


def releases_report(timeline: Timeline) -> str:
    return render("page.html", title="Across releases", body=_section("", timeline, NO_TITLES, with_library=True))


def unlabelled_details(audit: Audit, gate: Gate | None = None) -> str:
    parts = [
        {
            "target": each.target.name if audit.targets[1:] else "",
            "models": [(flags_headline(model), flags_table(model).html()) for model in each.models],
            "timelines": timeline_sections(each, with_library=each is audit),
        }
        for each in audit.by_target
    ]
    said = {
        "note": FLAGS_NOTE,
        "offer": SAMPLE_OFFER,
    }
    warnings = [*(f"Failed: {each}" for each in (failures(gate, audit) if gate else ())), *each_worded(audit.warnings)]
    return render("unlabelled.html", parts=parts, warnings=warnings, **said)


def _section(heading: str, timeline: Timeline, titles: Titles, *, with_library: bool) -> str:
    figure = drift_chart(timeline, titles).update_layout(template="plotly_white")
    return render(
        "timeline.html",
        heading=heading,
        headline=drift_headline(timeline, titles),
        further=further_drift(timeline, titles),
        chart=figure.to_html(full_html=False, include_plotlyjs=with_library, config=TOOLBAR),
        note=drift_note(timeline),
        tables=[
            (capitalised(RATE_NAMES[rate]), timeline_table(timeline, rate, titles).html()) for rate in timeline.rates
        ],
    )
