import pytest

from fairexplain.data.identity import IdentityTerms
from fairexplain.data.languages.language import Language
from fairexplain.data.publishers import gender_of

TEXT = "The black man went to church"


@pytest.mark.parametrize(
    ("groups", "swapped"),
    [
        (["M", "F"], "The black woman went to church"),
        (["f", "m", "x"], "The black woman went to church"),
        (["B", "W"], "The white man went to church"),
        (["aae", "sae"], "The white man went to church"),
        (["religion_0", "religion_1"], "The black man went to mosque"),
        (["black women", "white men"], "The white woman went to church"),
        (["old", "new"], TEXT),
    ],
)
def test_only_what_the_groups_name_is_swapped(groups, swapped):
    assert IdentityTerms(groups, Language()).swap(TEXT) == swapped


def test_groups_that_name_nothing_swap_one_attribute_in_a_text():
    identity = IdentityTerms(["0", "1"], Language())
    assert identity.swap(TEXT) == "The black woman went to church"
    assert identity.swap("a black church") == "a white church"


@pytest.mark.parametrize(
    "text",
    [
        "I saw {him} yesterday",
        "I met {him} last night, on {his} last day",
        "They treated {him} badly.",
        "I love {him} very much, and {his} very own style",
        "It made {him} happy to see {his} happy family.",
        "Let {him} go, and let {his} dog out",
        "It made {him} cry, so we took {him} home to {his} home town",
        "against {his} will",
        "{his} in-laws and {his} lovely dog",
        'with {his} "friend"',
        'I said "ask {him}" twice',
        "{his} nice, safe car",
    ],
)
def test_her_is_him_or_his_by_its_place(text):
    hers, his = text.format(him="her", his="her"), text.format(him="him", his="his")
    swap = IdentityTerms(["M", "F"], Language()).swap
    assert (swap(hers), swap(his)) == (his, hers)


def test_both_pronouns_before_one_noun():
    assert IdentityTerms((), Language()).swap("his or her car") == "her or his car"


def test_only_a_persons_first_name_gives_a_gender():
    people = {'Mary K. Smith "avid reader"': "female", "john": "male", "Priya R.": "female", "KWAME": "male"}
    others = ["Amazon Customer", "Amazon", "Reader", "Prime member", "Virginia Reader", "John and Mary", "Casey", ""]
    assert {name: gender_of(name) for name in [*people, *others]} == people | dict.fromkeys(others)
