"""Plotly figures. Plotly is slow to import, so they stand apart from their topics' words."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from fairexplain.audit.accounts import Account, Share
from fairexplain.audit.audits import Audit
from fairexplain.audit.curves import CurveSlice, slice_curves
from fairexplain.audit.explanations import Explanation
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.probes import FamilyResult
from fairexplain.audit.rates import Error
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import FEW_ROWS, GapKind, Target
from fairexplain.audit.titles import Titles
from fairexplain.models.similarity import CURVE_X, ausc
from fairexplain.report.cues import push_unit
from fairexplain.report.markup import plain_label
from fairexplain.report.palette import HELPER_HUE, MODEL_HUE, NEUTRAL, style
from fairexplain.report.rates import ERROR_NAMES, percent, texts_at_risk
from fairexplain.report.why import cause_label
from fairexplain.wording import GAP_NAMES, GAP_TITLES
from fairexplain.workspace.analyses import RANDOM_RANKING, Faithfulness, Sweep

# Plotly's own default offers to upload the chart to its cloud.
TOOLBAR: dict[str, Any] = {
    "showSendToCloud": False,
    "displaylogo": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}
# On a phone it has one entry to a line, and scrolls.
_LEGEND = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "maxheight": 130}

_MOST_GROUPS, _MOST_CURVES = 30, 7

_WORD_LOOKS = {
    "direct": ("names a group", "#0072b2"),
    "indirect": ("gives a group away", "#d55e00"),
    "label": ("goes with the label", "#009e73"),
    "other": ("another word", "#e69f00"),
    "style": ("a way of writing", "#cc79a7"),
    "rest": ("the rest", "#c3c6cc"),
    "rate": ("a group's rate", NEUTRAL),
}


def text_curves(explanation: Explanation) -> go.Figure:
    curves = {model.name: explanation.curve(model) for model in explanation.models}
    chance = max((explanation.chance_curve(model) for model in explanation.models), key=lambda c: np.isfinite(c[0]))
    return _curves(curves, chance, None, explanation.titles, height=440)


def mean_curves(view: CurveSlice) -> go.Figure:
    return _curves(view.curves, view.chance, view.untrained, view.titles, height=540)


def ausc_spread(view: CurveSlice) -> go.Figure:
    """Boxes from quantiles, so that the figure's size doesn't grow with the rows."""
    figure = new_figure(max(240, 135 + 40 * len(view.per_text.columns)), "AUSC of single texts", showlegend=False)
    for name, values in view.per_text.items():
        low, first, median, third, high = ([value] for value in values.quantile([0.05, 0.25, 0.5, 0.75, 0.95]))
        quantiles = {"lowerfence": low, "q1": first, "median": median, "q3": third, "upperfence": high}
        label = _wrapped(view.titles.model_label(str(name)), 26)
        figure.add_box(y=[label], name=label, orientation="h", marker_color=style(str(name)).colour, **quantiles)
    _reference_line(figure, float(ausc(view.chance)), "chance")
    return figure.update_yaxes(autorange="reversed", type="category")


def trade_off(audit: Audit, *, against_gap: bool) -> go.Figure:
    """Two explainers' AUSCs don't compare, so a model that lacks the audit's is left out of that plot."""
    explainer = audit.explainer
    figure = new_figure(480, GAP_NAMES[audit.gap_kind] if against_gap else f"AUSC by {explainer}", "Accuracy")
    for model in audit.models:
        across, look = model.gap if against_gap else model.ausc_by(explainer), style(model.name)
        if not across.known:
            continue
        figure.add_scatter(
            x=[across.value],
            y=[model.accuracy.value],
            error_x=error_bars([across]),
            error_y=error_bars([model.accuracy]),
            name=plain_label(audit.titles.model_label(model.name)) + (" (collapsed)" if model.collapsed else ""),
            mode="markers",
            marker={"color": look.colour, "symbol": look.symbol + ("-open" if model.collapsed else ""), "size": 13},
            hovertemplate="%{x:.3f}, accuracy %{y:.3f}",
        )
    if against_gap:
        _reference_line(figure, 0, "no gap")
    else:
        view = slice_curves(audit, explainer)
        _reference_line(figure, float(ausc(view.chance)), "chance")
        if view.untrained is not None:
            _reference_line(figure, float(ausc(view.untrained)), "untrained")
    return figure


def sweep_chart(sweep: Sweep, gap: GapKind, chosen: float) -> go.Figure:
    """The paper's Figure 4."""
    figure = new_figure(370, "λ")
    lambdas = [point.ibm_lambda for point in sweep.points]
    series = {
        "accuracy": ("Accuracy", "#0072b2", "circle"),
        "ausc": ("AUSC", "#009e73", "square"),
        "gap": (GAP_TITLES[gap], "#e69f00", "diamond"),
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
                "symbol": [symbol + ("-open" if point.collapsed else "") for point in sweep.points],
            },
            hovertemplate="λ = %{x}: %{y:.3f}",
        )
        if sweep.before and (level := getattr(sweep.before, field)[0]) is not None:
            figure.add_hline(level, line={"color": colour, "dash": "dot", "width": 1.5})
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
    curves: Mapping[str, np.ndarray], chance: np.ndarray, untrained: np.ndarray | None, titles: Titles, height: int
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
    areas = {name: float(ausc(curve)) for name, curve in curves.items() if np.isfinite(curve).all()}
    faint = _in_the_background(areas)
    together = {"legendgroup": "others", "showlegend": False, "line": {"color": NEUTRAL, "width": 1}, "opacity": 0.4}
    for name in sorted(areas, key=lambda name: name not in faint):
        look, label = style(name), f"{plain_label(titles.model_label(name))} ({areas[name]:.2f})"
        line, marker = {"color": look.colour, "dash": look.dash, "width": 2.2}, {"symbol": look.symbol, "size": 7}
        drawn = {"mode": "lines", **together} if name in faint else {"line": line, "marker": marker}
        figure.add_scatter(x=CURVE_X, y=curves[name], name=label, **{"mode": "lines+markers"} | drawn)
    if faint:
        entry = together | {"showlegend": True, "name": f"{len(faint)} other models (hover for names)"}
        figure.add_scatter(x=[None], y=[None], mode="lines", **entry)
    return figure.update_xaxes(tickformat=".0%", range=[0, 1.02]).update_yaxes(range=[0, 1.03], hoverformat=".2f")


def _in_the_background(areas: Mapping[str, float]) -> set[str]:
    """Of many curves, all but the first, the highest, the lowest and that of the paper's method."""
    if len(areas) <= _MOST_CURVES:
        return set()
    ranked = sorted(areas, key=areas.__getitem__)
    return areas.keys() - {next(iter(areas)), ranked[0], ranked[-1], "ad+ibm"}


def new_figure(height: int, across: str, up: str | None = None, **layout: Any) -> go.Figure:
    return go.Figure().update_layout(
        height=height,
        xaxis_title=across,
        yaxis_title=up,
        margin={"l": 10, "r": 10, "t": 56, "b": 10},  # room for the toolbar above the labels of lines
        legend=_LEGEND,
        **layout,
    )


def error_bars(estimates: Sequence[Estimate], colour: str = "rgba(138, 143, 152, 0.4)") -> dict[str, Any]:
    above, below = ([each.high - each.value for each in estimates], [each.value - each.low for each in estimates])
    return {"array": above, "arrayminus": below, "thickness": 1.2, "width": 0, "color": colour}


def _reference_line(figure: go.Figure, at: float, label: str) -> None:
    if np.isfinite(at):
        line = {"color": NEUTRAL, "dash": "dot", "width": 1.5}
        figure.add_vline(at, line=line, annotation_text=label, annotation_position="top")


def rates_chart(models: Sequence[Scorecard], moved: Scorecard | None = None) -> go.Figure:
    """Each group's two errors, one above the other so that a phone has room. `moved` is at another threshold."""
    titles, errors = models[0].target.titles, list(models[0].harms)
    groups = [each.group for each in models[0].by_group]
    largest = {each.group for each in sorted(models[0].by_group, key=lambda each: -each.rows)[:_MOST_GROUPS]}
    groups = [group for group in groups if group in largest]
    series = [(model, titles.model_label(model.name), style(model.name)) for model in models]
    if moved:
        name = f"{titles.model_label(moved.name)}, threshold {moved.target.threshold:.6g}"
        series.append((moved, name, style("threshold")))
    panel = len(groups) * (16 + 30 * len(series))
    height = 2 * panel + 170 + 22 * len(series)
    headings = [_wrapped(_of_error(models[0].target, error), 36) for error in errors]
    figure = make_subplots(2, 1, shared_xaxes=True, subplot_titles=headings, vertical_spacing=70 / (2 * panel + 70))
    highest = 0.01
    for row, error in enumerate(errors, 1):
        for model, name, look in series:
            own = [group for group in groups if group in model.target.sides]
            rates = [model.rates.error_rate(error, group) for group in own]
            highest = max([highest, *(rate.high for rate in rates if rate.known)])
            figure.add_scatter(
                x=[rate.value for rate in rates],
                y=own,
                error_x=error_bars(rates, look.colour),
                text=[percent(rate) if rate.known else "" for rate in rates],
                customdata=[rate.rows for rate in rates],
                marker={
                    "color": look.colour,
                    "symbol": [look.symbol + ("" if rate.rows >= FEW_ROWS else "-open") for rate in rates],
                    "size": 10,
                },
                mode="markers+text",
                textposition="top center",
                cliponaxis=False,
                orientation="h",
                name=plain_label(name),
                legendgroup=name,
                offsetgroup=name,
                showlegend=row == 1,
                hovertemplate="%{x:.1%} of %{customdata:,} texts",
                row=row,
                col=1,
            )
    figure.update_layout(height=height, scattermode="group", scattergap=0.2, legend=_LEGEND, showlegend=True)
    figure.update_layout(margin={"l": 10, "r": 20, "t": 76, "b": 10}).update_annotations(font_size=14)
    names = [_wrapped(titles.group_label(group), 17) for group in groups]
    figure.update_yaxes(type="category", tickvals=groups, ticktext=names, range=[len(groups) - 0.5, -0.6])
    return figure.update_xaxes(range=[0, 1.06 * highest], tickformat=".0%", showgrid=True, nticks=5, tickangle=0)


def _of_error(target: Target, error: Error) -> str:
    return f"{ERROR_NAMES[error].capitalize()} on {texts_at_risk(target, error)}"


def _wrapped(label: str, width: int) -> str:
    return "<br>".join(map(plain_label, textwrap.wrap(label, width, break_on_hyphens=False)))


def members_chart(result: FamilyResult) -> go.Figure:
    members, label = result.members, plain_label(result.target.name)
    figure = new_figure(
        110 + 21 * len(members), f"Push toward “{label}”, from the family's median ({push_unit(result.outputs)})"
    )
    figure.add_scatter(
        x=[member.push.value for member in members],
        y=[plain_label(member.cue) + (f" ({plain_label(member.group)})" if member.group else "") for member in members],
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


def waterfall(account: Account, *, veiled: bool = False) -> go.Figure:
    """A cause's name stands beside its bar, since an axis takes no clicks. `veiled` hides words that name no group."""
    harm, words, group = account.harm, account.named, account.target.titles.group_label

    def label(place: int, share: Share) -> str:
        return f"hidden word {place}" if veiled and share.kind not in ("direct", "style") else cause_label(share.cause)

    steps: list[tuple[str, str, float]] = [
        (label(n, each), each.kind, each.points.value) for n, each in enumerate(words, 1)
    ]
    rest = harm.gap.value - sum(each.points.value for each in words)
    steps.append(("everything else", "rest", rest))
    bars, level = (
        [(group(harm.against), "rate", 0.0, harm.rates[1].value, percent(harm.rates[1]))],
        harm.rates[1].value,
    )
    for name, kind, size in steps:
        bars.append((name, kind, level, size, f"{100 * size:+z.1f}"))
        level += size
    bars.append((group(harm.group), "rate", 0.0, harm.rates[0].value, percent(harm.rates[0])))

    figure = new_figure(170 + 30 * len(bars), f"Rate of {ERROR_NAMES[harm.error]}")
    for kind, (legend, colour) in _WORD_LOOKS.items():
        if places := [at for at, bar in enumerate(bars) if bar[1] == kind]:
            figure.add_bar(
                y=places,
                base=[bars[at][2] for at in places],
                x=[bars[at][3] for at in places],
                text=[bars[at][4] for at in places] if kind in ("rest", "rate") else None,
                name=legend,
                showlegend=kind not in ("rest", "rate"),
                marker_color=colour,
                orientation="h",
                width=0.72,
                textposition="outside",
                cliponaxis=False,
                hoverinfo="skip",
            )
    ends = [bar[2] + bar[3] for bar in bars]
    low, high = min(*ends, 0), 1.14 * max(*ends, 0.01)
    places = list(range(1, len(words) + 1))
    spans = [sorted((bars[at][2], ends[at])) for at in places]
    on_the_left = [start - low > high - end for start, end in spans]
    figure.add_scatter(
        y=places,
        x=[start if is_left else end for (start, end), is_left in zip(spans, on_the_left, strict=True)],
        text=[f"\u00a0<b>{plain_label(bars[at][0])}</b> {bars[at][4]}\u00a0" for at in places],
        textposition=["middle left" if is_left else "middle right" for is_left in on_the_left],
        textfont_size=14,
        mode="text",
        cliponaxis=False,
        hoverinfo="skip",
        showlegend=False,
    )
    if not veiled:  # an unseen bar across each cause's row takes its clicks
        look = {"marker_color": "rgba(0, 0, 0, 0)", "width": 1, "hoverinfo": "none", "showlegend": False}
        across, clicked = [high - low] * len(places), [each.word for each in words]
        figure.add_bar(y=places, base=low, x=across, customdata=clicked, orientation="h", **look)
    figure.update_layout(barmode="overlay", margin={"t": 30}, showlegend=True, dragmode=False)
    figure.update_xaxes(tickformat=".0%", range=[low, high], showgrid=True, nticks=6, tickangle=0)
    others = [at for at in range(len(bars)) if at not in places]
    names = [_wrapped(bars[at][0], 17) for at in others]
    return figure.update_yaxes(
        tickvals=others, ticktext=names, range=[len(bars) - 0.4, -0.6], zeroline=False, showgrid=False
    )
