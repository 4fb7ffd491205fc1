"""The choices behind a new study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairexplain.metrics.outcomes import DEFAULT_GAP, GapKind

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
