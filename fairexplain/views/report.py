"""An audit as one HTML file that opens offline."""

from importlib.metadata import version

import plotly.graph_objects as go

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.inquiries import clear_harms
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.slices import slice_curves
from fairexplain.metrics.whys import Why
from fairexplain.views import (
    audit_tables,
    charts,
    grids,
    harm_words,
    heatmaps,
    notes,
    proxy_tables,
    rate_tables,
    why_tables,
    why_words,
)
from fairexplain.views.glossary import TERMS
from fairexplain.views.markup import render
from fairexplain.views.rate_charts import rates_chart
from fairexplain.views.waterfall import waterfall

_WORDS_LISTED = 15
_TEXTS_IN_A_WHY, _TEXTS_IN_AN_AUDIT = 200, 10
_WORDS_WITH_EXAMPLES = 5


def report(audit: Audit) -> str:
    """With several targets, their grid comes first, and each opens into its own audit."""
    first, several = audit.foremost[0].name, len(audit.targets) > 1
    audits = grids.worst_first(audit, first)
    versions = ", ".join(f"{name} {version(name)}" for name in ("fairexplain", "torch", "transformers", "peft"))
    return render(
        "report.html",
        title=audit.title,
        audit=audit,
        warnings=notes.each_worded(audit.warnings),
        grid=several and (grids.headline(audit, first), grids.grid(audit, first).html(), grids.NOTE),
        targets=[(each.target.name, _of_one_target(each, with_library=each is audits[0])) for each in audits],
        provenance={
            **audit.provenance,
            "Seed": "Samples and edits are seeded by each text, and intervals are closed forms, so a rerun agrees.",
            "Versions": f"This report was written with {versions}.",
        },
        rulings=proxy_tables.judged_terms(audit.judgements),
        terms=TERMS,
        limits=audit_tables.LIMITS,
    )


def why_report(why: Why) -> str:
    title = f"Why {why.model.name} is wrong more often for {why.harm.group}" if why.harm.clear else why.model.name
    body = _account(why, _TEXTS_IN_A_WHY, with_library=True)
    return render("why.html", title=title, body=body, audit=why.audit, warnings=notes.each_worded(why.audit.warnings))


def _account(why: Why, most_texts: int, *, with_library: bool = False) -> str:
    account, errors = why.account, why.errors.dropna(subset="text")
    tables = [why_tables.words_table(account, _WORDS_LISTED), why_tables.kinds_table(account)] if account else []
    return render(
        "account.html",
        summary=why_words.summary(why),
        chart=_drawn(waterfall(account), with_library=with_library) if account else "",
        tables=[table.html() for table in (*tables, why_tables.common_table(why)) if table.rows],
        texts=[
            (heatmaps.blamed(each.text, each.blame or {}), why_words.of_error(why, each))
            for each in errors.head(most_texts).itertuples()
        ],
        errors=f"{len(why.errors):,}",
        may_offend=why.audit.may_offend,
        limits=why_words.LIMITS,
    )


def _of_one_target(audit: Audit, *, with_library: bool) -> str:
    rated, figures = audit.foremost, {}
    if audit.helper:
        figures["Similarity curves"] = charts.mean_curves(slice_curves(audit))
        figures["Accuracy against AUSC"] = charts.trade_off(audit, against_gap=False)
    figures |= {"Accuracy against the gap": charts.trade_off(audit, against_gap=True)} if audit.models[1:] else {}
    changes = audit_tables.changes_table(audit)
    return render(
        "target.html",
        audit=audit,
        advice=audit_tables.advice_card(audit),
        worst_off=harm_words.headline(rated[0]),
        rates_chart=_drawn(rates_chart(rated), with_library=with_library),
        rates=[(model.name, rate_tables.rates_table(model).html()) for model in audit.models],
        accounts=[_account(Why(audit, *asked), _TEXTS_IN_AN_AUDIT) for asked in clear_harms(rated[:1])],
        headline=audit_tables.headline(audit),
        references=f"{audit_tables.references(audit)} {audit_tables.results_note(audit)}",
        results=audit_tables.results_table(audit).html(),
        changes=changes.html() if changes.rows else None,
        flips=audit_tables.flips_table(audit).html(),
        groups=audit_tables.groups_table(audit).html(),
        verdicts=audit_tables.verdict_cards(audit),
        charts={heading: _drawn(figure) for heading, figure in figures.items()},
        proxies=[(model.name, *_cues(audit, model)) for model in audit.models],
    )


def _drawn(figure: go.Figure, *, with_library: bool = False) -> str:
    plain = figure.update_layout(template="plotly_white")
    return str(plain.to_html(full_html=False, include_plotlyjs=with_library, config=charts.TOOLBAR))


def _cues(audit: Audit, model: Scorecard) -> tuple[str, str, list[tuple[str, str, str]]]:
    words = proxy_tables.listed(model)[:_WORDS_LISTED]
    examples = [
        (word.word, *example)
        for word in words[:_WORDS_WITH_EXAMPLES]
        for example in list(proxy_tables.examples(audit, model, word).values())[:1]
    ]
    table = proxy_tables.proxy_table(
        [*words, *proxy_tables.listed(model, evidence=True)[:_WORDS_WITH_EXAMPLES]], model.target
    )
    return proxy_tables.census_note(model), table.html(), examples
