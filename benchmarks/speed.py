"""Each speed and memory figure beside its baseline, in one run. It prints a Markdown table.

Usage: python -m benchmarks.speed TABLE [LARGE_TABLE]
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import fresh_process, records
from fairexplain.data.labelled import Columns, load_table
from fairexplain.metrics.measurements import Measurement
from fairexplain.metrics.slices import slice_curves
from fairexplain.studies.stored_audit import stored_audit
from fairexplain.studies.workspace import open_study
from fairexplain.views import audit_tables

STUDY = "hate-race"
AUDITED_ROWS = 600
GROWTH_ROWS = 400
STORED_ROWS = 100_000

Line = tuple[str, str, str, str, str]  # work, ours, baseline, ratio, target


def seconds(*works: Callable[[], Any], repeats: int) -> list[float]:
    """The median time of each. They take turns, so that a slow spell of the machine falls on all."""
    times = []
    for _ in range(repeats):
        for work in works:
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[position :: len(works)]) for position in range(len(works))]


def faster(work: str, ours: float, baseline: float, target: float) -> Line:
    ratio = baseline / ours
    return (
        work,
        f"{1000 * ours:,.1f} ms",
        f"{1000 * baseline:,.1f} ms",
        f"{ratio:.2f}× as fast",
        _target(f"≥ {target:g}×", ratio >= target),
    )


def model_work(rows: pd.DataFrame, text: str) -> Iterator[Line]:
    import torch

    from benchmarks.baselines import Plain
    from fairexplain.explain.explainers import read
    from fairexplain.models.device import device
    from fairexplain.training.loop import Run, Trainer
    from fairexplain.training.step import Guide
    from fairexplain.workflows.explaining import explain_text
    from fairexplain.workflows.measuring import Examiner
    from fairexplain.workflows.stored_models import open_model, open_private

    study = open_study(STUDY)
    helper, *models = (open_model(study, model) for model in (study.helper, *study.models.values()))
    plain_helper, *plain = (Plain(study, model.name) for model in (helper, *models))
    sample = rows.sample(min(AUDITED_ROWS, len(rows)), random_state=0)
    texts = sample["text"].tolist()

    pairs = zip(read(models[0], texts[:100]), texts, strict=False)
    error = max(
        np.abs(np.asarray(own.token_scores) / plain[0].token_scores(each).numpy() - 1).max() for own, each in pairs
    )
    yield (
        "Largest relative difference in a token's score",
        f"{error:.1e}",
        "",
        "",
        _target("≤ 1e-4", error <= 1e-4),
    )

    examiner = Examiner(helper, sample)
    examiner.scan([models[0]])  # the helper's share, which an audit pays once for all its models
    left, right = torch.randn(1024, 384, device=device()), torch.randn(384, 1536, device=device())
    ours, baseline, multiply = seconds(
        lambda: examiner.scan([models[0]]),
        lambda: [plain[0].token_scores(each) for each in texts],
        lambda: [(left @ right)[0, 0].item() for _ in range(100)],
        repeats=3,
    )
    yield faster("Audit scan, per text and model", ours / len(texts), baseline / len(texts), 2)
    weights = sum(each.numel() for each in plain[0].network.base_model.encoder.parameters() if each.dim() == 2)
    rate = 2 * weights * sum(len(tokens.ids) for tokens in models[0].encode(texts)) / ours / 1e9
    most = 100 * 2 * 1024 * 384 * 1536 / multiply / 1e9
    yield (
        "The same, against the matrix multiply",
        f"{rate:.0f} GFLOP/s",
        f"{most:.0f} GFLOP/s",
        f"{rate / most:.0%}",
        _target("≥ 80%", rate >= 0.8 * most),
    )

    ours, baseline = seconds(
        lambda: explain_text(text, helper, models),
        lambda: [each.token_scores(text) for each in (plain_helper, *plain)],
        repeats=15,
    )
    yield faster(f"A 20-word text, {len(models)} models and the helper", ours, baseline, 1)
    ours, baseline = seconds(lambda: read(models[0], [text]), lambda: plain[0].integrated_gradients(text), repeats=7)
    yield faster("One heatmap, against Captum's layer integrated gradients", ours, baseline, 25)
    ours, baseline = seconds(lambda: read(models[0], [text], "occlusion"), lambda: plain[0].ablation(text), repeats=7)
    yield faster("Occlusion, against Captum's feature ablation", ours, baseline, 1.5)

    steps, labelled = 20, rows.assign(label=study.manifest.positive)
    run = Run("ibm", study.manifest.recipe.settings, labelled, labelled, True, Guide(helper))
    trainer, plain_step = (
        Trainer(open_private(study, study.model("vanilla")), run),
        plain[0].ibm_step(plain_helper),
    )
    # Our steps vary with their texts' lengths, so many are timed together.
    ours, baseline = seconds(
        lambda: [trainer.advance() for _ in range(steps)], lambda: plain_step(texts[:16]), repeats=3
    )
    yield faster("An IBM step of 16 texts", ours / steps, baseline, 6)


def memory(text: str) -> Iterator[Line]:
    (_, one), (_, nine) = (fresh_process.alone(fresh_process.hold_models, STUDY, count, text) for count in (1, 9))
    _, separate = fresh_process.alone(fresh_process.hold_separate_models, STUDY, 9, text)
    yield (
        "Memory: nine models, against one",
        f"{nine:,.0f} MB",
        f"{one:,.0f} MB",
        f"{nine / one:.2f}×",
        _target("≤ 1.25×", nine <= 1.25 * one),
    )
    yield (
        "Memory: nine models, against nine whole ones",
        f"{nine:,.0f} MB",
        f"{separate:,.0f} MB",
        f"{nine / separate:.2f}×",
        _target("< 1×", nine < separate),
    )


def growth(rows: pd.DataFrame) -> Iterator[Line]:
    samples = (rows.sample(size, random_state=0, replace=size > len(rows)) for size in (GROWTH_ROWS, 10 * GROWTH_ROWS))
    (short, little), (long, much) = (
        fresh_process.alone(fresh_process.scan_seconds, STUDY, each.reset_index()) for each in samples
    )
    sizes = f"{10 * GROWTH_ROWS:,} rows against {GROWTH_ROWS}"
    yield (
        f"Scan time, {sizes}",
        f"{long:.1f} s",
        f"{short:.1f} s",
        f"{long / short:.1f}×",
        _target("≤ 11×", long <= 11 * short),
    )
    yield (
        f"Scan memory, {sizes}",
        f"{much:,.0f} MB",
        f"{little:,.0f} MB",
        f"{much / little:.2f}×",
        _target("≤ 1.25×", much <= 1.25 * little),
    )


def stored_pages() -> Iterator[Line]:
    """The figures of Compare and Curves, from the stored rows repeated to a large study's size."""
    small = stored_audit(open_study(STUDY))
    positions = np.resize(np.arange(len(small.truth.rows)), STORED_ROWS)

    def draw(at: np.ndarray) -> None:
        truth = replace(small.truth, rows=small.truth.rows.iloc[at].reset_index())
        models = [
            replace(
                each,
                truth=truth,
                measurement=Measurement(each.measurement.rows.iloc[at].reset_index(), each.measurement.removals),
            )
            for each in small.models
        ]
        audit = replace(small, truth=truth, models=models, helper_guesses=None, untrained=None)
        for make in (
            audit_tables.results_table,
            audit_tables.changes_table,
            audit_tables.verdict_cards,
            slice_curves,
        ):
            make(audit)

    large, usual = seconds(lambda: draw(positions), lambda: draw(positions[: len(small.truth.rows)]), repeats=3)
    yield (
        f"Compare and Curves from {STORED_ROWS:,} stored rows, against {len(small.truth.rows)}",
        f"{large:.2f} s",
        f"{usual:.2f} s",
        f"{large / usual:.1f}×",
        "",
    )


def _target(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


def main(table: str, large_table: str | None = None) -> None:
    rows = load_table(table, Columns()).rows
    text = rows["text"][(rows["text"].str.split().str.len() - 20).abs().idxmin()]
    cold = [(fresh_process.first_heatmap_seconds(), fresh_process.import_and_load_seconds()) for _ in range(3)]
    ours, baseline = (statistics.median(times) for times in zip(*cold, strict=True))
    print("| Work | fairexplain | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    first_screen = [faster("First heatmap after a cold start", ours, baseline, 1)]
    large = load_table(large_table, Columns()).rows if large_table else rows
    for part in (first_screen, memory(text), growth(large), stored_pages(), model_work(rows, text)):
        for line in part:
            print(f"| {' | '.join(line)} |", flush=True)
    from fairexplain.models.device import device_name

    print(f"\nOn {records.machine()}; the models ran on: {device_name()}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
