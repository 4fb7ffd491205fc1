"""The cue map, and the same cues before and after a mitigation, in Altair."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from fairexplain.metrics.scorecards import Scorecard
from fairexplain.views.palette import NEUTRAL, PICK, style
from fairexplain.views.push_words import unit

_KINDS = {"indirect": ("#d55e00", "circle"), "direct": ("#0072b2", "diamond"), "evidence": (NEUTRAL, "square")}
_LABELLED = 9
_TICKS = [-16, -8, -4, -2, -1, -0.5, -0.2, 0, 0.2, 0.5, 1, 2, 4, 8, 16]
_COMPARED = 14
_HEIGHT = 460


def cue_rows(model: Scorecard) -> pd.DataFrame:
    """The tested cues, strongest first."""
    columns = ["cue", "group", "kind", "texts", "reveals", "push", "low", "high", "leaned on"]
    rows = []
    for word in model.reliance.tested:
        push = word.push_toward(model.target.label)
        rows.append(
            (
                word.word,
                word.cue.group,
                word.kind,
                word.cue.texts,
                word.cue.reveal[0],
                push.value,
                push.low,
                push.high,
                word.relied_on,
            )
        )
    return pd.DataFrame(rows, columns=columns).round(3)


def cue_map(model: Scorecard, *, veiled: bool = False, picked: str | None = None) -> alt.LayerChart:
    """With two groups, each has a side. Large pushes are squeezed, or evidence would flatten all else."""
    rows, groups = cue_rows(model).fillna({"reveals": 0}), model.target.groups
    across = "How far it reveals its group (log-odds)"
    if len(groups) == 2:
        rows = rows.assign(reveals=rows["reveals"].where(rows["group"] == groups[0], -rows["reveals"]))
        across = f"← {groups[1]}  ·  reveals the group (log-odds)  ·  {groups[0]} →"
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
    colours, shapes = (alt.Scale(domain=list(_KINDS), range=list(each)) for each in zip(*_KINDS.values(), strict=True))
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


def before_and_after(model: Scorecard, others: Sequence[Scorecard]) -> alt.LayerChart:
    """The first model's strongest cues, evidence aside."""
    own = cue_rows(model)
    cues = own.loc[own["kind"] != "evidence", "cue"].head(_COMPARED).tolist()
    rows = pd.concat(cue_rows(each).assign(model=each.name) for each in (model, *others))
    names = [each.name for each in (model, *others)]
    colours = alt.Scale(domain=names, range=[style(name).colour for name in names])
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
        .properties(height=_HEIGHT + 20 * (len(names) // 3))
        .configure_legend(orient="top", columns=3)
    )


def _push_title(model: Scorecard) -> str:
    return f"Push toward “{model.target.name}” ({unit(model.answers.outputs)})"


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
        kept += [at] * (
            not (np.abs(spots[kept] - spot) < room).all(axis=1).any() and not under_the_label.all(axis=1).any()
        )
    return wanted.iloc[kept[:_LABELLED]]
