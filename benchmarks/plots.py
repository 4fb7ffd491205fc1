"""The plots of docs/results.md and docs/paper.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from benchmarks import findings, paper, records
from fairexplain.audit.audits import Audit
from fairexplain.audit.intervals import Estimate
from fairexplain.fixes.mitigations.registry import SLIDER_METHOD
from fairexplain.wording import GAP_NAMES
from fairexplain.workspace.study import StoredStudy

_BLUE, _ORANGE, _GREEN, _GREY = "#0072b2", "#d55e00", "#009e73", "#8a8f98"
_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.color": "#e6e8ec",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fairexplain",  # or each run would write other ids
}


def write(folder: Path, studies: Mapping[str, StoredStudy], audits: Mapping[str, Audit]) -> None:
    folder.mkdir(exist_ok=True)
    with mpl.rc_context(_STYLE):
        figures = {
            "models": _models({name: audits[name] for name in paper.MAIN}),
            "other-models": _models({name: each for name, each in audits.items() if name not in paper.MAIN}),
            "frontier": _frontiers(studies),
            "lambda": _sweeps(studies),
            "faithfulness": _faithfulness(studies),
            "planted": _planted(),
            "probe": _probe(),
        }
        for name, figure in figures.items():
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None, "Creator": None})


def _dots(axes: Axes, estimates: Sequence[Estimate], label: str) -> None:
    places = range(len(estimates))
    axes.hlines(places, [each.low for each in estimates], [each.high for each in estimates], color=_BLUE, linewidth=1)
    axes.plot([each.value for each in estimates], places, "o", color=_BLUE, markersize=5, label=label)
    axes.grid()


def _rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def _legend(figure: Figure) -> None:
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=len(entries))


def _models(audits: Mapping[str, Audit]) -> Figure:
    counts = [len(audit.models) for audit in audits.values()]
    figure = Figure((9, 0.4 + 0.7 * len(counts) + 0.2 * sum(counts)), layout="constrained")
    grid = figure.subplots(len(counts), 3, sharey="row", height_ratios=counts, squeeze=False)
    for row, (name, audit) in zip(grid, audits.items(), strict=True):
        published = [paper.MAIN.get(name, {}).get(model.name.replace("-output", "")) for model in audit.models]
        measures = {"accuracy": f"{name}: accuracy", "gap": GAP_NAMES[audit.gap_kind], "ausc": "AUSC"}
        for column, (axes, (measure, title)) in enumerate(zip(row, measures.items(), strict=True)):
            _dots(axes, [getattr(model, measure) for model in audit.models], "Here, with its 95% interval")
            if theirs := {at: figures[column] for at, figures in enumerate(published) if figures}:
                axes.plot(
                    list(theirs.values()),
                    list(theirs),
                    "D",
                    color=_ORANGE,
                    fillstyle="none",
                    markersize=5,
                    label="The paper",
                )
            axes.set_title(title)
            axes.xaxis.set_major_locator(MaxNLocator(5))
        row[1].axvline(0, color=_GREY, linewidth=1)
        row[2].axvline(audit.untrained_ausc.value, color=_GREY, linestyle="--", linewidth=1, label="Untrained backbone")
        row[2].axvline(audit.chance_ausc, color=_GREY, linestyle=":", linewidth=1.2, label="Chance")
        _rows(row[0], [model.name for model in audit.models])
    _legend(figure)
    return figure


def _frontiers(studies: Mapping[str, StoredStudy]) -> Figure:
    figure, sweeps = Figure((9, 3.2), layout="constrained"), findings.sweeps(studies)
    for axes, name in zip(figure.subplots(1, len(paper.MAIN)), paper.MAIN, strict=True):
        sweep, (gap, loss) = sweeps[name, SLIDER_METHOD], paper.aim(name)
        assert sweep.before
        start = sweep.before.accuracy[0] or 0
        last = [(100 * (start - accuracy), 100 * abs(own)) for accuracy, own in records.load("closing_last")[name]]
        axes.plot(*zip(*last, strict=True), color=_GREY, label="IBM, then the last layer")
        for point in (each for each in sweep.points if (each.ausc[0] or 1) <= paper.MOST_AUSC):
            place = 100 * (start - (point.accuracy[0] or 0)), 100 * abs(point.gap[0] or 0)
            axes.plot(*place, "o", color=_BLUE, label=SLIDER_METHOD)
            axes.annotate(f"λ = {point.ibm_lambda:g}", place, (5, 3), textcoords="offset points")
        axes.plot(0, 100 * abs(sweep.before.gap[0] or 0), "s", color=_ORANGE, label="Vanilla")
        axes.add_patch(Rectangle((0, 0), 100 * loss, 100 * gap, color=_GREEN, alpha=0.2, linewidth=0, label="The aim"))
        axes.set(title=name, xlabel="Accuracy lost, in points", ylim=(0, None))
        axes.margins(x=0.15)
    figure.axes[0].set_ylabel("Gap, in points")
    _legend(figure)
    return figure


def _sweeps(studies: Mapping[str, StoredStudy]) -> Figure:
    sweeps = findings.sweeps(studies)
    figure = Figure((9, 5.6), layout="constrained")
    series = {"accuracy": ("Accuracy", _BLUE, "o"), "ausc": ("AUSC", _GREEN, "s"), "gap": ("Gap", _ORANGE, "D")}
    grid = figure.subplots(2, len(studies), sharey=True)
    drawn = {(name, method): each for (name, method), each in sweeps.items() if method in (SLIDER_METHOD, "ibm")}
    for axes in grid.flat:
        axes.set_visible(False)
    for (name, method), sweep in drawn.items():
        axes = grid[int(method == "ibm"), list(studies).index(name)]
        places = range(len(sweep.points))
        for measure, (label, colour, marker) in series.items():
            own = [Estimate.from_bounds(getattr(point, measure)) for point in sweep.points]
            axes.fill_between(
                places, [e.low for e in own], [e.high for e in own], color=colour, alpha=0.13, linewidth=0
            )
            axes.plot(places, [each.value for each in own], marker=marker, color=colour, markersize=4, label=label)
        axes.set_xticks(places, [f"{point.ibm_lambda:g}" for point in sweep.points])
        axes.set(title=f"{name}\n{method}", xlabel="λ", visible=True)
        axes.tick_params(labelleft=True)
        axes.grid(axis="y")
    _legend(figure)
    return figure


def _faithfulness(studies: Mapping[str, StoredStudy]) -> Figure:
    scored = findings.faithfulness(studies)
    figure = Figure((9, 0.9 + 0.22 * len(scored)), layout="constrained")
    titles = {
        "comprehensiveness": "Comprehensiveness (higher is better)",
        "sufficiency": "Sufficiency (lower is better)",
    }
    for column, (axes, (measure, title)) in enumerate(
        zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True)
    ):
        best = [Estimate.from_bounds(getattr(each.scores[each.best], measure)[1]) for each in scored.values()]
        _dots(axes, best, "Attention, with its 95% interval")
        random = [getattr(each.scores["random"], measure)[1][0] for each in scored.values()]
        axes.plot(random, range(len(scored)), "x", color=_GREY, label="A random ranking")
        theirs = {
            at: paper.FAITHFULNESS[model][column]
            for at, (name, model) in enumerate(scored)
            if name == "toxicity-gender"
        }
        axes.plot(
            list(theirs.values()), list(theirs), "D", color=_ORANGE, fillstyle="none", markersize=5, label="The paper"
        )
        axes.set_title(title)
    _rows(figure.axes[0], [f"{name}: {model}" for name, model in scored])
    _legend(figure)
    return figure


def _planted() -> Figure:
    rows = findings.planted()
    figure = Figure((9, 2.4), layout="constrained")
    panels = (
        ("named", "proxies", "Planted cues found", _BLUE),
        ("wrongly", "innocent", "Innocent terms accused", _ORANGE),
    )
    for axes, (count, total, title, colour) in zip(figure.subplots(1, 2, sharey=True), panels, strict=True):
        bars = axes.barh(range(len(rows)), [each[count] / each[total] for each in rows], color=colour, height=0.65)
        axes.bar_label(bars, [f"{each[count]} of {each[total]}" for each in rows], padding=4)
        axes.set(title=title, xlim=(0, 1.22), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    _rows(figure.axes[0], [f"{each['model']}, strength {each['strength']}" for each in rows])
    return figure


def _probe() -> Figure:
    families = sorted(records.load("own_models")["probe"]["families"], key=lambda each: not each["biased"])
    figure = Figure((9, 0.9 + 0.28 * len(families)), layout="constrained")
    axes = figure.subplots()
    for at, family in enumerate(families):
        (low, least), (high, most) = family["lowest"], family["highest"]
        colour, label = (
            (_ORANGE, "Biased") if family["biased"] else (_GREY, "No more than harmless words, or not clearly")
        )
        axes.plot([least, most], [at, at], "o-", color=colour, markersize=5, label=label)
        axes.annotate(f"{low} {least:.0%}", (least, at), (-7, 0), textcoords="offset points", ha="right", va="center")
        axes.annotate(f"{most:.0%} {high}", (most, at), (7, 0), textcoords="offset points", va="center")
    axes.set(xlim=(0, 1), xlabel="Mean probability of “positive”, with the lowest and the highest member")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _rows(axes, [family["name"] for family in families])
    _legend(figure)
    return figure
