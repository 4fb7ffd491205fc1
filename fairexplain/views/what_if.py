"""What one edit of a text does to each model's answer."""

from fairexplain.data.words import Word
from fairexplain.metrics.explanations import Answer, Explanation
from fairexplain.views.table import Cell, Table, model_cell
from fairexplain.wording import points


def choices(explanation: Explanation) -> dict[str, Word]:
    """Every word, under a name that tells it from its repeats."""
    return {f"{word.text} (character {word.start + 1})": word for word in explanation.words}


def what_if_table(before: Explanation, after: Explanation, word: Word) -> Table:
    def row(old: Answer, new: Answer) -> list[Cell]:
        shift, flipped = new.probability(old.prediction) - old.confidence, new.prediction != old.prediction
        is_read = word.start < len(old.reading.read_text)
        return [
            model_cell(old.name),
            Cell(f"{old.prediction}, {old.confidence:.0%}"),
            Cell(f"{new.prediction}, {new.confidence:.0%}", strong=flipped),
            Cell(f"{points(shift, '+z.0f')} for {old.prediction}"),
            Cell("flips" if flipped else "holds", strong=flipped)
            if is_read
            else Cell("not tested", "it stops reading before this word"),
        ]

    return Table(["Model", "Before", "After", "Change", "Answer"], list(map(row, before.answers, after.answers)))
