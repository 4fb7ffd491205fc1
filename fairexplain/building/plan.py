"""The choices behind a new study, and what can be said of them before any training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from fairexplain.data.splits import PAPER_SHARES
from fairexplain.data.words import word_list
from fairexplain.errors import FairexplainError
from fairexplain.metrics.outcomes import DEFAULT_GAP, GapKind
from fairexplain.metrics.verdicts import FEWEST_ROWS

QUICK_ROWS = 3000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a new study is made of, besides its table."""

    model: Any = None  # a hub name, a folder, a pipeline, or a (model, tokenizer) pair
    label_map: Mapping[str, str] | None = None
    backbone: str | None = None
    gap: GapKind = DEFAULT_GAP
    sample: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


def check_varied(rows: pd.DataFrame) -> None:
    for role in ("label", "group"):
        if rows[role].nunique() < 2:
            raise FairexplainError(f"A study needs training rows with at least two different {role}s.")


def doubts(rows: pd.DataFrame, sample: int | None = None) -> list[str]:
    """Why a study of these rows may not be worth the wait."""
    found, used, test_percent = [], min(len(rows), sample or len(rows)), PAPER_SHARES[2]
    if (tested := used * test_percent // 100) < FEWEST_ROWS:
        found.append(
            f"Only about {tested} of {used:,} rows will be test rows, and a verdict needs {FEWEST_ROWS}. "
            f"Bring over {FEWEST_ROWS * 100 // test_percent:,} rows for one; heatmaps and figures work with fewer."
        )
    if rows["text"].head(200).map(lambda text: len(word_list([text]))).median() < 2:
        found.append("Most of these texts have fewer than two words. Is that the right column?")
    return found
