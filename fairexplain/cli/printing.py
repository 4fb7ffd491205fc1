"""An audit, on the terminal."""

from fairexplain.audit.audits import Audit
from fairexplain.audit.findings import AttentionOnly, RelianceFell
from fairexplain.audit.gate import Gate
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import GapKind
from fairexplain.cli.console import show, warn
from fairexplain.cli.logs import show_timelines, show_unlabelled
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
    worst_by_target,
    worst_first,
)
from fairexplain.report.comparison import changes_headline, clear_changes, who_pays_table
from fairexplain.report.fixes import accuracy_in_words, advice_in_brief, advice_lines, threshold_in_words
from fairexplain.report.gate import version_changes
from fairexplain.report.overview import basis, why_in_words
from fairexplain.report.probes import PROBE_LIMITS, probe_failures, probe_headline, probe_table
from fairexplain.report.rates import errors_note, errors_table, harm_headline, rates_table
from fairexplain.wording import listed, sentences

_MOST_VERDICTS = 3
_MAY_OFFEND = "What follows quotes words from the data, which may be abusive."
_MORE = "For every figure and each model's verdict, run `fairexplain audit` with --details."


def show_audit(audit: Audit, gate: Gate | None = None, *, details: bool = False) -> None:
    """With several targets: all of them in brief, and then the worst one."""
    if not audit.target.has_labels:
        show_unlabelled(audit, details=details)
        return
    show(audit.title)
    name, worst = audit.foremost[0].name, audit
    if audit.targets[1:]:
        show(grid_headline(audit, name))
        show(*([target_grid(audit, name).rich(), GRID_NOTE, ""] if details else [worst_by_target(audit, name).rich()]))
        worst = worst_first(audit, name)[0]
        show(f"The rest is about “{worst.target.name}”. For another, give --target.", "")
    if details:
        _show_details(worst, worst.model(name))
    else:
        _show_summary(worst, worst.model(name))
    show_timelines(worst, details=details)
    _show_versions(audit, gate or Gate(), details=details)
    if not details:
        show("", _MORE)


def _show_summary(audit: Audit, model: Scorecard) -> None:
    reasons = why_in_words(audit, model)
    if audit.may_offend and reasons != why_in_words(audit, model, veiled=True):
        warn([_MAY_OFFEND])
    show(harm_headline(model), errors_table(model).rich(), errors_note(model), "")
    show(*(f"{heading}: {text}" for heading, text in reasons.items()))
    if advice := audit.recommendation:
        show("", f"What to do: {advice_in_brief(advice)}")
        if advice.on_test:
            show(f"With that, {clear_changes(advice.on_test)}.")
    show("", *_other_models(audit, model), sentences(basis(audit), audit.caveat))


def _other_models(audit: Audit, first: Scorecard) -> list[str]:
    others = [model for model in audit.models if model.name != first.name]
    if len(others) > _MOST_VERDICTS:
        return [f"Also audited: {listed([model.name for model in others])}.", ""]
    return [*(_verdict_line(audit, model) for model in others), ""] if others else []


def _verdict_line(audit: Audit, model: Scorecard) -> str:
    return f"{model.name}: {findings.verdict(audit, model).title}. It is right on {model.accuracy.value:.1%} of texts."


def _show_details(audit: Audit, first: Scorecard) -> None:
    show(harm_headline(first), rates_table(first, brief=True).rich())
    if audit.recommendation:
        show(*advice_lines(audit.recommendation), "")
    show(references(audit), results_table(audit, brief=True).rich(), results_note(audit))
    if may_quote_abuse(audit):
        warn([_MAY_OFFEND])
    for model in audit.models:
        verdict = findings.verdict(audit, model)
        show("", f"{model.name}: {verdict.title}. {verdict.text}")
    if audit.caveat:
        show("", audit.caveat)


def _show_versions(audit: Audit, gate: Gate, *, details: bool) -> None:
    """Where there are two versions: an earlier audit, or one model after another."""
    for each in audit.by_target if gate.baseline or len(audit.models) == 2 else ():
        for said, table in version_changes(gate, each):
            show(f"\nOn “{each.target.name}”:" if audit.targets[1:] else "")
            show(said)
            if details:
                show(table.rich())


def show_bill(old: str, new: str, bill: Bill) -> None:
    show(f"Who pays, on {len(bill.comparison.target.rows):,} test rows:")
    show(changes_headline(old, new, bill.comparison), who_pays_table(bill.comparison).rich())
    show(*filter(None, [accuracy_in_words(bill.comparison), threshold_in_words(bill)]))


def show_new_model(audit: Audit, start: str | None, name: str, gap: GapKind | None = None) -> None:
    """Whom it wrongs, what it did to each group and target, and the recommendation now, for the study's own `gap`."""
    whole, model = audit.showing(()), audit.model(name)
    show(_verdict_line(audit, model), harm_headline(model))
    if isinstance(reliance := audit.verdict(model).reliance, RelianceFell | AttentionOnly):
        if may_quote_abuse(audit):
            warn([_MAY_OFFEND])
        show(findings.say(reliance, model).text)
    if start and audit.targets[1:]:
        show("", f"Every target, from {start} to {name}:", other_targets(audit, start, name).rich())
    if (old := start or audit.original.name) != name:
        show("")
        show_bill(old, name, bill(whole, old, name))
    if advice := whole.aiming_at(gap).recommendation:
        show("", f"What to do: {advice_in_brief(advice)}")
    show("", _MORE)


def show_probe(probe: Audit, *, details: bool = False) -> None:
    table = probe_table(probe)
    if details:
        show(probe_headline(probe), table.rich(), *probe_failures(probe), "", PROBE_LIMITS[0])
    else:
        more = "For the reasons and examples, add --details."
        show(probe_headline(probe), table.without("Because").rich(), PROBE_LIMITS[0], "", more)
