"""The charts in Altair and Vega-Lite, whose points can be clicked, or whose rows arrive live."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fairexplain.audit.rates import ERRORS, OPPOSITE
from fairexplain.audit.scorecards import Scorecard
from fairexplain.fixes.ladders import Choice, Ladder, Limits
from fairexplain.report.cues import KINDS, push_unit
from fairexplain.report.fixes import FIX_NAMES
from fairexplain.report.palette import HELPER_HUE, MODEL_HUE, NEUTRAL, PICK, style
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.wording import GAP_TITLES

_CUE_LOOKS = {
    KINDS["indirect"]: ("#d55e00", "circle"),
    KINDS["direct"]: ("#0072b2", "diamond"),
    KINDS["evidence"]: (NEUTRAL, "square"),
}
_LABELLED = 9
_TICKS = [-16, -8, -4, -2, -1, -0.5, -0.2, 0, 0.2, 0.5, 1, 2, 4, 8, 16]
_COMPARED = 14
_HEIGHT = 460

_FIX_LOOKS = {
    "threshold": (NEUTRAL, "square"),
    "correct": ("#0072b2", "circle"),
    "mend": ("#228833", "diamond"),
    "guess": ("#aa4499", "triangle-up"),
    "retrain": ("#d55e00", "cross"),
}

_STEPS_AVERAGED = 10


def cue_rows(model: Scorecard) -> pd.DataFrame:
    """The tested cues, strongest first."""
    columns = ["cue", "group", "kind", "texts", "reveals", "push", "low", "high", "leaned on"]
    rows = []
    for word in model.reliance.tested:
        push = word.push_toward(model.target.label)
        rows.append(
            (
                word.word,
                model.target.titles.group(word.cue.group),
                KINDS[word.kind],
                word.cue.texts,
                word.cue.reveal[0],
                push.value,
                push.low,
                push.high,
                word.relied_on,
            )
        )
    return pd.DataFrame(rows, columns=columns).round(3)


def cue_chart(model: Scorecard, *, veiled: bool = False, picked: str | None = None) -> alt.LayerChart:
    """With two groups, each has a side. Large pushes are squeezed, or evidence would flatten all else."""
    rows, groups = cue_rows(model).fillna({"reveals": 0}), list(map(model.target.titles.group, model.target.groups))
    across = "How far it gives its group away (log-odds)"
    if len(groups) == 2:
        rows = rows.assign(reveals=rows["reveals"].where(rows["group"] == groups[0], -rows["reveals"]))
        across = f"← {groups[1]}  ·  the group that it gives away  ·  {groups[0]} →"
    rows = rows.assign(cue="hidden", picked=False) if veiled else rows.assign(picked=rows["cue"] == picked)
    x, y = (
        alt.X("reveals:Q", title=across, scale=alt.Scale(padding=36)),
        alt.Y(
            "push:Q",
            title=_push_title(model),
            scale=alt.Scale(padding=14, type="symlog", constant=0.25),
            axis=alt.Axis(values=_TICKS, format="~g"),
        ),
    )
    colours, shapes = (
        alt.Scale(domain=list(_CUE_LOOKS), range=list(each)) for each in zip(*_CUE_LOOKS.values(), strict=True)
    )
    pick = alt.selection_point(PICK, fields=["cue"], toggle=False)
    points = (
        alt.Chart(rows)
        .mark_point(filled=True, cursor="pointer", stroke=NEUTRAL)
        .encode(
            x,
            y,
            color=alt.Color("kind:N", scale=colours, title=None),
            shape=alt.Shape("kind:N", scale=shapes, title=None),
            size=alt.condition(alt.datum["leaned on"], alt.value(150), alt.value(55)),
            opacity=alt.condition(alt.datum["leaned on"], alt.value(1), alt.value(0.55)),
            strokeWidth=alt.condition(alt.datum.picked, alt.value(3), alt.value(0)),
            tooltip=["cue", "group", "kind", "texts", "push", "leaned on"],
        )
        .add_params(pick)
    )
    labels = alt.Chart(_apart(rows.head(0 if veiled else 3 * _LABELLED), rows)).mark_text(
        dy=-13, fontSize=12, color=NEUTRAL, fontWeight="bold"
    )
    chart = alt.layer(_band(model, "y"), points, labels.encode(x, y, text="cue:N"))
    return chart.properties(height=_HEIGHT).configure_legend(orient="top", symbolStrokeWidth=0)


def pushes_chart(model: Scorecard, others: Sequence[Scorecard]) -> alt.LayerChart:
    """The first model's strongest cues, evidence aside."""
    own = cue_rows(model)
    cues = own.loc[own["kind"] != KINDS["evidence"], "cue"].head(_COMPARED).tolist()
    models = {model.target.titles.model_label(each.name): each for each in (model, *others)}
    rows, names = pd.concat(cue_rows(each).assign(model=name) for name, each in models.items()), list(models)
    colours = alt.Scale(domain=names, range=[style(each.name).colour for each in models.values()])
    base = alt.Chart(rows[rows["cue"].isin(cues)]).encode(
        alt.Y("cue:N", sort=cues, title=None, axis=alt.Axis(labelOverlap=False))
    )
    links = base.mark_rule(color=NEUTRAL, opacity=0.6).encode(
        alt.X("min(push):Q", title=_push_title(model)), x2="max(push):Q"
    )
    points = base.mark_point(filled=True, size=90, opacity=1).encode(
        alt.X("push:Q", title=_push_title(model)),
        color=alt.Color("model:N", scale=colours, title=None),
        shape=alt.Shape("model:N", scale=alt.Scale(domain=names), title=None),
        tooltip=["cue", "model", "push", "low", "high", "leaned on"],
    )
    return (
        alt.layer(_band(model, "x"), links, points)
        .properties(height=_HEIGHT + 20 * (len(names) // 2))
        .configure_legend(orient="top", columns=2, labelLimit=0)
    )


def _push_title(model: Scorecard) -> str:
    return f"Push toward “{model.target.name}” ({push_unit(model.answers.outputs)})"


def _band(model: Scorecard, axis: str) -> alt.Chart:
    """Where 19 in 20 placebos lie."""
    low, high = pd.Series(model.reliance.pushes.placebos.pushes).quantile([0.025, 0.975])
    band = alt.Chart(pd.DataFrame({"push": [low], "to": [high]})).mark_rect(color=NEUTRAL, opacity=0.18)
    return band.encode(**{axis: "push:Q", f"{axis}2": "to:Q"})


def _apart(wanted: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The first few whose labels would neither lie on each other, nor seem to belong to another point."""

    def places(cues: pd.DataFrame) -> np.ndarray:
        return np.column_stack([cues["reveals"], np.arcsinh(4 * cues["push"])])  # about as the axis squeezes them

    room, spots, kept = np.ptp(places(rows), axis=0) * [0.09, 0.045], places(wanted), list[int]()
    for at, spot in enumerate(spots):
        under_the_label = np.abs(places(rows.drop(wanted.index[at])) - spot - room * [0, 0.6]) < room * [0.5, 1.4]
        kept += (
            [at]
            if not (np.abs(spots[kept] - spot) < room).all(axis=1).any() and not under_the_label.all(axis=1).any()
            else []
        )
    return wanted.iloc[kept[:_LABELLED]]


def ladders_chart(ladders: Sequence[Ladder], limits: Limits, chosen: Choice) -> alt.LayerChart:
    """What each step leaves, against its main price: the opposite error or, for a gap, accuracy."""
    aim = chosen.ladder.aim
    if error := next((each for each in ERRORS if each == aim), None):
        price, most = "trade", limits.max_trade
        titles = f"Rise in {ERROR_NAMES[OPPOSITE[error]]} over all texts", f"The worst-off group's {ERROR_NAMES[error]}"
    else:
        price, most, titles = "cost", limits.budget, ("Fall in accuracy", GAP_TITLES[aim])
    rows = pd.DataFrame(
        {
            "point": f"{ladder.fix}-{at}",
            "step": at,
            "fix": FIX_NAMES[ladder.fix],
            "model": step.model or "",
            "left": round(step.left, 4),
            "price": round(100 * getattr(step, price).value, 2),
            "accuracy": round(-100 * step.cost.value, 2),
            "allowed": step.is_offered(limits),
            "chosen": ladder is chosen.ladder and at == chosen.at,
            "is_path": bool(error) and ladder.fix != "retrain",
        }
        for ladder in ladders
        for at, step in enumerate(ladder.steps)
    )
    is_near = (rows["price"].abs() <= 100 * max(2.5 * most, 0.1)) & (rows["left"] <= 1.5 * chosen.ladder.steps[0].left)
    rows = rows[is_near | rows["chosen"]]
    names = [FIX_NAMES[ladder.fix] for ladder in ladders]
    colours, shapes = zip(*(_FIX_LOOKS[ladder.fix] for ladder in ladders), strict=True)
    across = alt.X("price:Q", title=f"{titles[0]} (points)")
    base = alt.Chart(rows).encode(
        across,
        alt.Y("left:Q", title=titles[1], axis=alt.Axis(format="%")),
        color=alt.Color("fix:N", scale=alt.Scale(domain=names, range=list(colours)), title=None),
    )
    points = base.mark_point(filled=True, cursor="pointer").encode(
        shape=alt.Shape("fix:N", scale=alt.Scale(domain=names, range=list(shapes)), title=None),
        size=alt.condition(alt.datum.chosen, alt.value(380), alt.value(45)),
        opacity=alt.condition(alt.datum.allowed | alt.datum.chosen, alt.value(1), alt.value(0.35)),
        tooltip=["fix", "model", alt.Tooltip("left:Q", format=".1%"), "price", "accuracy"],
    )
    limit = alt.Chart(pd.DataFrame({"price": [100 * most]})).mark_rule(color=NEUTRAL, strokeDash=[4, 4])
    return (
        alt.layer(
            limit.encode(across),
            _ceiling(ladders, rows["price"].max()),
            base.transform_filter(alt.datum.is_path).mark_line(opacity=0.4).encode(order="step:Q"),
            points.add_params(alt.selection_point(PICK, fields=["point"], toggle=False)),
        )
        .properties(height=460)
        .configure_legend(orient="top", columns=2)
    )


def _ceiling(ladders: Sequence[Ladder], widest: float) -> alt.LayerChart:
    steps = (step for ladder in ladders for step in ladder.steps if step.ceiling is not None)
    rows = pd.DataFrame([(100 * (step.ceiling or 0), step.left) for step in steps], columns=["price", "left"])
    rows = rows[rows["price"] <= widest].sort_values("left")
    line = alt.Chart(rows).mark_line(color=NEUTRAL, strokeDash=[2, 3]).encode(x="price:Q", y="left:Q", order="left:Q")
    label = (
        alt.Chart(rows.head(1))
        .mark_text(text="the ceiling: the best that any threshold by group does", color=NEUTRAL, dy=16, align="right")
        .encode(x="price:Q", y="left:Q")
    )
    return alt.LayerChart(layer=[line, label])


def loss_charts(losses: Sequence[Mapping[str, float]]) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """The rows and the chart for the cross-entropy, and for each penalty."""
    history = pd.DataFrame(losses)
    return [
        (history.assign(value=history[name], mean=history[name].rolling(_STEPS_AVERAGED, 1).mean()), _loss_chart(name))
        for name in history.columns.drop("step")
    ]


def _loss_chart(name: str) -> dict[str, Any]:
    colour = MODEL_HUE if name == "loss" else HELPER_HUE
    return {
        "title": name,
        "height": 240,
        "encoding": {"x": {"field": "step", "type": "quantitative", "axis": {"tickMinStep": 1, "tickCount": 6}}},
        "layer": [
            {
                "mark": {"type": "line", "color": colour, "opacity": opacity},
                "encoding": {"y": {"field": field, "type": "quantitative", "title": None}},
            }
            for field, opacity in (("value", 0.3), ("mean", 1))
        ],
    }
