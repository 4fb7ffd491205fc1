from pathlib import Path

import streamlit as st

from fairexplain.api import managing
from fairexplain.dashboard import address, code_panel, engine, files, job_panels, selection, widgets
from fairexplain.files import plain_name
from fairexplain.report.deletion import losses
from fairexplain.report.markup import plain_markdown
from fairexplain.workspace import archive
from fairexplain.workspace.catalog import is_own_model
from fairexplain.workspace.study import StoredModel

study = selection.study()
widgets.header("Manage", study)
widgets.stop_if_public("managing studies")
widgets.lead(
    "Take a model or a study with you, or tidy up.", "Bundled studies and models can be exported, but not changed."
)

job_panels.live(study)  # nothing can be renamed or deleted while one is open


def rename_or_delete(stored: StoredModel | None) -> None:
    model = stored.name if stored else None
    what, old_name = "model" if model else "study", model or study.name
    # In every key, so that a click meant for one thing can never reach what has taken its place.
    identity = f"{study.name}-{study.manifest.data_id}-{model}-{stored.record.id if stored else None}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        new_name = st.text_input(f"New name for the {what}", key=f"name-{identity}", width=260).strip()
        renaming = st.button("Rename", key=f"rename-{identity}", disabled=not new_name)
        with st.popover("Delete", key=f"delete-{identity}"):
            for loss in losses(study, stored) if stored else ():
                widgets.warning(loss)
            deleting = st.button(f"Delete {plain_markdown(old_name)} for good", key=f"sure-{identity}", type="primary")
    with widgets.reporting_problems():
        if renaming:
            managing.rename(study.name, new_name, model=model)
            widgets.announce(f"Renamed {old_name} to {new_name}.")
            address.turn_to(study.name if model else new_name)
            st.rerun()
        if deleting:
            managing.delete(study.name, model=model)
            widgets.announce(f"Deleted {old_name}.")
            address.turn_to(study.name if model else None)
            st.rerun()


st.header("Models", anchor=False)
hint = "Choose a model" if study.models else "This study has no models"
if chosen := widgets.choose_model("Model", study.models.values(), f"managed-{study.name}", width=260, placeholder=hint):
    name = chosen.name
    if chosen.record.is_network:
        widgets.download(
            "Export as a Hugging Face folder", lambda: files.model_archive(study, name), f"{name}-model.zip"
        )
    elif chosen.around:
        widgets.download("Export the correction", lambda: files.correction(study, name), files.correction_name(chosen))
    elif chosen.record.kind == "function":
        code_panel.ask_for_file(study, chosen)
    if is_own_model(study, chosen):
        rename_or_delete(chosen)

st.header("This study", anchor=False)
widgets.download("Export as one file", lambda: files.study_archive(study), f"{study.name}.zip")
widgets.caption("The file holds the models and results and, for a study of your own, its texts.")
if not study.bundled:
    rename_or_delete(None)

st.header("Import a study", anchor=False)
if upload := st.file_uploader("An exported study", ["zip"]):
    imported = st.text_input("Name it", plain_name(Path(upload.name).stem), width=260).strip()
    if st.button("Import", type="primary"):
        with widgets.reporting_problems():
            archive.import_study(upload, imported)
            address.go("Compare", imported)

widgets.caption(f"Models run on: {engine.device_name()}.")
