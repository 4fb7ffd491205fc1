"""The waterfall from one group's rate to the other's."""

import plotly.graph_objects as go

from fairexplain.metrics.accounts import Account, WordPoints
from fairexplain.views import harm_words
from fairexplain.views.charts import new_figure
from fairexplain.views.markup import plain_label
from fairexplain.views.palette import NEUTRAL

_ADDING, _TAKING = 8, 2
_KINDS = {
    "direct": ("names a group", "#0072b2"),
    "indirect": ("gives a group away", "#d55e00"),
    "label": ("goes with the label", "#009e73"),
    "other": ("another word", "#e69f00"),
    "rest": ("the rest", "#c3c6cc"),
    "rate": ("a group's rate", NEUTRAL),
}


def drawn_words(account: Account) -> list[WordPoints]:
    """Those that add most to the gap, and those that take most from it."""
    adding = [each for each in account.words if each.points.value > 0][:_ADDING]
    return adding + [each for each in account.words if each.points.value < 0][-_TAKING:]


def waterfall(account: Account, *, veiled: bool = False) -> go.Figure:
    """Each word's bar carries the word, for a click. `veiled` hides those that name no group."""
    harm, words = account.harm, drawn_words(account)
    rest = sum(each.points.value for each in account.words) - sum(each.points.value for each in words)
    steps: list[tuple[str, str, float]] = [
        (f"hidden word {n}" if veiled and each.kind != "direct" else f"“{each.word}”", each.kind, each.points.value)
        for n, each in enumerate(words, 1)
    ]
    if others := len(account.words) - len(words):
        steps.append((f"{others:,} more word{'s' * (others != 1)}", "rest", rest))
    steps.append(("unexplained", "rest", account.unexplained.value))
    bars, level = (
        [(harm.against, "rate", 0.0, harm.rates[1].value, harm_words.percent(harm.rates[1]))],
        harm.rates[1].value,
    )
    for name, kind, size in steps:
        bars.append((name, kind, level, size, f"{100 * size:+z.1f}"))
        level += size
    bars.append((harm.group, "rate", 0.0, harm.rates[0].value, harm_words.percent(harm.rates[0])))

    figure = new_figure(170 + 30 * len(bars), f"Rate of {harm_words.NAMES[harm.error]}")
    for kind, (legend, colour) in _KINDS.items():
        if places := [at for at, bar in enumerate(bars) if bar[1] == kind]:
            figure.add_bar(
                y=places,
                base=[bars[at][2] for at in places],
                x=[bars[at][3] for at in places],
                text=[bars[at][4] for at in places],
                customdata=[words[at - 1].word if 0 < at <= len(words) and not veiled else "" for at in places],
                name=legend,
                showlegend=kind not in ("rest", "rate"),
                marker_color=colour,
                orientation="h",
                width=0.72,
                textposition="outside",
                cliponaxis=False,
                hoverinfo="none",
                unselected={"marker": {"opacity": 0.55}},
            )
    ends = [bar[2] + bar[3] for bar in bars]
    figure.update_layout(barmode="overlay", margin={"t": 30}, showlegend=True, dragmode=False)
    figure.update_xaxes(tickformat=".0%", range=[min(*ends, 0), 1.14 * max(*ends, 0.01)], showgrid=True)
    names = [plain_label(bar[0]) for bar in bars]
    return figure.update_yaxes(
        tickvals=list(range(len(bars))), ticktext=names, range=[len(bars) - 0.4, -0.6], zeroline=False, showgrid=False
    )
