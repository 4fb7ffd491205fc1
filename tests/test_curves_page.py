import json

import pandas as pd

from fairexplain.audit.curves import CurveSlice
from fairexplain.models.similarity import CURVE_X
from fairexplain.report.charts import mean_curves
from fairexplain.report.curves import curves_headline
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study
from tests.pages import drawn, lead, open_page, the, words


def test_each_curve_has_its_own_count_and_too_few_texts_give_no_headline():
    app = drawn(the(open_page("curves", "demo").button_group, "Answer").set_value("wrong"))
    audit = stored_audit(open_study("demo"))
    for model in audit.models:
        assert f"{(model.predictions != audit.target.label_codes).sum()} for {model.title}" in words(app.caption)
    assert "ranks words most like" in lead(app)
    app = drawn(the(app.button_group, "Explainer").set_value("gradients"))
    assert "Too few texts" in lead(app)


def test_curves_that_are_kept_follow_the_chosen_models_and_groups():
    def caption(**address):
        return words(open_page("curves", "demo", **address).caption)

    target = stored_audit(open_study("demo")).target
    assert f"over {len(target.rows):,} texts" in caption()
    for group, members in target.members.items():
        assert f"over {members.sum():,} texts" in caption(group=group)
    assert "ranks words most like" in lead(open_page("curves", "demo"))
    assert "has an AUSC of" in lead(open_page("curves", "demo", models="ibm"))


def test_a_model_with_too_few_texts_is_left_out_of_the_headline():
    per_text = pd.DataFrame({"many": [0.5] * 10, "one": [0.9] + [None] * 9})
    headline = curves_headline(CurveSlice({}, CURVE_X, None, per_text))
    assert headline.startswith("many has an AUSC of 0.50")
    assert headline.endswith("under 10 texts: one.")


def test_of_many_curves_only_the_telling_ones_are_in_colour():
    def legend(count):
        curves = {f"m{at}": CURVE_X**power for at, power in enumerate([1, 0.2, 3, *[0.9] * (count - 3)])}
        figure = mean_curves(CurveSlice(curves, CURVE_X, None, pd.DataFrame()))
        assert {trace.name.split()[0] for trace in figure.data} >= curves.keys()
        return [trace.name.partition(" (")[0] for trace in figure.data if trace.showlegend is not False][2:]

    assert legend(7) == [f"m{at}" for at in range(7)]
    assert legend(8) == ["m0", "m1", "m2", "5 other models"]


def test_no_chart_offers_to_upload_itself():
    charts = open_page("curves", "demo", spread="True").get("plotly_chart")
    assert [json.loads(chart.proto.config)["showSendToCloud"] for chart in charts] == [False, False]
