"""Stored sweeps of λ, and scores of faithfulness. A run that is smaller than the stored one is kept as a *trial*."""

from contextlib import suppress
from pathlib import Path

from fairexplain import files
from fairexplain.audit.intervals import Bounds, Estimate
from fairexplain.errors import FairexplainError
from fairexplain.fixes.ladders import Ladder, Limits, Price, Step, choose
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.records import FORMAT, Digest, Record
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.results import find, for_target, key
from fairexplain.workspace.study import StoredStudy
from fairexplain.workspace.texts import training_rows

PERCENTS_MASKED = (20, 30, 40)
RANDOM_RANKING = "random"
SWEEP_BUDGET = 0.03
_DIAGONAL = 0.5  # an AUSC below it is worth no more accuracy: the model already ignores what the helper reads
_GAP_SLACK = 0.05  # about the noise of a gap on validation rows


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
    before: SweepPoint | None = None  # the start itself

    @property
    def ladder(self) -> Ladder:
        """From λ = 0. A run helps if it has a lower AUSC, and neither collapses nor reopens the gap."""
        first, steps = self.points[0], list[Step]()
        for point in self.points:
            cost, left = (first.accuracy[0] or 0) - (point.accuracy[0] or 0), point.ausc[0] or 1
            is_sound = not point.collapsed and abs(point.gap[0] or 0) <= abs(first.gap[0] or 0) + _GAP_SLACK
            is_needless = any(each.helps and each.left <= _DIAGONAL and each.cost.value <= cost for each in steps)
            helps = is_sound and left < (first.ausc[0] or 1) and not is_needless
            steps.append(Step(left=left, helps=helps, cost=Price(cost, cost), setting=point.ibm_lambda))
        return Ladder(fix="retrain", aim="attention", steps=tuple(steps))

    def suggestion(self, budget: float) -> Step:
        return choose([self.ladder], Limits(budget=budget)).step


class FaithfulnessScores(Record):
    """One estimate for each of PERCENTS_MASKED."""

    comprehensiveness: tuple[Bounds, ...]
    sufficiency: tuple[Bounds, ...]

    @property
    def merit(self) -> float:
        pairs = zip(self.comprehensiveness, self.sufficiency, strict=True)
        return sum((needed[0] or 0) - (lacking[0] or 0) for needed, lacking in pairs) / len(PERCENTS_MASKED)

    @property
    def merit_estimate(self) -> Estimate:
        """Its interval is the mean of its parts', which holds however they are correlated."""
        parts = [Estimate.from_bounds(bounds) for bounds in self.comprehensiveness + self.sufficiency]
        reach = sum(part.high - part.low for part in parts) / 2 / len(PERCENTS_MASKED)
        return Estimate(self.merit, self.merit - reach, self.merit + reach)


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

    @property
    def rivals(self) -> list[str]:
        """The other distinct aggregations whose interval of merit overlaps the best one's. Mean ranks as sum does."""
        others = [name for name in self.scores if name not in (RANDOM_RANKING, self.best) and "mean" not in name]
        return sorted(filter(self.ties_with_best, others), key=lambda name: -self.scores[name].merit)

    def ties_with_best(self, name: str) -> bool:
        return not self.scores[name].merit_estimate.high < self.scores[self.best].merit_estimate.low


def load_sweep(study: StoredStudy, start_id: str, method: str, *, latest: bool = False) -> Sweep | None:
    path = _find(study, start_id, for_target(study, f"sweep-{method}"), latest)
    return read_record(path, Sweep) if path else None


def save_sweep(study: StoredStudy, sweep: Sweep) -> None:
    def rows_seen(settings: Settings) -> float:
        return settings.batch_size * settings.steps_over(training_rows(study), from_trained=True)

    is_trial = False
    with suppress(FairexplainError):  # a damaged one is replaced
        if kept := load_sweep(study, sweep.start_id, sweep.method):
            is_trial = len(sweep.points) < len(kept.points) or rows_seen(sweep.settings) < rows_seen(kept.settings)
    _save(study, sweep.start_id, for_target(study, f"sweep-{sweep.method}"), sweep, is_trial)


def load_faithfulness(study: StoredStudy, model_id: str, *, latest: bool = False) -> Faithfulness | None:
    path = _find(study, model_id, "faithfulness", latest)
    return read_record(path, Faithfulness) if path else None


def save_faithfulness(study: StoredStudy, model_id: str, faithfulness: Faithfulness) -> None:
    is_trial = False
    with suppress(FairexplainError):
        if kept := load_faithfulness(study, model_id):
            is_trial = faithfulness.rows < kept.rows or len(faithfulness.scores) < len(kept.scores)
    _save(study, model_id, "faithfulness", faithfulness, is_trial)


def _find(study: StoredStudy, model_id: str, kind: str, latest: bool) -> Path | None:
    return (find(study, model_id, f"{kind}-trial.json") if latest else None) or find(study, model_id, f"{kind}.json")


def _save(study: StoredStudy, model_id: str, kind: str, record: Record, is_trial: bool) -> None:
    full, trial = (study.output / key(study, model_id, name) for name in (f"{kind}.json", f"{kind}-trial.json"))
    files.write_record(trial if is_trial else full, record)
    if not is_trial:
        trial.unlink(missing_ok=True)
