"""Builds the bundled studies from the recipes in their manifests: `make studies`.

Whatever is already built is skipped, and an interrupted model resumes from its checkpoint.
"""

import sys
from dataclasses import replace
from pathlib import Path

from fairexplain import files
from fairexplain.audit.rates import ERRORS
from fairexplain.data import demo
from fairexplain.data.labelled import Columns, load_table
from fairexplain.errors import FairexplainError
from fairexplain.fixes.ladders import DEFAULT_TRADE
from fairexplain.models.networks.loading import load_backbone
from fairexplain.paths import workspace_root
from fairexplain.report.terminal import progress_bar
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs.tasks import Tasks
from fairexplain.workspace.manifest import Goal
from fairexplain.workspace.sources import cut_share
from fairexplain.workspace.study import StoredStudy, write_rows
from fairexplain.workspace.texts import local_file


def bundle(name: str) -> None:
    study = open_study(name)
    if not study.manifest.data_id:
        study = _with_rows(study)
    with progress_bar() as progress:
        tasks = Tasks(replace(study, output=study.folder), workspace_root() / "checkpoints")
        tasks.build(progress)
        for variant in study.manifest.recipe.variants.values():
            if variant.goal and variant.goal.aim in ERRORS:  # so that Retrain shows its fixes with no texts at hand
                tasks.trace(tasks.study.model(variant.start), variant.goal.changed(fix="guess"), progress)
        if study.manifest.synthetic:  # the dashboard opens on it
            goal = Goal(gap="fpr_gap", max_trade=DEFAULT_TRADE, fix="correct")
            tasks.trace(tasks.study.model("vanilla"), goal, progress)
    for path in study.folder.glob("results/**/*.parquet"):
        _shrink(path)


def _shrink(path: Path) -> None:
    """Rounds each probability's last byte away, which changes it by under 0.002%, to keep the package small."""
    frame = files.read_frame(path)
    for column in frame.select_dtypes("float32"):
        frame[column] = ((frame[column].to_numpy().view("uint32") + 0x80) & 0xFFFFFF00).view("float32")
    files.write_frame(path, frame)


def _with_rows(study: StoredStudy) -> StoredStudy:
    if study.manifest.synthetic:
        table = demo.generate()
    elif path := local_file(study.name):
        table = load_table(path, Columns()).rows
    else:
        raise FairexplainError(f"Set FAIREXPLAIN_DATA to the folder that holds {study.name}.csv.")
    backbone = load_backbone(*study.location(study.manifest.backbone), new_head=2)
    manifest = study.manifest.changed(cut_share=cut_share(study.manifest, table["text"], backbone))
    return replace(study, manifest=write_rows(study.folder, table, manifest))


if __name__ == "__main__":
    for study_name in sys.argv[1:]:
        bundle(study_name)
