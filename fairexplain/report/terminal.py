"""Progress and heatmaps for the command line."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import rich.progress
from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

from fairexplain.audit.explanations import Explanation
from fairexplain.progress import Progress
from fairexplain.report import palette
from fairexplain.report.heatmaps import DEFAULT_PERCENT, attention_note, cues_note
from fairexplain.report.markup import printable


class PlainConsole(Console):
    """Whatever it is given stays text: no markup is read, and no control character reaches the terminal."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, **options)

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=printable(segment.text))


errors = PlainConsole(stderr=True, soft_wrap=True)


def explanation_lines(explanation: Explanation) -> Iterator[Text]:
    for answer in explanation.answers:
        heading = f"{answer.prediction}, {answer.confidence:.0%}"
        if answer is not explanation.helper and not math.isnan(ausc := explanation.ausc(answer)):
            heading += f"; AUSC {ausc:.2f} (chance {explanation.chance_ausc(answer):.2f})"
        hue = palette.HELPER_HUE if answer is explanation.helper else palette.MODEL_HUE
        text, top = (
            Text(printable(explanation.text)),
            [explanation.words[at] for at in explanation.top(answer, DEFAULT_PERCENT)],
        )
        for word in top:
            text.stylize(f"{palette.INK} on {palette.tint(hue, 0.7)}", word.start, word.end)
        named = ", ".join(word.text for word in top) or "none"
        yield Text.assemble((answer.name, "bold"), f": {heading}\n", text, (f"\nTop words: {named}\n", "dim"))
        if note := attention_note(explanation, answer):
            yield Text(f"{note}\n", "dim")
    if note := cues_note(explanation):
        yield Text(note)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A live bar on a terminal; in a log, one line for each stage."""
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeRemainingColumn(),
    )
    with rich.progress.Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)

        def show(stage: str, fraction: float, _: dict[str, float]) -> None:
            if not errors.is_terminal and stage != bar.tasks[task].description:
                errors.print(f"{fraction:4.0%} {stage}")
            bar.update(task, description=stage, completed=fraction)

        yield Progress(show)
