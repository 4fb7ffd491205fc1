"""An audit, on the terminal."""

from fairexplain.cli.options import show, warn
from fairexplain.metrics.audits import Audit
from fairexplain.views import advice, audit_tables, findings, grids, harm_words, rate_tables


def show_audit(audit: Audit) -> None:
    """With several targets: their grid, and then the worst one."""
    show(audit.title)
    if audit.targets[1:]:
        name = audit.foremost[0].name
        show(grids.headline(audit, name), grids.grid(audit, name).rich(), grids.NOTE, "")
        audit = grids.worst_first(audit, name)[0]
        show(f"The rest is about “{audit.target.name}”. For another, give --target.", "")
    first = audit.foremost[0]
    show(harm_words.headline(first), rate_tables.rates_table(first, brief=True).rich())
    if audit.recommendation:
        show(*advice.lines(audit.recommendation), "")
    show(audit_tables.references(audit), audit_tables.results_table(audit, brief=True).rich())
    show(audit_tables.results_note(audit), "")
    warn(["The verdicts below quote words from the data, which may be abusive."] * audit_tables.may_quote_abuse(audit))
    for model in audit.models:
        verdict = findings.verdict(audit, model)
        show(f"{model.name}: {verdict.title}. {verdict.text}")
    show(*["", audit.caveat] * bool(audit.caveat))


def show_new_model(audit: Audit, start: str | None, name: str) -> None:
    """On the target that it was made for, and then what that did to the others."""
    show_audit(audit.only([audit.target.name]))
    if start and audit.targets[1:]:
        show("", f"Every target, from {start} to {name}:", grids.other_targets(audit, start, name).rich())
