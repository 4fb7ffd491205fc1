"""Asking for a table, and for what its columns mean."""

from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from fairexplain.commands.tables import columns
from fairexplain.dashboard import files, widgets
from fairexplain.data.columns import suggest_columns, suggest_members, suggest_score
from fairexplain.data.labelled import Columns, LabelledTable
from fairexplain.data.tables import SUFFIXES
from fairexplain.studies.files import plain_name
from fairexplain.views import balance


def ask_for_table() -> tuple[LabelledTable, str]:
    """The table, and a name for it. The page stops here until it has one."""
    st.header("The table", anchor=False)
    upload = st.file_uploader("Upload a table", [*SUFFIXES])
    left, right = st.columns([4, 1], vertical_alignment="bottom")
    path = left.text_input("Or name a file on this machine", disabled=bool(upload)).strip().strip('"')
    with right.popover("Not UTF-8?", type="tertiary"):
        encoding = ask_for_encoding()
    if not upload and not path:
        st.stop()
    source_id, cells = read_cells(upload, path, encoding)
    distinct = cells.loc[:, ~cells.columns.duplicated()]
    with st.expander(f"The first of its {len(cells):,} rows"):
        st.dataframe(distinct.head(3), hide_index=True, alt="The table's first rows")
    widgets.caption("The choices below are the table's headings. If they look like data, add a header row to the file.")

    table = files.labelled(source_id, _ask_for_columns(distinct), cells)
    likely = table.likely_positive
    index, meaning = table.labels.index(likely) if likely else None, "The label that gaps are about."
    if (positive := st.selectbox("Positive label", table.labels, index, help=meaning, width=260)) is None:
        widgets.notice("Choose the positive label.")
        st.stop()
    table = table.with_positive(positive)
    st.html(balance.balance_table(table).html())
    widgets.caption(balance.own_gap(table))
    for message in table.warnings:
        widgets.warning(message)
    return table, plain_name(Path(upload.name if upload else path).stem)


def ask_for_encoding() -> str | None:
    return st.text_input("Encoding", placeholder="UTF-8", help="Of a text file, as in cp1252.").strip() or None


def read_cells(upload: UploadedFile | None, path: str, encoding: str | None) -> tuple[str, pd.DataFrame]:
    """What tells this reading of the file from any other, and its cells."""
    source_id = f"{files.table_id(upload, path)} {encoding}"
    return source_id, files.cells(source_id, upload, path, encoding)


def _ask_for_columns(cells: pd.DataFrame) -> Columns:
    options, guesses = list(cells.columns), suggest_columns(cells)
    likely_members, likely_score = suggest_members(cells, guesses), suggest_score(cells, guesses)

    def choice(label: str, guess: str | None) -> str | None:
        index = None if guess is None else options.index(guess)
        return st.selectbox(label, options, index, placeholder="None")

    places = st.columns(3)
    with st.expander("Scores, and groups in other forms", expanded=bool(likely_members or likely_score)):
        members = st.multiselect("A column for each group, of 0 and 1 or of shares", options, likely_members)
        left, right = st.columns(2)
        more = left.multiselect("More group columns", options, help="Their intersections are rated too.")
        bins = right.text_input("Cut a group column of numbers at", placeholder="30, 50")
        scores = left.multiselect("A column of your model's scores", options, likely_score, max_selections=1)
        threshold = right.number_input(
            "Threshold, if the labels are scores", value=None, help="Scores at or above it become 1."
        )
    with places[0]:
        text = choice("Text column", guesses["text"])
    with places[1]:
        label = choice("Label column", guesses["label"])
    with places[2]:
        group = choice("Group column", None if members else guesses["group"])
    groups = [name for name in (group, *more) if name]
    if text is None or label is None or not (groups or members):
        widgets.notice("Choose all three columns.")
        st.stop()
    return columns(
        text_column=text,
        label_column=label,
        group_column=groups,
        member_columns=members,
        bins=bins,
        score_column=next(iter(scores), None),
        threshold=threshold,
    )
