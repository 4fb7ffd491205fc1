"""Asking for a table, and for what its columns mean."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from fairexplain.api.tables import columns
from fairexplain.dashboard import engine, files, widgets
from fairexplain.data.columns import header_key, suggest_columns, suggest_members, suggest_score, suggest_time
from fairexplain.data.groups import RELATIONS
from fairexplain.data.labelled import Columns, LabelledTable
from fairexplain.data.labelling import likely_positive
from fairexplain.data.language_columns import LANGUAGE
from fairexplain.data.languages.language import Language
from fairexplain.data.mentions import mentionable
from fairexplain.data.tables import SUFFIXES
from fairexplain.data.times import DATE_ORDERS
from fairexplain.errors import FairexplainError
from fairexplain.files import plain_name
from fairexplain.models.predictor import meaning
from fairexplain.report.markup import plain_markdown
from fairexplain.report.notes import named
from fairexplain.report.rates import balance_table, own_gap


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

    chosen = _ask_for_columns(distinct)
    table = _with_language(source_id, chosen, cells)
    table = table if table.independent else _with_positive(table)
    st.html(balance_table(table).html())
    widgets.caption(own_gap(table))
    for message in table.warnings:
        widgets.warning(message)
    return table, plain_name(Path(upload.name if upload else path).stem)


def _with_language(source_id: str, chosen: Columns, cells: pd.DataFrame) -> LabelledTable:
    found = files.labelled(source_id, chosen, cells).language.codes
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "As it was identified. To set another, type its name or its code."
        typed = st.text_input("Language", placeholder=named(found), help=hint, width=260).strip()
        is_offered = len(found) > 1 and not typed and LANGUAGE not in map(header_key, chosen.groups)
        groups = (
            *chosen.groups,
            *([LANGUAGE] if is_offered and st.toggle("Compare the languages too, as groups") else []),
        )
    return files.labelled(source_id, replace(chosen, language=typed or None, groups=groups), cells)


def _with_positive(table: LabelledTable) -> LabelledTable:
    likely, many = table.chosen_positive or likely_positive(table.labels), len(table.labels) > 2
    index, empty = None if many or not likely else table.labels.index(likely), "Each class in turn" if many else None
    hint = "The label that gaps are about."
    if positive := st.selectbox("Positive label", table.labels, index, placeholder=empty, help=hint, width=260):
        return table.with_positive(positive)
    if not many:
        widgets.notice("Choose the positive label.")
        st.stop()
    return table


def ask_for_scale() -> str | None:
    hint = "Leave it empty for probabilities or labels. Otherwise write margin, or a range such as 0,100."
    return st.text_input("The scale of its scores", placeholder="From 0 to 1", help=hint, width=260).strip() or None


def ask_for_meanings(model: str, table: LabelledTable, scale: str | None) -> dict[str, str]:
    """Which of the table's labels each of a model's outputs means."""
    labelling, chosen = table.labelling, {}
    if not (outputs := engine.outputs_of(model, labelling.first_label, scale, table.rows["text"].iloc[0])):
        return {}
    st.subheader("What its answers mean", anchor=False)
    with st.container(horizontal=True):
        for output in outputs:
            index = table.labels.index(same) if (same := meaning(output, labelling, {})) else None
            chosen[output] = st.selectbox(f"Its {plain_markdown(output)} means", table.labels, index, width=220)
    if labelling.is_binary and not any(chosen.values()):
        widgets.caption(
            f"If these are independent heads, leave them empty to judge each against “{labelling.first_label}”."
        )
    return {output: label for output, label in chosen.items() if label}


def ask_for_logged_meanings() -> dict[str, str]:
    """For past answers, or columns of scores, that are not named as the table's labels are."""
    typed = st.text_input("What its answers mean", placeholder="If they differ from the labels: flag=toxic, ok=clean")
    pairs = [each.partition("=") for each in typed.split(",") if each.strip()]
    if unpaired := [answer.strip() for answer, equals, _ in pairs if not equals]:
        raise FairexplainError(f"Say which label “{unpaired[0]}” means, as in {unpaired[0]}=LABEL.")
    return {answer.strip(): label.strip() for answer, _, label in pairs}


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
    of_a_log = st.columns(3)
    with st.expander(
        "More labels, past answers, and groups in other forms", expanded=bool(likely_members or likely_score)
    ):
        labels = st.multiselect("More label columns", options, help="Each says yes or no, and is a target of its own.")
        members = st.multiselect(
            "A column for each group, of 0 and 1 or of shares",
            options,
            [name for name in likely_members if name not in labels],
        )
        left, right = st.columns(2)
        more = left.multiselect("More group columns", options, help="Their intersections are rated too.")
        bins = right.text_input("Cut a group column of numbers at", placeholder="30, 50")
        threshold = st.number_input(
            "Threshold, if the labels are scores", value=None, help="Scores at or above it become 1."
        )
        scores = left.multiselect("Columns of your model's scores", options, likely_score)
        predictions = right.multiselect("A column of the labels that it gave", options, max_selections=1)
        weight = st.selectbox("A column of weights", options, None, placeholder="Every row counts alike")
    with places[0]:
        text = choice("Text column", guesses["text"])
    with places[1]:
        label = choice("Label column", guesses["label"])
    with places[2]:
        group = choice("Group column", None if members else guesses["group"])
    groups = [name for name in (group, *more) if name]
    with of_a_log[0]:
        time = choice("Date column", suggest_time(cells))
        orders = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}
        order = time and st.selectbox(
            "Order of dates", DATE_ORDERS, None, orders.__getitem__, placeholder="As the dates show"
        )
    hint = "Each identity becomes a group: the texts that mention it."
    mentions = of_a_log[1].multiselect(
        "Groups from mentions of", mentionable(Language()), help=hint, placeholder="None"
    )
    meanings = {"author": "Who wrote it", "mentioned": "Whom it mentions", "inferred": "Inferred"}
    relation = of_a_log[2].selectbox(
        "A text's group is",
        RELATIONS,
        None,
        meanings.__getitem__,
        placeholder="Not stated",
        disabled=not (groups or members),
    )
    if text is None or not (label or scores or predictions):
        widgets.notice("Choose the text column, and a column of labels or of your model's answers.")
        st.stop()
    if not (groups or members or mentions):
        widgets.notice("Choose a group column or, if the table has none, make groups from mentions.")
        st.stop()
    chosen = columns(
        text_column=text,
        label_columns=[name for name in (label, *labels) if name],
        group_column=groups,
        member_columns=members,
        bins=bins,
        score_columns=scores,
        prediction_column=predictions,
        weight_column=weight,
        threshold=threshold,
        mentions=mentions,
        group_relation=relation,
        time_column=time,
        date_order=order,
    )
    return replace(chosen, may_lack_labels=True)
