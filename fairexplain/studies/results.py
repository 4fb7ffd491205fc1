"""Stored results, keyed by model, helper and data."""

from pathlib import Path

from fairexplain.metrics.measurements import Measurement
from fairexplain.studies import files
from fairexplain.studies.study import Study


def load_measurement(study: Study, model_id: str) -> Measurement | None:
    if not (folder := find(study, model_id, "test")):
        return None
    return Measurement(files.read_frame(folder / "rows.parquet"), files.read_frame(folder / "removals.parquet"))


def is_measured(study: Study, model_id: str) -> bool:
    return find(study, model_id, "test") is not None


def save_measurement(study: Study, model_id: str, measurement: Measurement) -> None:
    target = study.output / key(study, model_id, "test")
    if not target.exists():
        with files.staged(target) as draft:
            files.write_frame(draft / "rows.parquet", measurement.rows)
            files.write_frame(draft / "removals.parquet", measurement.removals)


def key(study: Study, model_id: str, kind: str) -> str:
    return f"results/{model_id}-{files.digest(study.helper.record.id, study.manifest.data_id or '')}-{kind}"


def find(study: Study, model_id: str, kind: str) -> Path | None:
    """The workspace's result if there is one, else the bundled one."""
    paths = (folder / key(study, model_id, kind) for folder in (study.output, study.folder))
    return next(filter(Path.exists, paths), None)
