"""A running job's losses, in Vega-Lite, which takes new rows without drawing the whole chart again."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from fairexplain.views.palette import HELPER_HUE, MODEL_HUE

_STEPS_AVERAGED = 10


def loss_charts(losses: Sequence[Mapping[str, float]]) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """The rows and the chart for the cross-entropy, and for each penalty."""
    history = pd.DataFrame(losses)
    return [
        (history.assign(value=history[name], mean=history[name].rolling(_STEPS_AVERAGED, 1).mean()), _chart(name))
        for name in history.columns.drop("step")
    ]


def _chart(name: str) -> dict[str, Any]:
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
