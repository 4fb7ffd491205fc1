from fairexplain.api.managing import rename
from fairexplain.workspace.catalog import open_study
from tests.pages import add_twin, drawn, every, open_page, the, words


def models():
    return list(open_study("small").models)


def managing(study, name):
    add_twin(study, name)
    return drawn(the(open_page("manage", study.name).selectbox, "Model").select(name))


def test_the_confirmation_does_not_move_to_another_model(small):
    app = managing(small, "second")
    app = drawn(the(app.button, "Delete second for good").click())
    assert models() == ["vanilla"]
    assert the(app.selectbox, "Model").value is None
    assert not every(app.button, "Delete vanilla")


def test_a_second_rename_is_of_the_same_model(small):
    app = managing(small, "second")
    for name in ("typo", "right"):
        app = drawn(the(app.text_input, "New name for the model").input(name))
        app = drawn(every(app.button, "Rename")[0].click())
    assert models() == ["vanilla", "right"]


def test_a_model_that_a_job_adds_meanwhile_changes_neither_the_choice_nor_the_typed_name(small):
    app = managing(small, "second")
    app = drawn(the(app.text_input, "New name for the model").input("renamed"))
    add_twin(small, "new")
    drawn(every(app.button, "Rename")[0].click())
    assert models() == ["vanilla", "new", "renamed"]


def test_a_click_does_not_reach_a_model_that_has_taken_the_name(small):
    app = managing(small, "second")
    rename("small", "moved", model="second")
    rename("small", "second", model="vanilla")
    drawn(the(app.button, "Delete second for good").click())
    assert models() == ["second", "moved"]


def test_only_the_last_model_gets_a_warning(small, run):
    assert "only model" in words(open_page("manage", "small").warning)
    assert not managing(small, "second").warning
    assert not run("delete", "small", "--model", "second", "--yes").err
    assert "only model" in run("delete", "small", "--model", "vanilla", "--yes").err


def test_a_name_can_change_its_case_and_a_bundled_study_is_never_hidden(small):
    rename("small", "Vanilla", model="vanilla")
    rename("small", "Small")
    assert (open_study("small").name, models()) == ("Small", ["Vanilla"])
    rename("small", "Dialect")
    assert not open_study("dialect").bundled
    assert open_study("dialect-bundled").output.name == "dialect"
