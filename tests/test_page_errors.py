"""A message on a page names the page's controls, and not the command line's flags."""

import pytest

from fairexplain.dashboard.flags import with_controls
from tests import worlds
from tests.pages import drawn, open_page, the, words


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Cut it, as with --bins 30,50.", "Cut it, as with 30,50 under “Cut a group column of numbers at”."),
        (
            "Give it, as in --score-scale 0,100 or --score-scale margin.",
            "Give it, as in 0,100 or margin under “The scale of its scores”.",
        ),
        ("Set it (--threshold on the command line).", "Set it (“Threshold, if the labels are scores”)."),
        ("A column of scores is a --score-column.", "A column of scores goes under “Columns of your model's scores”."),
        ("Run `fairexplain measure --study a`.", "Run “Measure again” on Compare."),
        ("The column well--data has --database in it.", "The column well--data has --database in it."),
    ],
)
def test_a_flag_becomes_its_control(message, shown):
    assert with_controls(message) == shown


def test_the_control_that_an_error_names_is_there_and_mends_it(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("streamlit.switch_page", lambda page, **_: opened.append(page))
    rows = worlds.table(300)
    first, second = rows["label"].unique()
    rows.assign(said=rows["label"].map({first: "zig", second: "zag"})).to_csv(tmp_path / "log.csv", index=False)
    app = drawn(the(open_page("new_study", "demo").text_input, "Or name a file").set_value(str(tmp_path / "log.csv")))
    app = drawn(the(app.multiselect, "A column of the labels that it gave").select("said"))
    app = drawn(the(app.button, "Run the audit").click())
    assert "“What its answers mean”" in words(app.error)
    assert "--" not in words(app.error)
    the(app.text_input, "What its answers mean").set_value(f"zig={first}, zag={second}")
    drawn(the(app.button, "Run the audit").click())
    assert opened == ["pages/compare.py"]
