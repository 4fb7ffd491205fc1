import streamlit as st

from fairexplain.api.training import store_study
from fairexplain.audit.targets import GAP_KINDS
from fairexplain.dashboard import address, engine, probe_panel, table_form, widgets
from fairexplain.wording import GAP_TITLES
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.plan import QUICK_ROWS, Plan, backbone_for, doubts, forecast

widgets.header("New study")
widgets.stop_if_public("making a study")
answer = st.container()
have = st.segmented_control("What do you have?", ["A table", "A model", "Both"], default="A table", required=True)
if have == "A model":
    probe_panel.show()
    st.stop()
with answer:
    widgets.lead(
        "Audit your own classifier, or train one, on your own table.",
        "Each row needs a text, and its label or your model's score. Groups come from a column, or from mentions. "
        "Nothing leaves this machine.",
    )

table, suggested_name = table_form.ask_for_table()
st.header("What will run", anchor=False)
model, label_map, train = "", {}, not table.logged
if have == "Both" and not (
    model := st.text_input("Your classifier", placeholder="A hub name, a folder or FILE.py:NAME").strip()
):
    st.stop()
scale = table_form.ask_for_scale() if model or table.logged else None
if model:
    label_map = table_form.ask_for_meanings(model, table, scale)
    train = train and st.toggle("Also train a helper, for similarity curves and for retraining")
elif table.logged:
    label_map = table_form.ask_for_logged_meanings()
with st.container(horizontal=True, vertical_alignment="bottom"):
    name = st.text_input("Name of the study", suggested_name, width=260).strip()
    gap = st.selectbox("Gap to lead with", GAP_KINDS, format_func=GAP_TITLES.__getitem__, width=230)
with st.expander("More settings"), st.container(horizontal=True):
    threshold = st.number_input("Decision threshold", value=None, step=0.05, placeholder="The model's own", width=220)
    backbone = (
        st.text_input("Backbone", backbone_for(table.language), help="What is trained starts here.") if train else ""
    )
quick = len(table.rows) > QUICK_ROWS and st.toggle(
    f"A quick run, on {QUICK_ROWS:,} of the {len(table.rows):,} rows", train
)
plan = Plan(
    model=model or None,
    train=train,
    label_map=label_map,
    backbone=backbone.strip(),
    gap=gap,
    decision_threshold=threshold,
    scale=scale,
    sample=QUICK_ROWS if quick else None,
)
for message in doubts(table.rows, plan.sample) if train else ():
    widgets.warning(message)
widgets.notice(forecast(table, plan))

if st.button("Create the study" if train else "Run the audit", type="primary"):
    with st.spinner("Checking the models and saving the study", show_time=True):
        engine.import_models()
        request = store_study(name, table, plan)
        if train or model:  # past answers are measured already
            queue.submit(request)
    address.go("Compare", name)
