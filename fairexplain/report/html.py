"""An audit as one HTML file that opens offline."""

from importlib.metadata import version
from importlib.util import find_spec

import plotly.graph_objects as go

from fairexplain.audit.audits import Audit
from fairexplain.audit.curves import slice_curves
from fairexplain.audit.gate import Gate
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
from fairexplain.report.comparison import CHANGES_NOTE, who_pays_table
from fairexplain.report.cues import census_note, cue_examples, cue_table, judged_terms, listed_cues
from fairexplain.report.gate import failures, version_changes
from fairexplain.report.glossary import terms_in
from fairexplain.report.log_reports import timeline_sections, unlabelled_details
from fairexplain.report.markup import render
from fairexplain.report.overview import card_section, overview
from fairexplain.report.rates import RATES_NOTE, rates_table
from fairexplain.report.why import (
    REVIEW,
    WHY_LIMITS,
    chosen_errors,
    has_answer,
    marked_words,
    of_error,
    review_table,
    why_summary,
    why_tables,
)

_WORDS_LISTED = 8
_TEXTS_IN_A_WHY, _TEXTS_IN_AN_AUDIT = 200, 10
_WORDS_WITH_EXAMPLES = 5


def report(audit: Audit, gate: Gate | None = None) -> str:
    """Two pages for anyone, and then the details. With several targets, each opens into its own audit."""
    summary = overview(audit, gate)
    details = _details(audit, gate) if audit.target.has_labels else unlabelled_details(audit, gate)
    return render(
        "report.html",
        title=summary.title,
        study=audit.title,
        overview=summary,
        details=details,
        card=card_section(summary),
        terms=terms_in(details),
    )


def _details(audit: Audit, gate: Gate | None) -> str:
    first, several = audit.foremost[0].name, len(audit.targets) > 1
    audits = worst_first(audit, first)
    installed = (name for name in ("fairexplain", "torch", "transformers", "peft") if find_spec(name))
    versions = ", ".join(f"{name} {version(name)}" for name in installed)
    return render(
        "details.html",
        audit=audit,
        warnings=notes.each_worded(audit.warnings),
        failures=failures(gate, audit) if gate else [],
        grid=several and (grid_headline(audit, first), target_grid(audit, first).html(), GRID_NOTE),
        targets=[(each.target.name, _of_one_target(each, gate, with_library=each is audits[0])) for each in audits],
        provenance={**audit.provenance, "Written with": versions},
        rulings=judged_terms(audit.judgements),
        limits=audit_limits(audit),
    )


def why_report(why: Why) -> str:
    title = f"Why {why.model.name} is wrong more often for {why.harm.group}" if why.harm.clear else why.model.name
    body = _account(why, _TEXTS_IN_A_WHY, with_library=True)
    return render("why.html", title=title, body=body, audit=why.audit, warnings=notes.each_worded(why.audit.warnings))


def _account(why: Why, most_texts: int, *, with_library: bool = False) -> str:
    account, errors = why.account, chosen_errors(why.errors).dropna(subset="text")
    return render(
        "account.html",
        is_brief=most_texts < _TEXTS_IN_A_WHY,
        summary=why_summary(why),
        chart=_drawn(waterfall(account), with_library=with_library) if account and has_answer(why) else "",
        tables=[table.html() for table in why_tables(why)],
        review=review_table(why.review).html() if why.review is not None and len(why.review) else "",
        review_note=REVIEW,
        texts=[
            (heatmaps.blamed(each.text, marked_words(why, each)), of_error(why, each))
            for each in errors.head(most_texts).itertuples()
        ],
        errors=f"{len(why.errors):,}",
        rows=why.errors.index[:most_texts].tolist(),
        may_offend=why.audit.may_offend,
        limits=WHY_LIMITS,
    )


def _of_one_target(audit: Audit, gate: Gate | None, *, with_library: bool) -> str:
    rated, figures = audit.foremost, {}
    if audit.helper:
        figures["Similarity curves"] = charts.mean_curves(slice_curves(audit))
        figures["Accuracy against AUSC"] = charts.trade_off(audit, against_gap=False)
    if audit.models[2:]:
        figures["Accuracy against the gap"] = charts.trade_off(audit, against_gap=True)
    changes, flips = changes_table(audit), flips_table(audit)
    since_baseline = version_changes(gate, audit) if gate and gate.baseline else []
    return render(
        "target.html",
        audit=audit,
        advice=advice_card(audit) if audit.targets[1:] else "",
        who_pays=who_pays_table(advice.on_test).html() if (advice := audit.recommendation) and advice.on_test else "",
        since_baseline=[(said, table.html()) for said, table in since_baseline],
        notes={"rates": RATES_NOTE, "changes": CHANGES_NOTE},
        rates_chart=_drawn(rates_chart(rated), with_library=with_library),
        rates=[(audit.titles.model_label(model.name), rates_table(model).without_unknown().html()) for model in rated],
        timelines=timeline_sections(audit),
        accounts=[_account(Why(audit, *asked), _TEXTS_IN_AN_AUDIT) for asked in clear_harms(rated[:1])],
        headline=audit_headline(audit),
        references=f"{references(audit)} {results_note(audit)}",
        results=results_table(audit).without_unknown().html(),
        changes=changes.without_unknown().html() if changes.rows else None,
        flips=flips.html() if flips.columns[1:] else None,
        groups=groups_table(audit).html() if audit.target.groups[2:] else None,
        verdicts=verdict_cards(audit),
        charts={heading: _drawn(figure) for heading, figure in figures.items()},
        proxies=[(audit.titles.model_label(each.name), *_cues(audit, each)) for each in rated if each.reliance.tested],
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
