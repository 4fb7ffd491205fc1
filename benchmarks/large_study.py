"""A study of many stored rows, made by repeating a small one's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairexplain.studies import archive, files, results
from fairexplain.studies.manifest import UNTRAINED
from fairexplain.studies.study import ROWS_FILE, TEXTS_FILE, Study
from fairexplain.studies.workspace import open_study


def repeat_study(source: Study, name: str, texts: pd.Series, rows: int) -> None:
    """Every row is a test row. The texts only fill the pages; they are not the ones that were measured."""
    with files.scratch(source.output) as folder:
        archive.export_study(source, folder / "copy.zip")
        archive.import_study(folder / "copy.zip", name)
    study = open_study(name)
    repeated = np.resize(source.rows.index[source.rows["split"] == "test"], rows)

    def stretched(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.loc[repeated].reset_index(drop=True)

    files.write_frame(study.folder / ROWS_FILE, stretched(source.rows.drop(columns="split")))
    files.write_frame(study.folder / TEXTS_FILE, pd.DataFrame({"text": np.resize(texts.to_numpy(), rows)}))
    for model_id in (UNTRAINED, *(model.record.id for model in (study.helper, *study.models.values()))):
        if measured := results.load_measurement(study, model_id):
            files.discard(study.folder / results.key(study, model_id, "test"))
            results.save_measurement(study, model_id, replace(measured, rows=stretched(measured.rows)))
