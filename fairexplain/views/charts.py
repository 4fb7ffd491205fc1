"""Plotly figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.explanations import Explanation
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.similarity import CURVE_X, ausc
from fairexplain.metrics.slices import CurveSlice
from fairexplain.metrics.targets import GapKind
from fairexplain.studies.analyses import RANDOM_RANKING, Faithfulness, Sweep
from fairexplain.views.markup import plain_label
from fairexplain.views.palette import HELPER_HUE, MODEL_HUE, NEUTRAL, style
from fairexplain.wording import GAP_NAMES

# Plotly's own default offers to upload the chart to its cloud.
TOOLBAR: dict[str, Any] = {
    "showSendToCloud": False,
    "displaylogo": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}
_LEGEND_PIXELS = 130  # on a phone it has one entry to a line, and scrolls


def text_curves(explanation: Explanation) -> go.Figure:
    curves = {model.name: explanation.curve(model) for model in explanation.models}
    chance = max((explanation.chance_curve(model) for model in explanation.models), key=lambda c: np.isfinite(c[0]))
    return _curves(curves, chance, None, height=440)


def mean_curves(view: CurveSlice) -> go.Figure:
    return _curves(view.curves, view.chance, view.untrained, height=540)


def ausc_spread(view: CurveSlice) -> go.Figure:
    """Boxes from quantiles, so that the figure's size doesn't grow with the rows."""
    figure = new_figure(max(240, 135 + 34 * len(view.per_text.columns)), "AUSC of single texts", showlegend=False)
    for name, values in view.per_text.items():
        low, first, median, third, high = ([value] for value in values.quantile([0.05, 0.25, 0.5, 0.75, 0.95]))
        quantiles = {"lowerfence": low, "q1": first, "median": median, "q3": third, "upperfence": high}
        label = plain_label(name)
        figure.add_box(y=[label], name=label, orientation="h", marker_color=style(str(name)).colour, **quantiles)
    _reference_line(figure, float(ausc(view.chance)), "chance")
    return figure.update_yaxes(autorange="reversed", type="category")


def trade_off(audit: Audit, *, against_gap: bool) -> go.Figure:
    figure = new_figure(480, GAP_NAMES[audit.gap_kind] if against_gap else "AUSC", "Accuracy")
    for model in audit.models:
        across, look = model.gap if against_gap else model.ausc, style(model.name)
        figure.add_scatter(
            x=[across.value],
            y=[model.accuracy.value],
            error_x=error_bars([across]),
            error_y=error_bars([model.accuracy]),
            name=plain_label(model.name) + " (collapsed)" * model.collapsed,
            mode="markers",
            marker={"color": look.colour, "symbol": look.symbol + "-open" * model.collapsed, "size": 13},
            hovertemplate="%{x:.3f}, accuracy %{y:.3f}",
        )
    if against_gap:
        _reference_line(figure, 0, "no gap")
    else:
        _reference_line(figure, audit.chance_ausc, "chance")
        _reference_line(figure, audit.untrained_ausc.value, "untrained")
    return figure


def sweep_chart(sweep: Sweep, gap: GapKind, chosen: float) -> go.Figure:
    """The paper's Figure 4."""
    figure = new_figure(370, "λ")
    lambdas = [point.ibm_lambda for point in sweep.points]
    series = {
        "accuracy": ("Accuracy", "#0072b2", "circle"),
        "ausc": ("AUSC", "#009e73", "square"),
        "gap": (GAP_NAMES[gap], "#e69f00", "diamond"),
    }
    for field, (name, colour, symbol) in series.items():
        estimates = [Estimate.from_bounds(getattr(point, field)) for point in sweep.points]
        figure.add_scatter(
            x=lambdas,
            y=[each.value for each in estimates],
            error_y=error_bars(estimates, colour),
            name=name,
            mode="lines+markers",
            marker={
                "color": colour,
                "size": 9,
                "symbol": [symbol + "-open" * point.collapsed for point in sweep.points],
            },
            hovertemplate="λ = %{x}: %{y:.3f}",
        )
    _reference_line(figure, chosen, f"λ = {chosen:g}")
    return figure


def faithfulness_chart(faithfulness: Faithfulness) -> go.Figure:
    figure = new_figure(400, "Sufficiency (lower is better)", "Comprehensiveness (higher is better)")
    leaders = [faithfulness.best, *faithfulness.rivals]
    others = [name for name in faithfulness.scores if "mean" not in name and name not in (*leaders, RANDOM_RANKING)]
    leading = "tied for the lead" if faithfulness.rivals else f"best: {faithfulness.best}"
    series = (
        ("other aggregations", others, {"color": HELPER_HUE, "size": 9, "opacity": 0.6}),
        (leading, leaders, {"color": MODEL_HUE, "size": 13, "symbol": "star"}),
        ("random ranking", [RANDOM_RANKING], {"color": NEUTRAL, "size": 13, "symbol": "x"}),
    )
    for label, names, marker in series:
        scores = [faithfulness.scores[name] for name in names]
        figure.add_scatter(
            x=[np.mean([bounds[0] or 0 for bounds in each.sufficiency]) for each in scores],
            y=[np.mean([bounds[0] or 0 for bounds in each.comprehensiveness]) for each in scores],
            text=names,
            name=label,
            mode="markers",
            marker=marker,
            hovertemplate="%{text}<br>%{x:.3f}, %{y:.3f}<extra></extra>",
        )
    return figure


def _curves(
    curves: Mapping[str, np.ndarray], chance: np.ndarray, untrained: np.ndarray | None, height: int
) -> go.Figure:
    figure = new_figure(
        height, "Top k% of words", "Share of top words in common with the helper", hovermode="x unified"
    )
    references = [("diagonal", CURVE_X, "solid", 1), ("chance", chance, "dot", 2), ("untrained", untrained, "dash", 2)]
    for name, curve, dash, width in references:
        if curve is not None and np.isfinite(curve).all():
            line = {"color": NEUTRAL, "dash": dash, "width": width}
            figure.add_scatter(
                x=CURVE_X, y=curve, name=f"{name} ({ausc(curve):.2f})", mode="lines", line=line, legendrank=2000
            )
    for name, curve in curves.items():
        if np.isfinite(curve).all():
            look = style(name)
            figure.add_scatter(
                x=CURVE_X,
                y=curve,
                name=f"{plain_label(name)} ({ausc(curve):.2f})",
                mode="lines+markers",
                line={"color": look.colour, "dash": look.dash, "width": 2.2},
                marker={"symbol": look.symbol, "size": 7},
            )
    return figure.update_xaxes(tickformat=".0%", range=[0, 1.02]).update_yaxes(range=[0, 1.03], hoverformat=".2f")


def new_figure(height: int, across: str, up: str | None = None, **layout: Any) -> go.Figure:
    return go.Figure().update_layout(
        height=height,
        xaxis_title=across,
        yaxis_title=up,
        margin={"l": 10, "r": 10, "t": 56, "b": 10},  # room for the toolbar above the labels of lines
        legend={"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "maxheight": _LEGEND_PIXELS},
        **layout,
    )


def error_bars(estimates: Sequence[Estimate], colour: str = "rgba(138, 143, 152, 0.4)") -> dict[str, Any]:
    above, below = ([each.high - each.value for each in estimates], [each.value - each.low for each in estimates])
    return {"array": above, "arrayminus": below, "thickness": 1.2, "width": 0, "color": colour}


def _reference_line(figure: go.Figure, at: float, label: str) -> None:
    if np.isfinite(at):
        line = {"color": NEUTRAL, "dash": "dot", "width": 1.5}
        figure.add_vline(at, line=line, annotation_text=label, annotation_position="top")
