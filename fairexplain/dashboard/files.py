"""Tables coming in from the browser, and studies and models going out to it."""

import io
import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from fairexplain import api
from fairexplain.dashboard import engine
from fairexplain.data.labelled import Columns, LabelledTable, label_cells
from fairexplain.data.tables import parse_table, read_table
from fairexplain.fixes.corrections import Correction
from fairexplain.workspace import archive
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.study import StoredModel, StoredStudy


def table_id(upload: UploadedFile | None, path: str) -> str:
    """Changes when the table does."""
    file = Path(path).expanduser()
    return upload.file_id if upload else f"{file}-{file.stat().st_mtime_ns if file.is_file() else 0}"


@st.cache_resource(max_entries=2, ttl="1h", show_spinner="Reading the table")
def cells(source_id: str, _upload: UploadedFile | None, _path: str, encoding: str | None = None) -> pd.DataFrame:
    if _upload:
        return parse_table(_upload.getvalue(), _upload.name, encoding=encoding)
    return read_table(Path(_path).expanduser(), encoding=encoding)


@st.cache_resource(max_entries=2, ttl="1h", show_spinner="Checking the rows")
def labelled(source_id: str, columns: Columns, _cells: pd.DataFrame) -> LabelledTable:
    return label_cells(_cells, columns)


def study_archive(study: StoredStudy) -> bytes:
    content = io.BytesIO()
    archive.export_study(study, content)
    return content.getvalue()


def model_archive(study: StoredStudy, name: str) -> bytes:
    engine.import_models()
    with tempfile.TemporaryDirectory() as folder:
        api.export(study.name, Path(folder) / name, model=name)
        return Path(shutil.make_archive(f"{folder}/{name}", "zip", folder, name)).read_bytes()


def correction(study: StoredStudy, name: str) -> bytes:
    """Its file or, with the network that it corrects, both as a zip."""
    if is_zipped := correction_name(study.model(name)).endswith(".zip"):
        engine.import_models()
    with tempfile.TemporaryDirectory() as folder:
        (own := Path(folder) / name).mkdir()
        api.export(study.name, path := own / f"{name}.json", model=name)
        return (
            Path(shutil.make_archive(str(own), "zip", own)).read_bytes()
            if is_zipped
            else _with_a_full_path(path.resolve())
        )


def correction_name(model: StoredModel) -> str:
    return f"{model.name}.zip" if model.around and model.around.record.is_network else f"{model.name}.json"


def _with_a_full_path(path: Path) -> bytes:
    """A download goes to an unknown folder, so it can't name its model's file from there."""
    fix = read_record(path, Correction)
    return fix.changed(model=fix.model and os.path.normpath(path.parent / fix.model)).model_dump_json(indent=1).encode()
