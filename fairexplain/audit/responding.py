"""Asking a model about the rows, and about a suite's edits of them."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairexplain.audit.responses import Responses
from fairexplain.cues.edits import KEY, Edit, Key
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.predictor import Predictor
from fairexplain.models.responders import BATCH_TEXTS
from fairexplain.progress import SILENT, Progress

_log = logging.getLogger("fairexplain")


def respond(
    model: Predictor,
    texts: pd.Series,
    edits: Mapping[Key, Edit],
    progress: Progress = SILENT,
    *,
    known: pd.DataFrame | None = None,
    later: Sequence[str] = (),
) -> Responses:
    """`known` holds the rows' own probabilities, if a scan has them. `later` are texts that it will get afterwards."""
    edited, new = planned(model, texts, edits)
    asked = [*(texts if known is None else ()), *new]
    if isinstance(model, FunctionPredictor):
        announce(model, len(model.unasked([*asked, *later])), f"in batches of up to {BATCH_TEXTS}")
    answers = model.in_bulk(asked, progress)
    unread = np.full((1, len(model.labels)), np.nan, answers.dtype)
    shares = np.vstack([*([] if known is None else [known.to_numpy()]), answers, unread])
    place = {text: at for at, text in enumerate([*texts, *new])}
    keys = pd.MultiIndex.from_tuples(list(edits), names=KEY)
    return Responses(
        model.outputs,
        pd.DataFrame(shares[: len(texts)], texts.index, model.labels),
        pd.DataFrame(shares[[-1 if text is None else place[text] for text in edited]], keys, model.labels),
    )


def planned(model: Predictor, texts: pd.Series, edits: Mapping[Key, Edit]) -> tuple[list[str | None], list[str]]:
    """The text of each edit, and the distinct ones that are no row's own."""
    edited, own = _edited(model, texts, list(edits.values())), set(texts)
    return edited, [text for text in dict.fromkeys(edited) if text is not None and text not in own]


def announce(model: Predictor, count: int, how: str) -> None:
    """A function may be slow or paid for, so its owner is told beforehand."""
    if isinstance(model, FunctionPredictor) and count:
        _log.warning(f"{model.name} will get {count:,} texts, {how}.")


def _edited(model: Predictor, texts: pd.Series, edits: list[Edit]) -> list[str | None]:
    """None where the model does not read as far as the edit."""
    if edits and edits[0].sentence is not None:
        return [edit.sentence for edit in edits]
    rows = sorted({edit.row for edit in edits})
    visible = dict(zip(rows, model.visible(texts.loc[rows].tolist()), strict=True))
    made = [edit.applied(visible[edit.row]) for edit in edits]
    read = model.visible([each[0] if each else "" for each in made])
    return [each[0] if each and len(seen) >= each[1] else None for each, seen in zip(made, read, strict=True)]
