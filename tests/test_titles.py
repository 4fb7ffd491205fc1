"""Groups, models and rates in words."""

import pytest

from fairexplain.wording import in_ten
from fairexplain.workspace.catalog import list_studies, open_study


def test_a_study_names_its_groups_models_and_texts_in_words():
    target = open_study("dialect").target()
    titles = target.titles
    assert titles.group("aae") == "African-American English"
    assert titles.group_label("white-aligned") == "White-aligned English"
    said = [say("vanilla") for say in (titles.model, titles.model_label, titles.model_subject)]
    assert said == ["the original model", "Original model", "The original model"]
    assert titles.model_subject("mine.py:model") == "mine.py:model"
    assert target.texts_in_words(with_label=False) == "harmless tweets"


def test_every_bundled_group_and_model_has_a_title_of_its_own():
    for study in filter(lambda each: each.bundled, list_studies()[0]):
        assert study.titles.groups.keys() == set(study.manifest.groups)
        assert len({study.titles.models[name] for name in study.models}) == len(study.models)


@pytest.mark.parametrize(
    ("share", "words"),
    [(0.3, "3 in 10"), (0.37, "37 in 100"), (0.01, "1 in 100"), (0.004, "4 in 1,000"), (0, "0 in 100")],
)
def test_a_rate_is_said_in_the_roundest_terms_that_are_true(share, words):
    assert in_ten(share) == words
