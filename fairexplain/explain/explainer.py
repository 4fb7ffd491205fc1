"""What an explainer declares."""

from collections.abc import Callable
from dataclasses import dataclass

from fairexplain.metrics.readings import Reading
from fairexplain.predictors.predictor import Ability, Predictor


@dataclass(frozen=True, kw_only=True)
class Explainer:
    name: str
    description: str
    read: Callable[..., list[Reading]]  # takes a model, texts, an aggregation and, if `signed`, a label's position
    signed: bool = False  # whether its scores are toward a label
    needs: Ability | None = None
    sample: int = 0  # where it is not a model's default, an audit tries it on this many short texts

    def suits(self, model: Predictor) -> bool:
        return self.needs is None or model.can(self.needs)
