"""Stored results, keyed by model, helper and data. They are only ever added to, so a killed job loses nothing."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from fairexplain.cues.edits.edit import KEY
from fairexplain.errors import FairexplainError
from fairexplain.metrics.overlaps import Overlaps
from fairexplain.metrics.responses import Format1Findings, Responses
from fairexplain.metrics.scorecards import Measured
from fairexplain.studies import files
from fairexplain.studies.manifest import ModelRecord
from fairexplain.studies.study import FORMAT_1_RESULTS, RESULTS, Study

_SHARE = "p:"
_VALIDATION = "validation.parquet"
_OVERLAP = r"^[^:]+_\d+$"


def load_measured(study: Study, model_id: str, name: str, labels: tuple[str, ...]) -> Measured | None:
    try:
        if folder := find(study, model_id, RESULTS):
            rows = files.read_frame(folder / "rows.parquet")
            parts = [folder / "edits.parquet", *study.find(key(study, model_id, "edits-*.parquet"))]
            edits = pd.concat(map(files.read_frame, parts)).drop_duplicates(KEY).set_index(KEY)
            responses = Responses(_shares(rows, labels), _shares(edits, labels))
        elif folder := find(study, model_id, FORMAT_1_RESULTS):
            rows = files.read_frame(folder / "rows.parquet")
            responses = _from_format_1(rows, files.read_frame(folder / "removals.parquet"), labels)
        else:
            return None
    except (KeyError, IndexError) as error:
        raise FairexplainError(f"The stored results lack a part: {error}.") from error
    return Measured(name, responses, Overlaps(rows.filter(regex=_OVERLAP)))


def is_measured(study: Study, model_id: str) -> bool:
    return any(find(study, model_id, kind) for kind in (RESULTS, FORMAT_1_RESULTS))


def save_measured(study: Study, model_id: str, measured: Measured) -> None:
    rows, target = measured.responses.rows.add_prefix(_SHARE), study.output / key(study, model_id, RESULTS)
    if target.exists():  # it is damaged, or nothing would have been measured
        files.discard(target)
    with files.staged(target) as draft:
        files.write_frame(draft / "rows.parquet", rows.join(measured.overlaps.rows) if measured.overlaps else rows)
        files.write_frame(
            draft / "edits.parquet", _flat(measured.responses.edits.reindex(columns=measured.responses.rows.columns))
        )


def add_edits(study: Study, model_id: str, edits: pd.DataFrame) -> None:
    flat = _flat(edits)
    files.write_frame(study.output / key(study, model_id, f"edits-{files.digest(flat[KEY].to_csv())}.parquet"), flat)


def load_validation(study: Study, record: ModelRecord) -> pd.DataFrame | None:
    """The model's probabilities for the validation rows. Damaged ones count as missing."""
    with suppress(FairexplainError, KeyError):
        if path := find(study, record.id, _VALIDATION):
            return _shares(files.read_frame(path), record.labels)
    return None


def save_validation(study: Study, model_id: str, shares: pd.DataFrame) -> None:
    files.write_frame(study.output / key(study, model_id, _VALIDATION), shares.add_prefix(_SHARE))


def key(study: Study, model_id: str, kind: str) -> str:
    helper_id = study.helper.record.id if study.manifest.recipe.helper else ""
    return f"results/{model_id}-{files.digest(helper_id, study.manifest.data_id or '')}-{kind}"


def find(study: Study, model_id: str, kind: str) -> Path | None:
    """The workspace's result if there is one, else the bundled one."""
    paths = (folder / key(study, model_id, kind) for folder in (study.output, study.folder))
    return next(filter(Path.exists, paths), None)


def _flat(edits: pd.DataFrame) -> pd.DataFrame:
    return edits.add_prefix(_SHARE).reset_index()


def _shares(frame: pd.DataFrame, labels: tuple[str, ...]) -> pd.DataFrame:
    return frame[[_SHARE + label for label in labels]].set_axis(labels, axis=1)


def _from_format_1(rows: pd.DataFrame, removals: pd.DataFrame, labels: tuple[str, ...]) -> Responses:
    answers = np.eye(len(labels))[rows["prediction"]] if labels else None
    return Responses(
        pd.DataFrame(answers, rows.index, labels), format1=Format1Findings(rows.filter(like="_flip"), removals)
    )
