import pytest

from fairexplain.report.curves import faithfulness_headline
from fairexplain.workspace import analyses
from fairexplain.workspace.analyses import Faithfulness, FaithfulnessScores
from fairexplain.workspace.catalog import open_study
from tests.pages import drawn, lead, open_page, the
from tests.support import strict_json


def search(reach, rows=100, **merits):
    def scores(merit):
        return FaithfulnessScores(
            comprehensiveness=[(merit, merit - reach, merit + reach)] * 3, sufficiency=[(0, 0, 0)] * 3
        )

    return Faithfulness(rows=rows, scores={name.replace("_", ","): scores(merit) for name, merit in merits.items()})


@pytest.mark.parametrize("smaller", ["steps", "epochs", "points"])
def test_a_trial_of_a_sweep_is_kept_beside_the_full_one(smaller):
    demo = open_study("demo")
    start_id = demo.model("vanilla").record.id
    full = analyses.load_sweep(demo, start_id, "ibm")
    trial = {
        "steps": full.changed(settings=full.settings.changed(steps=2)),
        "epochs": full.changed(settings=full.settings.changed(steps=0, epochs=0.01)),
        "points": full.changed(points=full.points[:2]),
    }[smaller]
    analyses.save_sweep(demo, trial)
    assert [analyses.load_sweep(demo, start_id, "ibm", latest=latest) for latest in (False, True)] == [full, trial]
    analyses.save_sweep(demo, again := full.changed(settings=full.settings.changed(seed=9)))
    assert [analyses.load_sweep(demo, start_id, "ibm", latest=latest) for latest in (False, True)] == [again, again]


def test_a_trial_of_the_search_is_printed_and_the_full_one_stays(run, small):
    full = search(0.01, sum_sum_sum=0.5, max_max_max=0.3, random=0)
    analyses.save_faithfulness(small, small.helper.record.id, full)
    command = ["faithfulness", "--study", "small", "--json"]
    assert strict_json(run(*command, "--rows", 2).out)["rows"] == 2
    assert strict_json(run(*command).out)["rows"] == 100
    app = open_page("curves", "small", view="Faithfulness")
    assert "merit of 0.50" in lead(app)
    assert "merit of 0.50" not in lead(drawn(the(app.toggle, "Show the latest trial").set_value(True)))


def test_a_winner_is_named_only_if_its_interval_stands_clear():
    merits = {"sum_sum_sum": 0.5, "mean_sum_sum": 0.5, "max_max_max": 0.4, "mul_mul_mul": 0.1, "random": 0}
    assert faithfulness_headline("m", search(0.04, **merits)).startswith("sum,sum,sum is the most faithful")
    assert faithfulness_headline("m", search(0.06, **merits)).startswith(
        "No way to draw m's heatmap is clearly the most faithful: 2 tie."
    )
    assert "can't tell from it" in faithfulness_headline("m", search(0.3, **merits))


def test_the_page_calls_a_tie_a_tie():
    demo = open_study("demo")
    found = search(0.06, sum_sum_sum=0.5, max_max_max=0.4, random=0).changed(rows=1000)
    found = found.changed(scores=found.scores | {f"mean,{number}": found.scores["random"] for number in range(62)})
    analyses.save_faithfulness(demo, demo.helper.record.id, found)
    app = open_page("curves", "demo", view="Faithfulness")
    assert "the most faithful: 2 tie" in lead(app)
    assert "best:" not in app.get("plotly_chart")[0].proto.spec
