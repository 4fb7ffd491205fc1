"""Probing a model, for the user who has no table."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st

from fairexplain import api
from fairexplain.audit.audits import Audit
from fairexplain.cues.probes import shipped
from fairexplain.dashboard import address, engine, selection, widgets
from fairexplain.data.languages.identifying import name_of
from fairexplain.data.languages.language import listed_languages
from fairexplain.report.charts import members_chart
from fairexplain.report.probes import (
    PROBE_LIMITS,
    family_finding,
    pairs_table,
    probe_headline,
    probe_report,
    probe_table,
)


def show() -> None:
    answer, study, is_public = st.container(), selection.study(), widgets.is_public()
    own = next(iter(selection.model_names() or study.models), "")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = f"A hub name, a folder or FILE.py:NAME. Empty probes {own} of {study.name}."
        model = address.typed("Model", "model", placeholder=hint, disabled=is_public).strip()
        languages = {code: name_of(code) for code in listed_languages("families")}
        code = address.choice(
            "Language", list(languages), "language", study.manifest.languages[0], languages, width=150
        )
        is_asked = st.button("Probe", type="primary", icon=":material/play_arrow:")
    with st.expander("Families, and your own cues and texts"):
        known, pills = list(shipped(code)), partial(st.pills, selection_mode="multi", wrap=True)
        names = address.choices("Families", known, "families", known, widget=pills)
        kinds = ["txt", "csv", "toml"]
        uploads = [] if is_public else st.file_uploader("Your own families: a cue on each line", kinds, True)
        texts = st.text_area(
            "Your own texts, one on each line", help="Cues are put into these, at a {} if there is one."
        )
        label = address.typed("Test only one label", "only", placeholder="Every label of the model", width=320)
    if is_asked and (names or uploads):
        waiting = widgets.progress_bar("The probe")
        with widgets.reporting_problems(), waiting as progress, tempfile.TemporaryDirectory() as folder:
            st.session_state.pop("probe", None)
            progress.part(0, 0, "Reading the model")(0)
            engine.import_models()
            paths = [Path(folder) / Path(upload.name).name for upload in uploads]
            for path, upload in zip(paths, uploads, strict=True):
                path.write_bytes(upload.getbuffer())
            is_own = is_public or not model
            st.session_state["probe"] = api.probe(
                own if is_own else model,
                [*names, *paths],
                texts=texts.splitlines() if texts.strip() else None,
                language=code,
                study=study.name if is_own else None,
                target=label.strip() or None,
                progress=progress,
            ).audit
    elif is_asked:
        widgets.notice("Choose at least one family.")
    probe = st.session_state.get("probe")
    with answer:
        widgets.lead(
            probe_headline(probe) if probe else "Find out whether a model is biased, with no data at all.",
            "Countries, names, religions and more take turns in the same sentences, and so do harmless words. "
            "A small model takes under a minute.",
        )
    if probe:
        _results(probe)


def _results(probe: Audit) -> None:
    for each in probe.notes:
        widgets.warning(each)
    widgets.table(probe_table(probe), "families", PROBE_LIMITS[0])
    widgets.download("Download the report", partial(probe_report, probe), "probe.html")
    if probe.targets[1:]:
        probe = probe.about(address.choice("Label", [each.name for each in probe.targets], "label", width=260))
    ranked = sorted(probe.models[0].families, key=lambda each: each.rank)
    by_name = {each.family.name: each for each in ranked}
    result = by_name[address.choice("Family", list(by_name), "family", width=260)]
    widgets.caption(f"{family_finding(result)} The grey band is as far as any harmless word pushes.")
    widgets.chart(members_chart(result), "members")
    if result.pairs:
        st.subheader("Sentences whose answer flips", anchor=False)
        widgets.table(pairs_table(result), "pairs")
    widgets.caption(result.family.source)
