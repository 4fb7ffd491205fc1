"""The README of an exported model."""

from fairexplain.audit.scorecards import Scorecard
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.report import findings
from fairexplain.report.audits import audit_limits, references, results_note, results_table, target_grid
from fairexplain.report.comparison import who_pays_table
from fairexplain.report.fixes import change_reasons
from fairexplain.report.markup import render
from fairexplain.report.overview import card_section, overview
from fairexplain.report.rates import rates_table
from fairexplain.workspace.audits import provenance, stored_audit
from fairexplain.workspace.results import is_measured
from fairexplain.workspace.study import StoredModel, StoredStudy


def _change(start: Scorecard, model: Scorecard) -> tuple[str, dict[str, str], str]:
    """The figures that a recommendation of this model would give."""
    comparison = model.against(start)
    return start.name, change_reasons(start, model, comparison), who_pays_table(comparison).markdown()


def model_card(study: StoredStudy, model: StoredModel, token_limit: int) -> str:
    facts = {"name": model.name, "title": study.title, "token_limit": token_limit}
    if model.name == HELPER or not is_measured(study, model.record.id):
        return render(
            "model_card.md",
            **facts,
            results=None,
            limits=(),
            provenance=provenance(study, [], f"{len(study.rows):,} rows"),
        )
    audit = stored_audit(study.about(model.record.target), [model.name], study.gap_of(model))
    own, start = audit.models[0], audit.original if audit.original.name != model.name else None
    return render(
        "model_card.md",
        **facts,
        fairness=card_section(overview(audit, name=own.name), with_decision=False),
        references=f"{references(audit)} {results_note(audit)}",
        results=results_table(audit).markdown(),
        rates=rates_table(own, brief=True).markdown(),
        change=start and _change(start, own),
        verdict=findings.verdict(audit, own),
        grid=target_grid(audit, own.name).markdown() if audit.targets[1:] else None,
        provenance=audit.provenance,
        limits=audit_limits(audit),
    )
