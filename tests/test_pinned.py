"""The figures of the bundled studies and of a few tables. `python -m tests.test_pinned` pins today's.

A figure is pinned anew only where it was wrong, and the commit says why. Sentences are free to change.
"""

import json
from functools import partial

import numpy as np
import pytest

from fairexplain import api
from tests import worlds
from tests.support import ROOT

PINS = ROOT / "tests" / "pinned"
STUDIES = ("demo", "dialect", "hate-race", "reviews-gender", "toxicity-gender")
WORDING = {"text", "collect", "title", "note", "warnings", "summary", "caveat", "source", "id", "format", "answers"}
LONG_LISTS = {"proxy_words": 3, "words": 10, "errors": 5, "newly_wrong": 5, "newly_right": 5, "cues": 3, "pairs": 1}
HARSH = {"tulip": 3.5, "red kite": 3.5}


def scored(rows, **models):
    return rows.assign(**{name: model(rows["text"]) for name, model in models.items()})


def with_members():
    rows = scored(worlds.table(), score=worlds.model(HARSH, bias=-1))
    return rows.assign(a=rows["group"] == "a", b=rows.index % 3 == 0).drop(columns="group")


def with_weights():
    return scored(worlds.table(), score=worlds.model(HARSH, bias=-1)).assign(w=np.resize([1, 2, 5], 900))


CASES = {
    **{f"audit-{name}": partial(api.audit, study=name) for name in STUDIES},
    **{f"why-{name}": partial(api.why, study=name) for name in STUDIES},
    "audit-two-functions": lambda: api.audit(
        models=[worlds.model(bias=-1, name="old"), worlds.model(HARSH, bias=-1, name="new")], data=worlds.table()
    ),
    "audit-heads": lambda: api.audit(
        models=[worlds.heads(spam={"tulip": 3})], data=worlds.tagged(), label_columns=list(worlds.HEADS)
    ),
    "audit-members": lambda: api.audit(data=with_members(), score_column="score", member_columns=["a", "b"]),
    "audit-weights": lambda: api.audit(data=with_weights(), score_column="score", weight_column="w"),
    "why-function": lambda: api.why(worlds.model(HARSH, bias=-1), worlds.table()),
    "correct-function": lambda: api.correct(worlds.model(HARSH, bias=-1), worlds.table(2000), error="false-alarms"),
    "probe-function": lambda: api.probe(worlds.model({"iraq": 2}), ["countries", "ages"]),
}


def pruned(value):
    """Without sentences, and with only the head of each long list. An audit's top level repeats its first target."""
    if isinstance(value, dict):
        kept = {name: own for name, own in value.items() if name not in WORDING}
        if "targets" in kept:
            kept["targets"] = kept["targets"][1:]
        return {
            name: pruned(own[: LONG_LISTS.get(name)] if isinstance(own, list) else own) for name, own in kept.items()
        }
    if isinstance(value, list):
        return list(map(pruned, value))
    return round(value, 4) if isinstance(value, float) else value


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for name, own in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(own, f"{path}/{name}")
    else:
        yield path, value


@pytest.mark.parametrize("case", CASES)
def test_the_figures_are_those_that_were_pinned(case):
    pinned = dict(leaves(json.loads((PINS / f"{case}.json").read_text(encoding="utf-8"))))
    now = dict(leaves(pruned(CASES[case]().to_dict())))
    assert {path: now.get(path, "missing") for path in pinned} == pytest.approx(pinned, abs=2e-4)


if __name__ == "__main__":
    PINS.mkdir(exist_ok=True)
    for name, make in CASES.items():
        content = json.dumps(pruned(make().to_dict()), ensure_ascii=False, separators=(",", ":"))
        (PINS / f"{name}.json").write_text(content.replace('{"name"', '\n{"name"') + "\n", encoding="utf-8")
