"""Stored sweeps of λ, and scores of faithfulness."""

from fairexplain.metrics.intervals import Bounds
from fairexplain.mitigations.settings import Settings
from fairexplain.records import FORMAT, Digest, Record
from fairexplain.studies import files
from fairexplain.studies.results import find, key
from fairexplain.studies.study import Study

PERCENTS_MASKED = (20, 30, 40)
RANDOM_RANKING = "random"


class SweepPoint(Record):
    ibm_lambda: float
    accuracy: Bounds
    gap: Bounds
    ausc: Bounds
    collapsed: bool


class Sweep(Record):
    """IBM at several λ, measured on validation rows because λ is chosen from it."""

    format: int = FORMAT
    start_id: Digest
    method: str
    settings: Settings
    rows: int
    points: tuple[SweepPoint, ...]

    def suggestion(self, accuracy_budget: float) -> SweepPoint | None:
        """The lowest AUSC among the runs that lose no more accuracy than the budget against λ = 0."""
        floor = (self.points[0].accuracy[0] or 0) - accuracy_budget - 1e-9
        allowed = [point for point in self.points if (point.accuracy[0] or 0) >= floor and not point.collapsed]
        return min(allowed, key=lambda point: point.ausc[0] or 1, default=None)


class FaithfulnessScores(Record):
    """One estimate for each of PERCENTS_MASKED."""

    comprehensiveness: tuple[Bounds, ...]
    sufficiency: tuple[Bounds, ...]

    @property
    def merit(self) -> float:
        pairs = zip(self.comprehensiveness, self.sufficiency, strict=True)
        return sum((needed[0] or 0) - (lacking[0] or 0) for needed, lacking in pairs) / len(PERCENTS_MASKED)


class Faithfulness(Record):
    format: int = FORMAT
    rows: int
    scores: dict[str, FaithfulnessScores]  # by aggregation, and RANDOM_RANKING

    @property
    def is_search(self) -> bool:
        """False if it holds only the winner of the helper's search, beside the random ranking."""
        return len(self.scores) > 2

    @property
    def best(self) -> str:
        aggregations = [name for name in self.scores if name != RANDOM_RANKING]
        return max(aggregations, key=lambda name: self.scores[name].merit)


def load_sweep(study: Study, start_id: str, method: str) -> Sweep | None:
    path = find(study, start_id, f"sweep-{method}.json")
    return files.read_record(path, Sweep) if path else None


def save_sweep(study: Study, sweep: Sweep) -> None:
    files.write_record(study.output / key(study, sweep.start_id, f"sweep-{sweep.method}.json"), sweep)


def load_faithfulness(study: Study, model_id: str) -> Faithfulness | None:
    path = find(study, model_id, "faithfulness.json")
    return files.read_record(path, Faithfulness) if path else None


def save_faithfulness(study: Study, model_id: str, faithfulness: Faithfulness) -> None:
    files.write_record(study.output / key(study, model_id, "faithfulness.json"), faithfulness)
