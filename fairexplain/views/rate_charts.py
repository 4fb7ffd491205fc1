"""Every group's rates in one chart."""

from collections.abc import Sequence

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from fairexplain.metrics.rates import worst_off
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.views.charts import error_bars
from fairexplain.views.markup import plain_label
from fairexplain.views.palette import style
from fairexplain.views.rate_tables import RATE_NAMES

_MOST_GROUPS = 30


def rates_chart(models: Sequence[Scorecard]) -> go.Figure:
    """A panel for each rate. The worst off is drawn larger."""
    largest = {each.group for each in sorted(models[0].by_group, key=lambda each: -each.rows)[:_MOST_GROUPS]}
    places = {
        rate: (1 + at // 3, 1 + at % 3) for at, rate in enumerate(("fpr", "tpr", "accuracy", "positive_rate", "auc"))
    }
    figure = make_subplots(
        2, 3, shared_yaxes=True, subplot_titles=[RATE_NAMES[rate] for rate in places], horizontal_spacing=0.08
    )
    for model in models:
        groups, look = [each for each in model.by_group if each.group in largest], style(model.name)
        for rate, (row, column) in places.items():
            ends = worst_off(groups, rate) if rate != "positive_rate" else None
            is_worst = [bool(ends) and each is ends[0] for each in groups] if ends else [False] * len(groups)
            figure.add_scatter(
                x=[each.rates[rate].value for each in groups],
                y=[f"{plain_label(each.group)} ({each.rows:,})" for each in groups],
                error_x=error_bars([each.rates[rate] for each in groups], look.colour),
                text=[
                    ", worst off" * worst + ", unsure" * (not each.is_sure(rate))
                    for each, worst in zip(groups, is_worst, strict=True)
                ],
                marker={
                    "color": look.colour,
                    "symbol": [look.symbol + "-open" * (not each.is_sure(rate)) for each in groups],
                    "size": [14 if worst else 8 for worst in is_worst],
                },
                mode="markers",
                orientation="h",
                name=plain_label(model.name),
                legendgroup=model.name,
                offsetgroup=model.name,
                showlegend=rate == "fpr" and len(models) > 1,
                hovertemplate="%{y}: %{x:.3f}%{text}",
                row=row,
                col=column,
            )
    for rate, (row, column) in places.items():  # or grouped points would pull each axis down to zero
        bounds = [
            end for model in models for each in model.by_group for end in each.rates[rate].bounds if end is not None
        ]
        figure.update_xaxes(range=[min(bounds, default=0) - 0.015, max(bounds, default=1) + 0.015], row=row, col=column)
    height = 220 + 2 * len(largest) * (14 + 14 * len(models))
    figure.update_layout(
        height=height, scattermode="group", scattergap=0.5, margin={"l": 10, "r": 10, "t": 60, "b": 10}
    )
    room = height // 2 - 90  # of the panel that is left empty; past that, the legend scrolls
    figure.update_layout(legend={"x": 0.72, "y": 0.4, "yanchor": "top", "maxheight": room}).update_annotations(
        font_size=14
    )
    return figure.update_yaxes(autorange="reversed", type="category").update_xaxes(
        tickformat=".0%", showgrid=True, nticks=4, tickangle=0
    )
