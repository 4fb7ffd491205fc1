"""A study of many stored rows, made by repeating a small one's."""

import numpy as np
import pandas as pd

from fairexplain import files
from fairexplain.audit.overlaps import Overlaps
from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Measured
from fairexplain.workspace import archive
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.results import StudyStore
from fairexplain.workspace.study import ROWS_FILE, TEXTS_FILE, StoredStudy


def repeat_study(source: StoredStudy, name: str, texts: pd.Series, rows: int) -> None:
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
    stores = [StudyStore.of(study, model) for model in (study.helper, *study.models.values())]
    for store in (*stores, StudyStore.of_untrained(study)):
        if (measured := store.read()) and measured.overlaps:
            # The first copy of each row keeps its edits.
            renumbered = dict(zip(reversed(repeated), reversed(range(rows)), strict=True))
            responses = Responses(
                measured.responses.outputs,
                stretched(measured.responses.rows),
                measured.responses.edits.rename(renumbered, level="row"),
            )
            store.save(Measured("", responses, Overlaps(stretched(measured.overlaps.rows))))
    for path in study.find("results/*.parquet"):  # validation rows and later edits, under their old numbers
        files.discard(path)
