"""Whole commands, each in a fresh process, as a user meets them."""

import cProfile
import pstats
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.fresh_process import alone, audit_seconds
from benchmarks.own_models import SST_2
from benchmarks.timing import Line, duration, faster, seconds, target, within
from fairexplain import api

_FAIREXPLAIN = ("-m", "fairexplain.cli")
_TWO_MINUTES = 120
_PROFILED = {
    "the scan by both models": "scan_piece",
    "the edits": "respond",
    "the words behind the gaps": "blames",
    "AUSC by occlusion and gradients": "with_samples",
    "finding the cues": "make_suite",
}


@dataclass(frozen=True)
class CommandSpeed:
    folder: Path
    study: str
    rows: pd.DataFrame
    large_table: str

    def lines(self) -> Iterator[Line]:
        for part in (self._networks, self._estimator, self._growth, self._waits):
            yield from part()

    def profiles(self) -> Iterator[str]:
        """Where an audit's time goes once it has started, by Python's profiler."""
        for size in (1300, 100):
            with cProfile.Profile() as profile:
                api.audit(
                    models=[self.folder / "vanilla"], helper=self.folder / "helper", data=self._sample(size)
                ).to_dict()
            stats = pstats.Stats(profile).get_stats_profile()
            spent = stats.func_profiles
            shares = {part: spent[name].cumtime / stats.total_tt for part, name in _PROFILED.items() if name in spent}
            shares["the rest"] = 1 - sum(shares.values())
            parts = "; ".join(f"{share:.0%} {part}" for part, share in shares.items())
            in_models = spent["with_copies"].cumtime / stats.total_tt
            yield f"{size:,} rows: {parts}. Of it all, {in_models:.0%} is in the models' own passes."

    def _networks(self) -> Iterator[Line]:
        model, helper = (self.folder / name for name in ("vanilla", "helper"))
        for exported in (model, helper):
            api.export(self.study, exported, model=exported.name)
        few, many = (self._sample(size) for size in (100, 1300))
        subject = ("--model", model, "--helper", helper)
        printed, audit = (
            partial(_python, *_FAIREXPLAIN, "audit", *subject, *flags, "--data") for flags in ((), ("--json",))
        )
        ours, summary, plain = seconds(
            partial(audit, many),
            partial(printed, many),
            partial(_python, "-m", "benchmarks.plain_commands", "scan", many, model, helper),
            repeats=3,
        )
        yield faster("`audit --json` of 1,300 rows, one model and a helper", ours, plain, 1.3)
        yield Line("The same without `--json`", duration(summary), duration(plain), f"{plain / summary:.2f}× as fast")
        idle, start_up = seconds(
            partial(audit, few), partial(_python, *_FAIREXPLAIN, "explain", "a short text", *subject), repeats=3
        )
        yield within("`audit --json` of 100 rows", idle, start_up, 2, "s")
        with _busy_process():
            (busy,) = seconds(partial(audit, few), repeats=3)
        yield within("The same beside one busy process", busy, idle, 1.7, "s")

    def _estimator(self) -> Iterator[Line]:
        plain = partial(_python, "-m", "benchmarks.plain_commands")
        ours, theirs = seconds(
            partial(plain, "audit", self.large_table), partial(plain, "metric_frame", self.large_table), repeats=3
        )
        yield faster("A scikit-learn model on the large table, the whole audit", ours, theirs, 2)

    def _growth(self) -> Iterator[Line]:
        rows = pd.read_csv(self.large_table, keep_default_na=False)
        (short, little), (long, much) = (alone(audit_seconds, part) for part in (rows.head(len(rows) // 10), rows))
        yield within(f"Time to audit {len(rows):,} rows with it, against a tenth of them", long, short, 10, "s")
        yield within("Memory for the same", much, little, 10, "MB")

    def _waits(self) -> Iterator[Line]:
        commands = {
            "`probe` of the SST-2 DistilBERT": ("probe", "--model", SST_2),
            # From the control, since Vanilla's frontier is stored.
            f"`mend` of `{self.study}`, tracing its frontier": ("mend", "--study", self.study, "--from", "control"),
        }
        for work, arguments in commands.items():
            (taken,) = seconds(partial(_python, *_FAIREXPLAIN, *arguments), repeats=1)
            yield Line(work, duration(taken), target=target("≤ 120 s", taken <= _TWO_MINUTES))

    def _sample(self, size: int) -> Path:
        path = self.folder / f"{size}.csv"
        self.rows.sample(min(size, len(self.rows)), random_state=0).to_csv(path, index=False)
        return path


def _python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()
