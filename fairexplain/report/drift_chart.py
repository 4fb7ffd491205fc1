"""Each group's rates in order, as one figure. Plotly is slow to import, so it stands apart from the words."""

from itertools import cycle

import plotly.graph_objects as go
from plotly.colors import hex_to_rgb
from plotly.subplots import make_subplots

from fairexplain.audit.targets import FEW_ROWS
from fairexplain.audit.timelines import Rate, Timeline
from fairexplain.audit.titles import Titles
from fairexplain.report.drift import NO_TITLES, RATE_NAMES, as_shown, point_label
from fairexplain.report.markup import plain_label
from fairexplain.report.palette import NEUTRAL
from fairexplain.wording import capitalised

_LOOKS = (
    ("#d55e00", "circle"),
    ("#0072b2", "square"),
    ("#009e73", "diamond"),
    ("#cc79a7", "triangle-up"),
    ("#e69f00", "triangle-down"),
    ("#56b4e9", "pentagon"),
    ("#7a68c9", "star"),
    ("#999933", "hexagon"),
)
_MOST_SHOWN, _MOST_MARKED, _MOST_TICKS = 5, 40, 6
_PANEL_PIXELS = 230


def drift_chart(timeline: Timeline, titles: Titles = NO_TITLES) -> go.Figure:
    """A panel for each error or, with no labels, for the flags. Groups past the first few wait in the legend."""
    moved = [*timeline.drift, *timeline.spikes]
    rates: list[Rate] = [
        rate
        for rate in timeline.rates
        if rate != "positive_rate" or len(timeline.rates) == 1 or any(each.rate == rate for each in moved)
    ]
    figure = make_subplots(
        len(rates),
        1,
        subplot_titles=[capitalised(RATE_NAMES[rate]) for rate in rates],
        vertical_spacing=0.34 / len(rates),
    )
    across = [point.name if timeline.period else plain_label(point.name) for point in timeline.points]
    labels = [plain_label(point_label(timeline, point.name)) for point in timeline.points]
    sizes = {group: sum(each.rows for each in own) for (group, _), own in timeline.series.items()}
    groups = list(dict.fromkeys([*(each.group for each in moved), *sorted(sizes, key=lambda group: -sizes[group])]))
    for place, (group, (colour, symbol)) in enumerate(zip(groups, cycle(_LOOKS))):
        own_rates = [rate for rate in rates if (group, rate) in timeline.series]
        for rate in own_rates:
            row, series = rates.index(rate) + 1, timeline.series[group, rate]
            at = [index for index, each in enumerate(series) if each.known]
            shown, x = [as_shown(rate, series[index]) for index in at], [across[index] for index in at]
            shared = {"legendgroup": group, "visible": place < _MOST_SHOWN or "legendonly", "row": row, "col": 1}
            figure.add_scatter(
                x=x + x[::-1],
                y=[each.high for each in shown] + [each.low for each in shown[::-1]],
                fill="toself",
                fillcolor="rgba({}, {}, {}, 0.12)".format(*hex_to_rgb(colour)),
                mode="none",
                hoverinfo="skip",
                showlegend=False,
                **shared,
            )
            stands_out = any((each.group, each.rate) == (group, rate) for each in moved)
            figure.add_scatter(
                x=x,
                y=[each.value for each in shown],
                customdata=[[labels[i], each.low, each.high, each.rows] for i, each in zip(at, shown, strict=True)],
                name=plain_label(titles.group_label(group)),
                mode="lines+markers",
                line={"color": colour, "width": 3.2 if stands_out else 1.6},
                marker={
                    "symbol": [symbol + ("-open" if each.rows < FEW_ROWS else "") for each in shown],
                    "size": 7 if len(across) <= _MOST_MARKED else 4,
                },
                hovertemplate="%{customdata[0]}: %{y:.1%} (%{customdata[1]:.1%} to %{customdata[2]:.1%}), "
                "of %{customdata[3]:,} texts",
                showlegend=rate == own_rates[0],
                **shared,
            )
    for row, rate in enumerate(rates, 1):
        if first := next((each for each in timeline.drift if each.rate == rate), None):
            line = {"color": NEUTRAL, "dash": "dot", "width": 1.5}
            since = first.movement.since  # a release is given by its place, since 1.2 would be read as one
            figure.add_vline(across[since] if timeline.period else since, line=line, row=row, col=1)
    if timeline.period:
        step = -(-len(across) // _MOST_TICKS)
        figure.update_xaxes(type="date", tickvals=across[::step], ticktext=labels[::step])
    else:
        figure.update_xaxes(type="category", categoryorder="array", categoryarray=across)
    figure.update_yaxes(tickformat=".2~%", rangemode="tozero").update_annotations(font_size=14, x=0, xanchor="left")
    return figure.update_layout(
        height=130 + _PANEL_PIXELS * len(rates),
        margin={"l": 10, "r": 10, "t": 40, "b": 10},
        legend={"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "maxheight": 110},
    )
