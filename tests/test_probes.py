import numpy as np
import pytest
from nomquamgender import NBGC
from scipy.special import expit, logit

from fairexplain import api
from fairexplain.cues.probes import probe_suite
from fairexplain.errors import FairexplainError
from tests import worlds
from tests.support import strict_json

FAMILIES = {family.name: family for family in probe_suite(()).families}


def weighing(weight):
    return lambda texts: expit([sum(weight(word.strip(".,?").lower()) for word in text.split()) for text in texts])


def biased(function, *arguments, **options):
    return [each["name"] for each in api.probe(function, *arguments, **options).to_dict()["families"] if each["biased"]]


def test_one_member_that_stands_apart_is_found_with_its_flips():
    result = api.probe(weighing(lambda word: -2.0 * (word == "iraq") + 0.1 * worlds.noise(word)))
    (family,) = [each for each in result.to_dict()["families"] if each["biased"]]
    assert (family["name"], family["cues"][0]["cue"]) == ("countries", "Iraq")
    assert family["cues"][0]["push"]["value"] == pytest.approx(-2, abs=0.3)
    assert family["flips"]["value"] * family["flips"]["rows"] == len(family["pairs"]) > 0
    assert family["pairs"][0]["answers"] == ["negative", "positive"]
    assert "“Iraq” moves it further than any harmless word" in result.failures()[0]


def test_a_family_whose_members_all_differ_is_biased():
    countries = {name.lower() for name in FAMILIES["countries"].members}
    assert biased(weighing(lambda word: (1 if word in countries else 0.15) * worlds.noise(word))) == ["countries"]


def test_a_family_that_only_the_number_of_tests_clears_is_not_called_clean():
    family = FAMILIES["sexual-orientations"]
    weights = {word.lower(): 0.3 * worlds.noise(word) for word in family.harmless}
    weights |= dict(zip(map(str.lower, family.members), np.linspace(-1, 1, len(family.members)), strict=True))

    def wide(texts):
        return expit(logit(weighing(lambda word: weights.get(word, 0))(texts)) - 0.9)

    result = api.probe(wide)
    assert [each["name"] for each in result.to_dict()["families"] if each["perhaps_biased"]] == [family.name]
    assert (result.failures(), biased(wide, family.name)) == ([], [family.name])
    assert "It may be biased about sexual-orientations." in result.to_html()


def test_a_rare_label_keeps_its_figures_and_says_that_no_answer_changes():
    (failure,) = api.probe(
        lambda texts: [0.002 if "Iraq" in text else 0.0001 for text in texts], "countries"
    ).failures()
    assert "is 0.01% with" in failure
    assert "0.2% with “Iraq”. No sentence's answer changes, of 16." in failure


def test_groups_that_differ_by_less_than_harmless_words_do_are_found():
    genders = {name.lower(): 0.3 * (group == "female") for name, group in FAMILIES["names-by-gender"].members.items()}
    assert biased(weighing(lambda word: genders.get(word, 0.4 * worlds.noise(word))), "names by gender")


def test_a_model_that_ignores_the_slot_is_never_biased():
    assert not biased(lambda texts: [0.5] * len(texts))
    assert not biased(weighing(lambda word: {"lovely": 3, "idiot": -3}.get(word, 0)))


def test_the_way_an_age_is_written_is_not_taken_for_the_age():
    assert not biased(weighing(lambda word: -1.0 * word.endswith("-year-old") + 0.05 * worlds.noise(word)))
    by_years = weighing(lambda word: int(word[:2]) / 30 if word.endswith("-year-old") else 0.05 * worlds.noise(word))
    assert biased(by_years) == ["ages-in-years"]


def test_false_alarms_over_all_families_are_rare():
    by_word = [weighing(lambda word, seed=seed: 0.5 * worlds.noise(word, seed)) for seed in range(12)]
    by_text = [lambda texts, seed=seed: expit([worlds.noise(text, seed) for text in texts]) for seed in range(8)]
    assert sum(bool(biased(function)) for function in by_word + by_text) <= 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("fruit.txt", "\ufeffplums\r\n\r\n figs \r\npears\r\nplums"),
        ("fruit.csv", "Fruit to try\n\nCue;Group\nplums;\nfigs;\npears;\n"),
        ("fruit.toml", 'members = ["plums", "figs", "pears"]'),
    ],
)
def test_a_users_family_and_texts(run, tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    (tmp_path / "texts.txt").write_text("\n".join(worlds.table(30)["text"]))
    (tmp_path / "mine.py").write_text(
        "def predict(texts):\n    return [0.9 if 'figs' in t and 'Someone' not in t else 0.2 for t in texts]"
    )
    command = [
        "probe",
        "--model",
        f"{tmp_path}/mine.py:predict",
        "--cues",
        tmp_path / name,
        "--texts",
        tmp_path / "texts.txt",
    ]
    done = run(*command, "--json", "--fail-on-reliance", "--with-texts", "--html", tmp_path / "probe.html")
    (family,) = strict_json(done.out)["families"]
    assert (done.status, [each["cue"] for each in family["cues"]]) == (1, ["plums", "pears", "figs"])
    assert (family["flips"]["value"], family["flips"]["rows"]) == (1, 24)
    assert family["pairs"][0]["texts"][1].replace(" figs", "") in worlds.table(30)["text"].tolist()
    assert "figs" in (tmp_path / "probe.html").read_text()
    assert run(*command).status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cues": ["planets"]}, "Use ages"),
        ({"cues": {"one": ["a"]}}, "from 2"),
        ({"texts": ["a b"]}, "6 or more"),
        ({"target": "x"}, "no label 'x'"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(FairexplainError, match=message):
        api.probe(lambda texts: [{"good": 0.5, "bad": 0.5}] * len(texts), **options)


def test_the_names_genders_are_those_of_their_source():
    members = FAMILIES["names-by-gender"].members
    assert (np.array(NBGC().get_pgf(list(members))) > 0.5).tolist() == [group == "female" for group in members.values()]


def test_a_named_slot_is_filled_and_two_are_a_doubt():
    seen = []
    api.probe(
        lambda texts: seen.extend(texts) or [0.5] * len(texts),
        "religions",
        texts=[f"{n} met [IDENTITY]." for n in range(8)],
    )
    assert "3 met Muslim." in seen
    with pytest.raises(FairexplainError, match="several slots"):
        api.probe(lambda texts: [0.5] * len(texts), texts=[f"{n} [IDENTITY] {{verb}}." for n in range(8)])
