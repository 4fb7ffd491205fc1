"""An audit as one HTML file that opens offline."""

from importlib.metadata import version

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.slices import slice_curves
from fairexplain.views import audit_tables, charts, proxy_tables
from fairexplain.views.glossary import TERMS
from fairexplain.views.markup import render

_WORDS_LISTED = 15
_WORDS_WITH_EXAMPLES = 5


def report(audit: Audit) -> str:
    figures = {
        "Similarity curves": charts.mean_curves(slice_curves(audit)),
        "Accuracy against AUSC": charts.trade_off(audit, against_gap=False),
        "Accuracy against the gap": charts.trade_off(audit, against_gap=True),
    }
    changes = audit_tables.changes_table(audit)
    versions = ", ".join(f"{name} {version(name)}" for name in ("fairexplain", "torch", "transformers", "peft"))
    return render(
        "report.html",
        title=audit.title,
        audit=audit,
        headline=audit_tables.headline(audit),
        references=f"{audit_tables.references(audit)} {audit_tables.results_note(audit)}",
        results=audit_tables.results_table(audit).html(),
        changes=changes.html() if changes.rows else None,
        flips=audit_tables.flips_table(audit).html(),
        groups=audit_tables.groups_table(audit).html(),
        verdicts=audit_tables.verdict_cards(audit),
        charts={
            heading: figure.update_layout(template="plotly_white").to_html(
                full_html=False, include_plotlyjs=position == 0, config=charts.TOOLBAR
            )
            for position, (heading, figure) in enumerate(figures.items())
        },
        proxies=[
            (model.name, proxy_tables.proxy_table(model.proxy_words[:_WORDS_LISTED]).html(), _examples(audit, model))
            for model in audit.models
        ],
        provenance={
            **audit.provenance,
            "Seed": "Samples and edits are seeded by each text, and intervals are closed forms, so a rerun agrees.",
            "Versions": f"This report was written with {versions}.",
        },
        terms=TERMS,
        limits=audit_tables.LIMITS,
    )


def _examples(audit: Audit, model: Scorecard) -> list[tuple[str, str]]:
    words = model.proxy_words[:_WORDS_WITH_EXAMPLES]
    return [(word.word, text) for word in words for text in list(proxy_tables.examples(audit, word).values())[:1]]
