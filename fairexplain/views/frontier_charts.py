"""A frontier of refits, in Altair, so that a point can be clicked."""

import altair as alt
import pandas as pd

from fairexplain.metrics.frontiers import Frontier
from fairexplain.views.palette import NEUTRAL, style
from fairexplain.wording import GAP_NAMES

PICK = "pick"
_MEASURES = {"gap": "{}", "push": "Push of unseen cues (log-odds)"}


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
