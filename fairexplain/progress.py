"""How long work reports where it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Progress:
    """Reports to `listen(stage, fraction, losses)`, which may raise `CancelledError`."""

    listen: Callable[[str, float, dict[str, float]], None] = lambda *_: None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def __call__(self, fraction: float, **losses: float) -> None:
        self.listen(self.stage, self._overall(fraction), losses)

    def part(self, start: float, end: float, stage: str | None = None) -> "Progress":
        """The reporter for the stretch of this work from `start` to `end`."""
        return replace(self, stage=stage or self.stage, start=self._overall(start), end=self._overall(end))

    def nth(self, index: int, count: int, stage: str | None = None) -> "Progress":
        return self.part(index / count, (index + 1) / count, stage)

    def _overall(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)


SILENT = Progress()
