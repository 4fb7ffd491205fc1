"""An audit, on the terminal."""

from collections.abc import Sequence

from fairexplain.audit.audits import Audit
from fairexplain.audit.bills import Bill
from fairexplain.audit.comparison import Shift
from fairexplain.audit.gate import Gate
from fairexplain.cli.console import show, warn
from fairexplain.report import findings
from fairexplain.report.audits import (
    GRID_NOTE,
    grid_headline,
    may_quote_abuse,
    other_targets,
    references,
    results_note,
    results_table,
    target_grid,
    worst_first,
)
from fairexplain.report.comparison import changes_headline, shifts_table
from fairexplain.report.fixes import accuracy_in_words, advice_lines, threshold_in_words
from fairexplain.report.rates import harm_headline, rates_table


def show_audit(audit: Audit) -> None:
    """With several targets: their grid, and then the worst one."""
    show(audit.title)
    if audit.targets[1:]:
        name = audit.foremost[0].name
        show(grid_headline(audit, name), target_grid(audit, name).rich(), GRID_NOTE, "")
        audit = worst_first(audit, name)[0]
        show(f"The rest is about “{audit.target.name}”. For another, give --target.", "")
    first = audit.foremost[0]
    show(harm_headline(first), rates_table(first, brief=True).rich())
    if audit.recommendation:
        show(*advice_lines(audit.recommendation), "")
    show(references(audit), results_table(audit, brief=True).rich())
    show(results_note(audit), "")
    if may_quote_abuse(audit):
        warn(["The verdicts below quote words from the data, which may be abusive."])
    for model in audit.models:
        verdict = findings.verdict(audit, model)
        show(f"{model.name}: {verdict.title}. {verdict.text}")
    if audit.caveat:
        show("", audit.caveat)


def show_versions(audit: Audit, gate: Gate) -> None:
    """Where there are two versions: an earlier audit, or one model after another."""
    for each in audit.by_target if gate.baseline or len(audit.models) == 2 else ():
        for model in each.models:
            if found := gate.versions(each, model):
                show(f"\nOn “{each.target.name}”:" if audit.targets[1:] else "")
                show_shifts(found[0], model.name, found[1])


def show_shifts(old: str | None, new: str, changes: Sequence[Shift]) -> None:
    show(changes_headline(old, new, changes), shifts_table(changes).rich())


def show_bill(old: str, new: str, bill: Bill) -> None:
    show(f"Who pays, on {len(bill.target.rows):,} test rows:")
    show_shifts(old, new, bill.shifts)
    show(*filter(None, [accuracy_in_words(bill), threshold_in_words(bill)]))


def show_new_model(audit: Audit, start: str | None, name: str) -> None:
    """On the target that it was made for, and then what that did to the others."""
    show_audit(audit.only([audit.target.name]))
    if start and audit.targets[1:]:
        show("", f"Every target, from {start} to {name}:", other_targets(audit, start, name).rich())
    if (old := start or audit.original.name) != name:
        show("")
        show_bill(old, name, audit.bill(name, old))
