"""Columns of past answers, as the responses of models that can't be asked anything more."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import regex

from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured
from fairexplain.data.labelled import ANSWER, LabelledTable
from fairexplain.data.values import as_typed, category_key, matching
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.replies import UNNAMED, Hints, Interpreter, Reply, Seen, as_reply

_WORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|(?:(?<![\p{L}\d])-)?\d+(?:\.\d+)?")
_FILLERS = {"is", "has", "label", "class", "target", "flag", "true", "gold", "y"}


def logged_models(table: LabelledTable, hints: Hints, label_map: Mapping[str, str]) -> list[Measured]:
    """Each column is a model; but where the table has more labels than a yes and a no, a column of scores is a head."""
    columns = {name: table.rows[ANSWER + name].tolist() for name in table.logged}
    heads = [] if table.labelling.is_binary else [name for name in columns if not _names_labels(columns[name], table)]
    replies = {name: _replies(own) for name, own in columns.items() if name not in heads}
    if heads:
        labels, rows = _labels_of(heads, table, label_map), zip(*(columns[name] for name in heads), strict=True)
        scored = [as_reply(dict(zip(labels, map(_as_score, row), strict=True))) for row in rows]
        replies["scores"] = scored, np.arange(len(scored))
    return [_measured(name, *own, table, hints, label_map) for name, own in replies.items()]


def _replies(answers: Sequence[object]) -> tuple[list[Reply], np.ndarray]:
    """The distinct ones, and which of them each row has."""
    which, distinct = pd.factorize(np.array(answers, dtype=object))
    replies = ({UNNAMED: as_typed(each)} if isinstance(each, float) else as_reply(each) for each in distinct.tolist())
    return [*replies, None], which


def _measured(
    name: str,
    replies: Sequence[Reply],
    which: np.ndarray,
    table: LabelledTable,
    hints: Hints,
    label_map: Mapping[str, str],
) -> Measured:
    (seen := Seen()).add(replies)
    with naming(f"The column {name!r}"):
        if not seen:
            raise FairexplainError("It holds no answer.")
        interpreter = Interpreter(seen, hints, table.labelling, label_map)
        outputs = interpreter.outputs
        shares = pd.DataFrame(interpreter.shares(replies)[which], table.rows.index, outputs.labels)
    return Measured(name, Responses(outputs, shares), scores_only=True)


def _names_labels(answers: Sequence[object], table: LabelledTable) -> bool:
    """Whether it holds the table's own labels, and not one head's scores, or its yes and no."""
    given = {label for each in answers if isinstance(each, frozenset) for label in each}
    return bool(given) and not (table.independent and set(map(category_key, given)) <= {"0", "1"})


def _as_score(answer: object) -> object:
    return int(category_key(min(answer, default="0"))) if isinstance(answer, frozenset) else answer


def _labels_of(columns: Sequence[str], table: LabelledTable, label_map: Mapping[str, str]) -> list[str]:
    """By name, and never by position."""
    names = (label_map[mapped] if (mapped := matching(column, label_map)) else column for column in columns)
    labels = [_label_named(name, table.labels) for name in names]
    if sorted(labels) == sorted(table.labels):
        return labels
    unclear = [column for column, label in zip(columns, labels, strict=True) if not label or labels.count(label) > 1]
    lacking = [label for label in table.labels if label not in labels] or table.labels
    problem = f"It is not clear which of them {unclear[0]!r} scores." if unclear else f"{lacking[0]} has none."
    raise FairexplainError(
        f"The table has the labels {', '.join(table.labels)}, and each needs one column of scores. {problem} Name a "
        f"column after its label, or pair them as in --map {unclear[0] if unclear else 'COLUMN'}={lacking[0]}. A "
        "column of labels is a --prediction-column."
    )


def _label_named(column: str, labels: Sequence[str]) -> str:
    """The one that shares most words with the column, and then has fewest others: p_spam is is_spam's. Else ""."""
    if same := matching(column, labels):
        return same
    held, words = _words(column), {label: (_words(label) - _FILLERS) or _words(label) for label in labels}
    fits = {label: (len(own & held), -len(own - held)) for label, own in words.items() if own & held}
    best = [label for label, fit in fits.items() if fit == max(fits.values())]
    if len(best) != 1:
        return ""
    # Words that another label has too pick out this one only if they are its whole name.
    own = words.pop(best[0])
    return best[0] if own <= held or not any(own & held <= other for other in words.values()) else ""


def _words(name: str) -> set[str]:
    return {word.casefold() for word in _WORD.findall(name)}
