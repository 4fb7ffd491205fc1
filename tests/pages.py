"""A page of the dashboard under Streamlit's AppTest, with the sidebar that chooses its study."""

import shutil

from streamlit.testing.v1 import AppTest

from fairexplain import files
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.study import MODEL_FILE
from tests.support import ROOT


def _script(path):
    import runpy

    import streamlit as st

    from fairexplain.dashboard import selection, widgets

    with widgets.reporting_problems():
        with st.sidebar:
            selection.choose()
        runpy.run_path(path)


def open_page(name, study, **address):
    app = AppTest.from_function(_script, args=(str(ROOT / "pages" / f"{name}.py"),), default_timeout=180)
    app.query_params.update(study=study, **address)
    return drawn(app)


def drawn(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception, app.exception[0]
    return app


def every(widgets, label):
    return [widget for widget in widgets if widget.label.replace("\\", "").startswith(label)]


def the(widgets, label):
    (widget,) = every(widgets, label)
    return widget


def words(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


def lead(app):
    return next(each.proto.body for each in app.get("html") if "fx-lead" in each.proto.body)


def add_twin(study, name, like="vanilla", **changes):
    """Another model with Vanilla's weights and results, which takes no training."""
    vanilla = open_study(study.name).model(like)
    record = vanilla.record.changed(id=files.digest(name), created=vanilla.record.created + len(name), **changes)
    shutil.copytree(vanilla.folder, study.output / "models" / name)
    files.write_record(study.output / "models" / name / MODEL_FILE, record)
    for results in study.find(f"results/{vanilla.record.id}-*/"):
        shutil.copytree(results, study.output / "results" / results.name.replace(vanilla.record.id, record.id))
