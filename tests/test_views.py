import csv
import io
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest

from fairexplain import api
from fairexplain.api.tables import open_table
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.report import heatmaps, palette
from fairexplain.report.audits import may_quote_abuse, verdict_cards
from fairexplain.report.curves import sweep_headline
from fairexplain.report.markup import safe_csv
from fairexplain.workspace.analyses import Sweep, SweepPoint
from fairexplain.workspace.catalog import open_study
from tests import tiny, worlds

AWKWARD = "good <b>x</b> <!-- y --> **z** $1 and $2 :red[w] &amp;\n    Naïve 😍 東京は寒い [SEP]"


class Drawn(HTMLParser):
    """The text of each heatmap, its spans by class, and every tag."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.spans, self.tags, self._inside, self._classes = [], [], set(), False, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._classes = dict(attributes).get("class", "").split()
        if "fx-text" in self._classes:
            self._inside = True
            self.texts.append("")
            self.spans.append([])

    def handle_endtag(self, tag):
        self._inside, self._classes = self._inside and tag != "div", []

    def handle_data(self, data):
        if self._inside:
            self.texts[-1] += data
            self.spans[-1].append((data, self._classes))

    def marked(self, row, name):
        return [text for text, classes in self.spans[row] if name in classes]


def explain(text, explainer="attention"):
    pairs = [
        (tiny.network_of(family, seed=seed), tiny.tokenizer_of(family)) for seed, family in enumerate(tiny.FAMILIES)
    ]
    return api.explain(text, models=pairs[1:], helper=pairs[0], explainer=explainer).explanation


@pytest.mark.parametrize("explainer", ["attention", "gradients"])
def test_heatmaps_show_the_text_exactly_as_typed(explainer):
    explanation = explain(AWKWARD, explainer)
    for unit in heatmaps.UNITS:
        html = heatmaps.heatmaps(explanation, 50, unit)
        assert Drawn(html).texts == [AWKWARD] * 5
        assert "\n    Na" not in html, "Streamlit would dedent it"
    assert ("Orange pushes toward" in html) == (explainer == "gradients")


def test_the_top_words_are_highlighted_and_the_shared_ones_marked():
    explanation = explain("he said the lamp in my dorm is lovely today")
    drawn, model = Drawn(heatmaps.heatmaps(explanation, 50)), explanation.models[0]
    best = sorted(range(10), key=lambda at: -model.reading.scores[at])[:5]
    assert drawn.marked(1, "fx-top") == [explanation.words[at].text for at in sorted(best)]
    assert set(drawn.marked(1, "fx-shared")) == set(drawn.marked(0, "fx-top")) & set(drawn.marked(1, "fx-top"))
    assert drawn.marked(1, "fx-identity") == ["he"]


def test_unread_text_is_greyed_with_a_note():
    html = heatmaps.heatmaps(explain("it is " * 300 + "end"))
    assert Drawn(html).marked(0, "fx-unread") == [" " + "it is " * 45 + "end"]
    assert "reads only the first 510 tokens" in html


@pytest.mark.parametrize("hue", [palette.HELPER_HUE, palette.MODEL_HUE, palette.AGAINST_HUE])
def test_text_is_readable_on_the_darkest_highlight(hue):
    def luminance(colour):
        linear = [((channel / 255 + 0.055) / 1.055) ** 2.4 for channel in bytes.fromhex(colour[1:])]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    assert (luminance(palette.tint(hue, 1)) + 0.05) / (luminance(palette.INK) + 0.05) >= 4.5
    assert 1.05 / (luminance(palette.shade(hue, 1)) + 0.05) >= 4.5, "white, in the dark theme"


def test_no_cell_of_a_download_can_run_as_a_formula():
    table = pd.DataFrame({"=head": ["=1+1", " +cmd", "@x", "-2+3", "a;=1", "plain"], "gap": -0.25})
    rows = list(csv.reader(io.StringIO(safe_csv(table).decode("utf-8-sig"))))
    assert [row[0] for row in rows] == ["'=head", "'=1+1", "' +cmd", "'@x", "'-2+3", "a;=1", "plain"]
    assert rows[1][1] == "-0.25"


def test_the_report_keeps_labels_and_groups_as_text(reviews):
    names = {"older": "<marquee>a</script>", "younger": "<blink>b"}
    rows = reviews.head(60).assign(group=reviews["group"].map(names))
    pair = tiny.network_of("bert"), tiny.tokenizer_of("bert")
    html = api.audit(models=[pair], helper=pair, data=rows).to_html()
    assert not Drawn(html).tags & {"marquee", "blink"}
    assert "&lt;marquee&gt;a" in html


def test_the_suggested_lambda_has_the_lowest_ausc_within_the_budget():
    runs = [(0, 0.80, 0.7, False), (1, 0.79, 0.6, False), (5, 0.77, 0.5, False), (20, 0.60, 0.4, True)]
    points = [
        SweepPoint(ibm_lambda=value, accuracy=(accuracy, 0, 1), gap=(0, 0, 0), ausc=(ausc, 0, 1), collapsed=collapsed)
        for value, accuracy, ausc, collapsed in runs
    ]
    sweep = Sweep(start_id="0" * 16, method="ibm", settings=Settings(), rows=1, points=points)
    assert [sweep.suggestion(budget).setting for budget in (0, 0.02, 0.03, 0.5)] == [0, 1, 5, 5]
    past_the_diagonal = sweep.changed(points=[each.changed(collapsed=False) for each in points])
    assert past_the_diagonal.suggestion(0.5).setting == 5
    assert sweep_headline(sweep, "mine", 0.02).startswith("λ = 1 moves mine's attention")
    assert sweep_headline(sweep, "mine", 0).startswith("No λ")
    before = points[0].changed(accuracy=(0.85, 0, 1), gap=(-0.2, 0, 0))
    said = sweep_headline(sweep.changed(before=before), "mine", 0.02)
    assert "its gap goes from 20 to 0 points, and its accuracy falls by 6.0 points" in said


def test_the_headline_gives_the_answer_first():
    example = open_study("dialect").manifest.examples[0]
    explanation = api.explain(example, study="dialect").explanation
    flagging = sum(model.prediction == "abusive" for model in explanation.models)
    assert heatmaps.headline(explanation, 30).startswith(
        f"{flagging} of 6 models say “abusive”, and 6 look at “mad”, the word"
    )
    alone = replace(explanation, models=explanation.models[:1])
    assert heatmaps.headline(alone, 100).startswith("The original model says “abusive”, and looks at")
    assert heatmaps.headline(alone, 100).endswith("the helper guesses “African-American English”.")


def test_only_verdicts_that_quote_the_data_are_veiled_and_never_their_labels():
    def audited(weights):
        rows = worlds.table()
        rows["text"] = rows["text"].str.replace("walnut", "toxic")
        return replace(api.audit(models=[worlds.model(weights)], data=rows).audit, may_offend=True)

    scores = open_table(worlds.table().assign(score=0.2), score_column="score")  # they go with no word
    assert not may_quote_abuse(api.audit(data=scores).audit)
    leaning = audited(worlds.LEANING)
    assert may_quote_abuse(leaning)
    cards = verdict_cards(leaning, veiled=True)
    assert ("tulip" in cards, "“toxic”" in cards) == (False, True)
