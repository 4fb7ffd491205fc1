"""The README of an exported model."""

from fairexplain.metrics.recommendation import Recommendation
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.studies.manifest import HELPER
from fairexplain.studies.provenance import provenance
from fairexplain.studies.results import is_measured
from fairexplain.studies.stored_audit import stored_audit
from fairexplain.studies.study import StoredModel, Study
from fairexplain.views import advice, audit_tables, findings, grids, rate_tables
from fairexplain.views.markup import render


def _change(start: Scorecard, model: Scorecard) -> tuple[str, dict[str, str], str]:
    """The figures that a recommendation of this model would give."""
    reasons = advice.reasons(Recommendation(start, model, is_clear=True, budget=1))
    return (
        start.name,
        {heading.replace("Why", "The gap"): text for heading, text in reasons.items()},
        rate_tables.who_pays_table(start, model).markdown(),
    )


def model_card(study: Study, model: StoredModel, token_limit: int) -> str:
    facts = {"name": model.name, "title": study.title, "token_limit": token_limit, "limits": audit_tables.LIMITS}
    if model.name == HELPER or not is_measured(study, model.record.id):
        return render(
            "model_card.md", **facts, results=None, provenance=provenance(study, [], f"{len(study.rows):,} rows")
        )
    audit = stored_audit(study.about(model.record.target), [model.name], study.gap_of(model))
    own, start = audit.models[0], audit.original if audit.original.name != model.name else None
    return render(
        "model_card.md",
        **facts,
        references=f"{audit_tables.references(audit)} {audit_tables.results_note(audit)}",
        results=audit_tables.results_table(audit).markdown(),
        rates=rate_tables.rates_table(own, brief=True).markdown(),
        change=start and _change(start, own),
        verdict=findings.verdict(audit, own),
        grid=grids.grid(audit, own.name).markdown() if audit.targets[1:] else None,
        provenance=audit.provenance,
    )
