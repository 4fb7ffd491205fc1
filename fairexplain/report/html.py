"""An audit as one HTML file that opens offline."""

from importlib.metadata import version
from importlib.util import find_spec

import plotly.graph_objects as go

from fairexplain.audit.audits import Audit
from fairexplain.audit.curves import slice_curves
from fairexplain.audit.inquiries import clear_harms
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.why import Why
from fairexplain.report import charts, heatmaps, notes
from fairexplain.report.audits import (
    GRID_NOTE,
    advice_card,
    audit_headline,
    audit_limits,
    changes_table,
    flips_table,
    grid_headline,
    groups_table,
    references,
    results_note,
    results_table,
    target_grid,
    verdict_cards,
    worst_first,
)
from fairexplain.report.charts import rates_chart, waterfall
from fairexplain.report.cues import census_note, cue_examples, cue_table, judged_terms, listed_cues
from fairexplain.report.glossary import TERMS
from fairexplain.report.markup import render
from fairexplain.report.rates import harm_headline, rates_table
from fairexplain.report.why import WHY_LIMITS, common_table, kinds_table, of_error, why_summary, words_table

_WORDS_LISTED = 15
_TEXTS_IN_A_WHY, _TEXTS_IN_AN_AUDIT = 200, 10
_WORDS_WITH_EXAMPLES = 5


def report(audit: Audit) -> str:
    """With several targets, their grid comes first, and each opens into its own audit."""
    first, several = audit.foremost[0].name, len(audit.targets) > 1
    audits = worst_first(audit, first)
    installed = (name for name in ("fairexplain", "torch", "transformers", "peft") if find_spec(name))
    versions = ", ".join(f"{name} {version(name)}" for name in installed)
    return render(
        "report.html",
        title=audit.title,
        audit=audit,
        warnings=notes.each_worded(audit.warnings),
        grid=several and (grid_headline(audit, first), target_grid(audit, first).html(), GRID_NOTE),
        targets=[(each.target.name, _of_one_target(each, with_library=each is audits[0])) for each in audits],
        provenance={
            **audit.provenance,
            "Seed": "Samples and edits are seeded by each text, and intervals are closed forms, so a rerun agrees.",
            "Versions": f"This report was written with {versions}.",
        },
        rulings=judged_terms(audit.judgements),
        terms=TERMS,
        limits=audit_limits(audit),
    )


def why_report(why: Why) -> str:
    title = f"Why {why.model.name} is wrong more often for {why.harm.group}" if why.harm.clear else why.model.name
    body = _account(why, _TEXTS_IN_A_WHY, with_library=True)
    return render("why.html", title=title, body=body, audit=why.audit, warnings=notes.each_worded(why.audit.warnings))


def _account(why: Why, most_texts: int, *, with_library: bool = False) -> str:
    account, errors = why.account, why.errors.dropna(subset="text")
    tables = [words_table(account, _WORDS_LISTED), kinds_table(account)] if account else []
    return render(
        "account.html",
        summary=why_summary(why),
        chart=_drawn(waterfall(account), with_library=with_library) if account else "",
        tables=[table.html() for table in (*tables, common_table(why)) if table.rows],
        texts=[
            (heatmaps.blamed(each.text, each.blame or {}), of_error(why, each))
            for each in errors.head(most_texts).itertuples()
        ],
        errors=f"{len(why.errors):,}",
        rows=why.errors.index[:most_texts].tolist(),
        may_offend=why.audit.may_offend,
        limits=WHY_LIMITS,
    )


def _of_one_target(audit: Audit, *, with_library: bool) -> str:
    rated, figures = audit.foremost, {}
    if audit.helper:
        figures["Similarity curves"] = charts.mean_curves(slice_curves(audit))
        figures["Accuracy against AUSC"] = charts.trade_off(audit, against_gap=False)
    figures |= {"Accuracy against the gap": charts.trade_off(audit, against_gap=True)} if audit.models[1:] else {}
    changes = changes_table(audit)
    return render(
        "target.html",
        audit=audit,
        advice=advice_card(audit),
        worst_off=harm_headline(rated[0]),
        rates_chart=_drawn(rates_chart(rated), with_library=with_library),
        rates=[(model.name, rates_table(model).html()) for model in audit.models],
        accounts=[_account(Why(audit, *asked), _TEXTS_IN_AN_AUDIT) for asked in clear_harms(rated[:1])],
        headline=audit_headline(audit),
        references=f"{references(audit)} {results_note(audit)}",
        results=results_table(audit).html(),
        changes=changes.html() if changes.rows else None,
        flips=flips_table(audit).html(),
        groups=groups_table(audit).html(),
        verdicts=verdict_cards(audit),
        charts={heading: _drawn(figure) for heading, figure in figures.items()},
        proxies=[(model.name, *_cues(audit, model)) for model in audit.models],
    )


def _drawn(figure: go.Figure, *, with_library: bool = False) -> str:
    plain = figure.update_layout(template="plotly_white")
    return str(plain.to_html(full_html=False, include_plotlyjs=with_library, config=charts.TOOLBAR))


def _cues(audit: Audit, model: Scorecard) -> tuple[str, str, list[tuple[str, int, str, str]]]:
    words = listed_cues(model)[:_WORDS_LISTED]
    examples = [
        (word.word, row, *cue_examples(audit, model, word).get(row, ("", "")))
        for word in words[:_WORDS_WITH_EXAMPLES]
        for row in word.deletion.example_rows[:1]
    ]
    table = cue_table([*words, *listed_cues(model, evidence=True)[:_WORDS_WITH_EXAMPLES]], model.target)
    return census_note(model), table.html(), examples
