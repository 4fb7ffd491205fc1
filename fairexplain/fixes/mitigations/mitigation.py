"""What a mitigation declares, and what it is given to train with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import pandas as pd
from pydantic import Field

from fairexplain import limits
from fairexplain.audit.targets import DEFAULT_GAP, GapKind, Target
from fairexplain.records import Record

if TYPE_CHECKING:
    from accelerate import Accelerator
    from torch import Tensor

    from fairexplain.fixes.mitigations.settings import Settings
    from fairexplain.fixes.training_steps import Guide, Step
    from fairexplain.models.networks.classifier import Classifier

Need = Literal["helper", "attention", "cues"]
Weight = Annotated[float, Field(ge=0, le=limits.MAX_LAMBDA)]


@dataclass(frozen=True)
class Setup:
    settings: Settings
    model: Classifier
    guide: Guide
    rows: pd.DataFrame  # to train on
    groups: pd.Index
    accelerator: Accelerator
    target: Target | None = None  # the helper has none
    gap: GapKind = DEFAULT_GAP


class Penalty:
    """A term that is added to the cross-entropy, times `weight`."""

    name: str
    weight: float
    gap_spared = 0.0  # what it leaves of the gap on purpose, which then counts against no checkpoint

    def __call__(self, step: Step) -> Tensor:
        raise NotImplementedError

    def on_validation(self, step: Step) -> Tensor:
        return self(step)

    def state(self) -> dict[str, Tensor]:
        """What must be checkpointed for a resumed run to go on as the first would have."""
        return {}

    def restore(self, state: dict[str, Tensor]) -> None:
        """Take back what `state` gave."""


class Mitigation:
    """A subclass names itself and overrides what it changes."""

    name: str
    description: str
    options: type[Record] = Record  # its own settings. Those with a title get a control on Retrain.
    needs: tuple[Need, ...] = ()
    from_backbone = False  # whether it trains a model anew, or continues one
    narrows_gap = False  # then a checkpoint is chosen with the gap in view
    dropout = 0.0  # slow on a CPU, and a small adapter needs none

    def settle(self, settings: Settings, model: Classifier, guide: Guide) -> Settings:
        """The settings that this model allows."""
        return settings

    def rows(self, rows: pd.DataFrame, settings: Settings) -> pd.DataFrame:
        """The rows to train and to validate on."""
        return rows

    def penalty(self, setup: Setup) -> Penalty | None:
        return None

    def summary(self, settings: Settings) -> str:
        """Its settings in a few words, for the account of how a model was made."""
        return ""
