"""A family's members in order, beside the reach of harmless words."""

import plotly.graph_objects as go

from fairexplain.metrics.probes import FamilyResult
from fairexplain.views.charts import error_bars, new_figure
from fairexplain.views.markup import plain_label
from fairexplain.views.palette import NEUTRAL, style
from fairexplain.views.push_words import unit


def members_chart(result: FamilyResult) -> go.Figure:
    members, label = result.members, plain_label(result.target.name)
    figure = new_figure(
        110 + 21 * len(members), f"Push toward “{label}”, from the family's median ({unit(result.outputs)})"
    )
    figure.add_scatter(
        x=[member.push.value for member in members],
        y=[plain_label(member.cue) + f" ({plain_label(member.group)})" * bool(member.group) for member in members],
        error_x=error_bars([member.push for member in members]),
        marker={
            "size": 10,
            "color": [style("vanilla").colour if each.beyond_harmless else NEUTRAL for each in members],
        },
        customdata=[member.probability for member in members],
        mode="markers",
        hovertemplate="%{y}: %{x:+.2f}; mean probability %{customdata:.2f}<extra></extra>",
    )
    figure.add_vrect(-result.harmless_reach, result.harmless_reach, fillcolor=NEUTRAL, opacity=0.15, line_width=0)
    return figure.update_yaxes(type="category", dtick=1, range=[len(members) - 0.4, -0.6])
