"""An audit, on the terminal."""

from fairexplain.audit.audits import Audit
from fairexplain.audit.comparison import Comparison
from fairexplain.audit.gate import Gate
from fairexplain.cli.console import show, warn
from fairexplain.fixes.recommendation import bill
from fairexplain.fixes.thresholds import Bill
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
from fairexplain.report.comparison import changes_headline, who_pays_table
from fairexplain.report.fixes import accuracy_in_words, advice_lines, threshold_in_words
from fairexplain.report.rates import harm_headline, rates_table


def show_audit(audit: Audit, *, advised: bool = True) -> None:
    """With several targets: their grid, and then the worst one."""
    show(audit.title)
    if audit.targets[1:]:
        name = audit.foremost[0].name
        show(grid_headline(audit, name), target_grid(audit, name).rich(), GRID_NOTE, "")
        audit = worst_first(audit, name)[0]
        show(f"The rest is about “{audit.target.name}”. For another, give --target.", "")
    first = audit.foremost[0]
    show(harm_headline(first), rates_table(first, brief=True).rich())
    if advised and audit.recommendation:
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
            if found := gate.comparison(each, model):
                show(f"\nOn “{each.target.name}”:" if audit.targets[1:] else "")
                show_comparison(found[0], model.name, found[1])


def show_comparison(old: str | None, new: str, comparison: Comparison) -> None:
    show(changes_headline(old, new, comparison), who_pays_table(comparison).rich())


def show_bill(old: str, new: str, bill: Bill) -> None:
    show(f"Who pays, on {len(bill.comparison.target.rows):,} test rows:")
    show_comparison(old, new, bill.comparison)
    show(*filter(None, [accuracy_in_words(bill.comparison), threshold_in_words(bill)]))


def show_new_model(audit: Audit, start: str | None, name: str) -> None:
    """On the target that it was made for, what that did to the others, and the study's recommendation now."""
    show_audit(audit.only([audit.target.name]), advised=False)
    whole = audit.showing(())
    if start and audit.targets[1:]:
        show("", f"Every target, from {start} to {name}:", other_targets(audit, start, name).rich())
    if (old := start or audit.original.name) != name:
        show("")
        show_bill(old, name, bill(whole, old, name))
    if whole.recommendation:
        show("", *advice_lines(whole.recommendation))
