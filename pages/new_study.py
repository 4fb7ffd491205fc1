from pathlib import Path

import streamlit as st

from fairexplain import commands
from fairexplain.building.plan import QUICK_ROWS, Plan, check_varied, doubts
from fairexplain.dashboard import engine, files, selection, widgets
from fairexplain.data.columns import suggest_columns
from fairexplain.data.labelled import Columns
from fairexplain.data.tables import SUFFIXES
from fairexplain.data.values import matching
from fairexplain.jobs import queue
from fairexplain.metrics.outcomes import GAP_KINDS, GAP_NAMES
from fairexplain.studies.files import plain_name
from fairexplain.studies.manifest import DEFAULT_BACKBONE
from fairexplain.views import balance
from fairexplain.views.markup import plain_markdown

widgets.header("New study")
widgets.stop_if_public("making a study")
widgets.lead(
    "Audit your own classifier, or train one, on your own table.",
    "Each row needs a text, its label, and the protected group. Nothing leaves this machine.",
)

st.header("1. The table", anchor=False)
upload = st.file_uploader("Upload a table", [*SUFFIXES])
path = st.text_input("Or name a file on this machine", disabled=bool(upload)).strip().strip('"')
if not upload and not path:
    st.stop()
source_id = files.table_id(upload, path)
cells = files.cells(source_id, upload, path)

st.header("2. Its columns", anchor=False)
preview = cells.loc[:, ~cells.columns.duplicated()].head(3)
with st.expander(f"The first of its {len(cells):,} rows, which are shown even if abusive"):
    st.dataframe(preview, hide_index=True)
widgets.caption("The choices below are the table's headings. If they look like data, add a header row to the file.")
options = list(preview.columns)
chosen = {
    role: place.selectbox(f"{role.capitalize()} column", options, options.index(guess) if guess is not None else None)
    for place, (role, guess) in zip(st.columns(3), suggest_columns(cells).items(), strict=True)
}
if None in chosen.values():
    widgets.notice("Choose all three columns.")
    st.stop()
left, middle, right = st.columns(3)
threshold = right.number_input(
    "Threshold, if the labels are scores", value=None, help="Scores at or above it become 1."
)
columns = Columns(text=chosen["text"], label=chosen["label"], group=chosen["group"], threshold=threshold)
table = files.labelled(source_id, columns, cells)
check_varied(table.rows)
likely = table.likely_positive
positive = left.selectbox(
    "Positive label",
    table.labels,
    table.labels.index(likely) if likely else None,
    help="The label that gaps are about.",
)
gap = middle.selectbox("Gap to lead with", GAP_KINDS, format_func=GAP_NAMES.__getitem__)
if positive is None:
    widgets.notice("Choose the positive label.")
    st.stop()
table = table.with_positive(positive)
st.html(balance.balance_table(table).html())
widgets.caption(balance.own_gap(table))
for message in filter(None, [table.skipped_note, *doubts(table.rows)]):
    widgets.warning(message)

st.header("3. The models", anchor=False)
left, right = st.columns(2)
model = left.text_input("Your classifier", placeholder="A hub name or folder; empty trains one").strip()
backbone = right.text_input(
    "Backbone", DEFAULT_BACKBONE, help="The helper, and Vanilla if you bring no model, start here."
)
label_map = {}
with st.container(horizontal=True):
    for output in engine.outputs_of(model) if model else ():
        same = matching(output, table.labels)
        index = table.labels.index(same) if same else None
        if label := st.selectbox(f"Its {plain_markdown(output)} means", table.labels, index, width=220):
            label_map[output] = label
quick = len(table.rows) > QUICK_ROWS and st.toggle(
    f"A quick run, on {QUICK_ROWS:,} of the {len(table.rows):,} rows", True
)
name = st.text_input("Name of the study", plain_name(Path(upload.name if upload else path).stem), width=400).strip()

if st.button("Create the study", type="primary"):
    plan = Plan(
        model=model or None,
        label_map=label_map,
        backbone=backbone.strip(),
        gap=gap,
        sample=QUICK_ROWS if quick else None,
    )
    with st.spinner("Checking the models and saving the study", show_time=True):
        engine.import_models()
        queue.submit(commands.create(name, table, plan))
    selection.switch_study(name)
    st.switch_page("pages/compare.py")
