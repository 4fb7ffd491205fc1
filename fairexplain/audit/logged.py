"""Columns of past answers, as the responses of models that can't be asked anything more."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured
from fairexplain.data.columns import header_key
from fairexplain.data.labelled import ANSWER, LabelledTable
from fairexplain.data.values import category_key
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.replies import Hints, Interpreter, Reply, Seen, as_reply


def logged_models(table: LabelledTable, hints: Hints, label_map: Mapping[str, str]) -> list[Measured]:
    """Each column is a model; but where the table has more labels than a yes and a no, a column of scores is a head."""
    columns = {name: table.rows[ANSWER + name].tolist() for name in table.logged}
    heads = [] if table.labelling.is_binary else [name for name in columns if not _names_labels(columns[name], table)]
    replies = {name: list(map(as_reply, own)) for name, own in columns.items() if name not in heads}
    if heads:
        labels, rows = _labels_of(heads, table, label_map), zip(*(columns[name] for name in heads), strict=True)
        replies["scores"] = [as_reply(dict(zip(labels, map(_as_score, row), strict=True))) for row in rows]
    return [_measured(name, own, table, hints, label_map) for name, own in replies.items()]


def _measured(
    name: str, replies: Sequence[Reply], table: LabelledTable, hints: Hints, label_map: Mapping[str, str]
) -> Measured:
    (seen := Seen()).add(replies)
    with naming(f"The column {name!r}"):
        if not seen:
            raise FairexplainError("It holds no answer.")
        interpreter = Interpreter(seen, hints, table.labelling, label_map)
        outputs = interpreter.outputs
        shares = pd.DataFrame(interpreter.shares(replies), table.rows.index, outputs.labels)
    return Measured(name, Responses(outputs, shares), scores_only=True)


def _names_labels(answers: Sequence[object], table: LabelledTable) -> bool:
    """Whether it holds the table's own labels, and not one head's scores, or its yes and no."""
    given = {label for each in answers if isinstance(each, frozenset) for label in each}
    return bool(given) and not (table.independent and set(map(category_key, given)) <= {"0", "1"})


def _as_score(answer: object) -> object:
    return int(category_key(min(answer, default="0"))) if isinstance(answer, frozenset) else answer


def _labels_of(columns: Sequence[str], table: LabelledTable, label_map: Mapping[str, str]) -> list[str]:
    """Each column goes with the longest label in its name, as p_toxic does; else, for label columns, by their order."""

    def named(column: str) -> str:
        key = header_key(label_map.get(column, column))
        held = [label for label in table.labels if re.search(rf"\b{re.escape(header_key(label))}\b", key)]
        return max(held, key=len, default="")

    labels = list(map(named, columns))
    if sorted(labels) == sorted(table.labels):
        return labels
    if table.independent and len(columns) == len(table.labels) and not any(labels):
        return list(table.labels)
    raise FairexplainError(
        f"The table has the labels {', '.join(table.labels)}, and each needs a column of scores named after it, "
        f"as in p_{table.labels[0]}, or mapped to it with --map. A column of labels is a --prediction-column."
    )
