"""A dry run."""

from collections.abc import Callable
from typing import Any

from fairexplain.api.auditing import audit, probe, why
from fairexplain.api.fixing import correct
from fairexplain.api.subjects import is_counting
from fairexplain.audit.calls import DryRun
from fairexplain.errors import FairexplainError


def count_calls(command: Callable[..., object], /, *arguments: Any, **options: Any) -> dict[str, int]:
    """A dry run of `audit`, `why`, `probe` or `correct`: `{"calls", "at_most"}`. The model is not called.

    >>> count_calls(probe, lambda texts: 1 / 0, cues=["ages"])
    {'calls': 528, 'at_most': 528}
    """
    if command not in (audit, why, probe, correct):
        raise FairexplainError("Calls can be counted for audit, why, probe and correct.")
    token = is_counting.set(True)
    try:
        command(*arguments, **options)
    except DryRun as stop:
        return stop.forecast._asdict()
    finally:
        is_counting.reset(token)
    return {"calls": 0, "at_most": 0}
