"""What a function returns, in whatever shape, as one reply for each text."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fairexplain.data.values import as_typed

UNNAMED = "\0"  # the output of a model that gives one number: the positive label's

Reply = dict[str, float] | frozenset[str] | None  # scores by output; or bare labels; or no answer


def each_reply(result: Any) -> list[Any] | None:
    """None if it is no sequence of replies."""
    if hasattr(result, "columns"):
        result = {name: result[name].to_numpy() for name in result.columns}
    if isinstance(result, Mapping):  # a list for each output
        if not all(np.iterable(each) and not isinstance(each, str) for each in result.values()):
            return None
        return [dict(zip(result, row, strict=True)) for row in zip(*result.values(), strict=True)]
    return list(result) if np.iterable(result) and not isinstance(result, str) else None


def as_reply(given: Any) -> Reply:
    """Raises TypeError or ValueError for what is none. Whole numbers stay whole, since they may be labels."""
    if isinstance(given, str):
        return frozenset([given.strip()]) if given.strip() else None
    if isinstance(given, Mapping):
        scores = {given["label"]: given["score"]} if given.keys() == {"label", "score"} else given
    elif np.iterable(given) and not isinstance(given, bytes):
        items = list(given)
        if all(isinstance(item, str) for item in items):
            return frozenset(items)
        if all(isinstance(item, Mapping) for item in items):  # as a pipeline of transformers gives them
            scores = {item["label"]: item["score"] for item in items}
        else:
            scores = dict(enumerate(items)) if len(items) > 1 else {UNNAMED: items[0]}
    else:
        scores = {UNNAMED: given}
    numbers = {str(output): _number(score) for output, score in scores.items()}
    return None if not numbers or any(map(math.isnan, numbers.values())) else numbers


def _number(value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    return (
        math.nan if value is None else as_typed(float(value if isinstance(value, float) else np.asarray(value).item()))
    )
