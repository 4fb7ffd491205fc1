"""What one edit of a text does to each model's answer."""

from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.views.table import Cell, Table, model_cell


def what_if_table(before: Explanation, after: Explanation) -> Table:
    def row(old: Answer, new: Answer) -> list[Cell]:
        shift = new.probability(old.prediction) - old.confidence
        flipped = new.prediction != old.prediction
        return [
            model_cell(old.name),
            Cell(f"{old.prediction}, {old.confidence:.0%}"),
            Cell(f"{new.prediction}, {new.confidence:.0%}", strong=flipped),
            Cell(f"{100 * shift:+z.0f} points for {old.prediction}"),
            Cell("flips" if flipped else "holds", strong=flipped),
        ]

    return Table(
        ["Model", "Before", "After", "Change", "Answer"],
        list(map(row, before.answers, after.answers)),
    )
