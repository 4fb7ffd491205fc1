"""Probing a model, for the user who has no table."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st

from fairexplain import commands
from fairexplain.cues.probing.making import shipped
from fairexplain.dashboard import engine, selection, widgets
from fairexplain.metrics.audits import Audit
from fairexplain.views import probe_tables
from fairexplain.views.probe_charts import members_chart


def show() -> None:
    answer, study = st.container(), selection.study()
    own = next(iter(selection.model_names() or study.models), "")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = f"A hub name, a folder or FILE.py:NAME. Empty probes {own} of {study.name}."
        model = st.text_input("Model", placeholder=hint, disabled=widgets.is_public()).strip()
        is_asked = st.button("Probe", type="primary", icon=":material/play_arrow:")
    with st.expander("Families, and your own cues and texts"):
        names = st.pills(
            "Families", list(shipped("en")), selection_mode="multi", default=list(shipped("en")), wrap=True
        )
        uploads = st.file_uploader("Your own families: a cue on each line", ["txt", "csv", "toml"], True)
        texts = st.text_area(
            "Your own texts, one on each line", help="Cues are put into these, at a {} if there is one."
        )
        label = st.text_input("Test only one label", placeholder="Every label of the model", width=320)
    if is_asked and (names or uploads):
        with widgets.reporting_problems(), widgets.progress_bar() as progress, tempfile.TemporaryDirectory() as folder:
            st.session_state.pop("probe", None)
            progress.part(0, 0, "Reading the model")(0)
            engine.import_models()
            paths = [Path(folder) / Path(upload.name).name for upload in uploads]
            for path, upload in zip(paths, uploads, strict=True):
                path.write_bytes(upload.getbuffer())
            is_own = widgets.is_public() or not model
            st.session_state["probe"] = commands.probe(
                own if is_own else model,
                [*names, *paths],
                texts.splitlines() if texts.strip() else None,
                study=study.name if is_own else None,
                target=label.strip() or None,
                progress=progress,
            )
    elif is_asked:
        widgets.notice("Choose at least one family.")
    probe = st.session_state.get("probe")
    with answer:
        widgets.lead(
            probe_tables.headline(probe) if probe else "Find out whether a model is biased, with no data at all.",
            "Countries, names, religions and more take turns in the same sentences, and so do harmless words. "
            "A small model takes under a minute.",
        )
    if probe:
        _results(probe)


def _results(probe: Audit) -> None:
    widgets.table(probe_tables.summary_table(probe), "families", probe_tables.LIMITS[0])
    widgets.download("Download the report", partial(probe_tables.report, probe), "probe.html")
    if probe.targets[1:]:
        probe = probe.about(st.selectbox("Label", [each.name for each in probe.targets], width=260))
    ranked = sorted(probe.models[0].families, key=lambda each: (not each.biased, -each.spreads[0]))
    result = ranked[
        st.selectbox("Family", range(len(ranked)), format_func=lambda at: ranked[at].family.name, width=260)
    ]
    widgets.caption(f"{probe_tables.finding(result)} The grey band is as far as any harmless word pushes.")
    widgets.chart(members_chart(result), "members")
    if result.pairs:
        st.subheader("Sentences whose answer flips", anchor=False)
        widgets.table(probe_tables.pairs_table(result), "pairs")
    widgets.caption(result.family.source)
