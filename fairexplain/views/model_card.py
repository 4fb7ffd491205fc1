"""The README of an exported model."""

from fairexplain.studies.manifest import HELPER
from fairexplain.studies.results import is_measured
from fairexplain.studies.stored_audit import provenance, stored_audit
from fairexplain.studies.study import StoredModel, Study
from fairexplain.views import audit_tables
from fairexplain.views.markup import render


def model_card(study: Study, model: StoredModel, token_limit: int) -> str:
    facts = {"name": model.name, "title": study.title, "token_limit": token_limit, "limits": audit_tables.LIMITS}
    if model.name == HELPER or not is_measured(study, model.record.id):
        return render(
            "model_card.md", **facts, results=None, provenance=provenance(study, [], f"{len(study.rows):,} rows")
        )
    audit = stored_audit(study, [model.name])
    return render(
        "model_card.md",
        **facts,
        references=f"{audit_tables.references(audit)} {audit_tables.results_note(audit)}",
        results=audit_tables.results_table(audit).markdown(),
        verdict=audit.verdict(audit.models[0]),
        provenance=audit.provenance,
    )
