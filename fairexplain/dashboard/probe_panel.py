"""Probing a model, for the user who has no table."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.typing import UploadedFile

from fairexplain import api
from fairexplain.audit.audits import Audit
from fairexplain.cues.probes import shipped
from fairexplain.dashboard import address, engine, selection, widgets
from fairexplain.data.languages.identifying import name_of
from fairexplain.data.languages.language import listed_languages
from fairexplain.files import digest
from fairexplain.report.charts import members_chart
from fairexplain.report.probes import (
    PROBE_LIMITS,
    family_finding,
    pairs_table,
    probe_headline,
    probe_report,
    probe_table,
)
from fairexplain.wording import counted, sentences


def show() -> None:
    answer, study, is_public = st.container(), selection.study(), widgets.is_public()
    own = next(iter(selection.model_names() or study.models), "")
    own_title = f"{study.titles.model(own)} of “{study.title}”"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hint = f"A hub name, a folder or FILE.py:NAME. Empty probes {study.titles.model(own)}."
        model = address.typed("Model", "model", placeholder=hint, disabled=is_public).strip()
        languages = {code: name_of(code) for code in listed_languages("families")}
        code = address.choice(
            "Language", list(languages), "language", study.manifest.languages[0], languages, width=150
        )
        is_asked = st.button("Probe", type="primary", icon=":material/play_arrow:")
    is_own = is_public or not model
    has_own_texts = bool(address.read("text")) or address.text_is_long()
    with address.section("Families, and your own cues and texts", "more", is_open=has_own_texts):
        known, pills = list(shipped(code)), partial(st.pills, selection_mode="multi", wrap=True)
        names = address.choices("Families", known, "families", known, widget=pills)
        uploads = [] if is_public else _ask_for_families()
        hint = "Cues are put into these, at a {} if there is one."
        texts = address.text("Your own texts, one on each line", "", help=hint).strip().splitlines()
        label = address.typed("Test only one label", "only", placeholder="Every label of the model", width=320)
    widgets.own_up_to_long_text()
    if address.read("uploads") and not uploads:
        widgets.warning("This link's probe had files of your own families, which a link can't keep. Upload them again.")
    subject = (study.name, study.model(own).record.id if own else None) if is_own else model
    asked = digest(repr((subject, code, names, [each.file_id for each in uploads], texts, label)))
    if is_asked and (names or uploads):
        waiting = widgets.progress_bar("The probe")
        with widgets.reporting_problems(), waiting as progress, tempfile.TemporaryDirectory() as folder:
            st.session_state.pop("probe", None)
            progress.part(0, 0, "Reading the model")(0)
            engine.import_models()
            paths = [Path(folder) / Path(upload.name).name for upload in uploads]
            for path, upload in zip(paths, uploads, strict=True):
                path.write_bytes(upload.getbuffer())
            found = api.probe(
                own if is_own else model,
                [*names, *paths],
                texts=texts or None,
                language=code,
                study=study.name if is_own else None,
                target=label.strip() or None,
                progress=progress,
            )
            st.session_state["probe"] = {asked: found.audit}
    elif is_asked:
        widgets.notice("Choose at least one family.")
    probe, tested = st.session_state.get("probe", {}).get(asked), own_title if is_own else model
    where = f"your own {counted(len(texts), 'text')}" if texts else "stock sentences"
    with answer:
        widgets.lead(
            probe_headline(probe) if probe else f"Press Probe to test {tested} for bias, with no data at all.",
            sentences(
                f"This is a probe of {tested}." if probe else "A small model takes under a minute.",
                f"Countries, names, religions and more take turns in {where}, and so do harmless words.",
            ),
        )
    if probe:
        widgets.downloads_are_of(study if is_own else None, [own if is_own else model])
        _results(probe)


def _ask_for_families() -> list[UploadedFile]:
    def note_in_address() -> None:
        address.write("uploads", ["True"] if st.session_state["own-families"] else None)

    label, kinds = "Your own families: a cue on each line", ["txt", "csv", "toml"]
    return st.file_uploader(label, kinds, True, key="own-families", on_change=note_in_address)


def _results(probe: Audit) -> None:
    for each in probe.notes:
        widgets.warning(each)
    whole = probe
    if probe.targets[1:]:
        probe = probe.about(address.choice("Label", [each.name for each in probe.targets], "label", width=260))
    ranked = sorted(probe.models[0].families, key=lambda each: each.rank)
    by_name = {each.family.name: each for each in ranked}
    result = by_name[address.choice("Family", list(by_name), "family", width=260)]
    widgets.caption(f"{family_finding(result)} The grey band is as far as any harmless word pushes.")
    widgets.chart(members_chart(result), "members")
    widgets.caption(result.family.source)
    widgets.download("Download the report", partial(probe_report, whole), "probe.html")
    with st.expander("Every family"):
        widgets.table(probe_table(whole), "families", PROBE_LIMITS[0])
    if result.pairs:
        with st.expander("Sentences whose answer flips"):
            widgets.table(pairs_table(result), "pairs")
