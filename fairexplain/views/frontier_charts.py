"""Frontiers of fixes, in Altair, so that a point can be clicked."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from fairexplain.metrics.frontiers import Frontier
from fairexplain.metrics.levelling import OPPOSITE, Fix, Ladder, Limits
from fairexplain.views.fix_words import FIX_NAMES
from fairexplain.views.harm_words import NAMES
from fairexplain.views.palette import NEUTRAL, PICK, style
from fairexplain.wording import GAP_NAMES

_MEASURES = {"gap": "{}", "push": "Push of unseen cues (log-odds)"}
_LOOKS = {
    "threshold": (NEUTRAL, "square"),
    "correct": ("#0072b2", "circle"),
    "mend": ("#228833", "diamond"),
    "guess": ("#aa4499", "triangle-up"),
}


def measures(frontier: Frontier) -> list[str]:
    return list(_MEASURES)[: 1 + (frontier.start.push is not None)]


def frontier_chart(frontier: Frontier, measure: str, chosen: int, budget: float) -> alt.LayerChart:
    roles = {"start": style("vanilla").colour, "refit": NEUTRAL, "chosen": style("mend").colour}
    rows = pd.DataFrame(
        {
            "point": at,
            "role": "start" if at < 0 else "chosen" if at == chosen else "refit",
            "accuracy": round(100 * point.accuracy_change, 2),
            "gap": round(point.gap, 3),
            "push": point.push and round(point.push, 3),
        }
        for at, point in enumerate([frontier.start, *frontier.points], -1)
    )
    accuracy = alt.Y("accuracy:Q", title="Change in accuracy (points)")
    points = (
        alt.Chart(rows)
        .mark_point(filled=True, opacity=0.85, cursor="pointer")
        .encode(
            alt.X(f"{measure}:Q", title=_MEASURES[measure].format(GAP_NAMES[frontier.kind])),
            accuracy,
            color=alt.Color("role:N", scale=alt.Scale(domain=list(roles), range=list(roles.values())), title=None),
            shape=alt.Shape(
                "role:N", scale=alt.Scale(domain=list(roles), range=["square", "circle", "diamond"]), title=None
            ),
            size=alt.condition(alt.datum.role == "refit", alt.value(70), alt.value(240)),
            tooltip=["accuracy", *measures(frontier)],
        )
        .add_params(alt.selection_point(PICK, fields=["point"], toggle=False))
    )
    line = (
        alt.Chart(pd.DataFrame({"accuracy": [-100 * budget]}))
        .mark_rule(color=NEUTRAL, strokeDash=[4, 4])
        .encode(accuracy)
    )
    return alt.layer(line, points).properties(height=320).configure_legend(orient="top")


def ladders_chart(ladders: Mapping[Fix, Ladder], limits: Limits, chosen: tuple[Fix, int]) -> alt.LayerChart:
    """What each fix gains for the worst-off group, against what it costs in the opposite error."""
    rows = pd.DataFrame(
        {
            "point": f"{fix}-{at}",
            "step": at,
            "fix": FIX_NAMES[fix],
            "worst": round(step.worst, 4),
            "trade": round(100 * step.trade.value, 2),
            "accuracy": round(-100 * step.cost.value, 2),
            "allowed": not step.overruns(limits),
            "chosen": (fix, at) == chosen,
        }
        for fix, ladder in ladders.items()
        for at, step in enumerate(ladder.steps)
    )
    rows = rows[(rows["trade"] <= 100 * max(2.5 * limits.max_trade, 0.1)) | rows["chosen"]]
    names, (colours, shapes) = [FIX_NAMES[fix] for fix in ladders], zip(*map(_LOOKS.__getitem__, ladders), strict=True)
    trade = alt.X("trade:Q", title=f"Rise in {NAMES[OPPOSITE[limits.error]]} over all texts (points)")
    base = alt.Chart(rows).encode(
        trade,
        alt.Y("worst:Q", title=f"The worst-off group's {NAMES[limits.error]}", axis=alt.Axis(format="%")),
        color=alt.Color("fix:N", scale=alt.Scale(domain=names, range=list(colours)), title=None),
    )
    points = base.mark_point(filled=True, cursor="pointer").encode(
        shape=alt.Shape("fix:N", scale=alt.Scale(domain=names, range=list(shapes)), title=None),
        size=alt.condition(alt.datum.chosen, alt.value(380), alt.value(90)),
        opacity=alt.condition(alt.datum.allowed | alt.datum.chosen, alt.value(1), alt.value(0.35)),
        tooltip=["fix", alt.Tooltip("worst:Q", format=".1%"), "trade", "accuracy"],
    )
    limit = alt.Chart(pd.DataFrame({"trade": [100 * limits.max_trade]})).mark_rule(color=NEUTRAL, strokeDash=[4, 4])
    return (
        alt.layer(
            limit.encode(trade),
            base.mark_line(opacity=0.4).encode(order="step:Q"),
            points.add_params(alt.selection_point(PICK, fields=["point"], toggle=False)),
        )
        .properties(height=460)
        .configure_legend(orient="top", columns=2)
    )
