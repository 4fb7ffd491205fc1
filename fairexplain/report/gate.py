"""What the gate says: why a model fails, and a summary for a pull request."""

from collections.abc import Callable, Sequence

from fairexplain.audit.audits import Audit
from fairexplain.audit.gate import Breach, Gate
from fairexplain.audit.rates import Error
from fairexplain.audit.scorecards import Scorecard
from fairexplain.report import notes
from fairexplain.report.audits import worst_first
from fairexplain.report.comparison import BASELINE, changes_headline, who_pays_table
from fairexplain.report.findings import say
from fairexplain.report.markup import render
from fairexplain.report.notes import named, worded
from fairexplain.report.rates import ERROR_NAMES, harm_headline, rates_table
from fairexplain.report.table import Table
from fairexplain.wording import GAP_NAMES, counted, listed, points, quoted, sentences

_QUOTED_CHARACTERS = 160
_FIGURES = GAP_NAMES | {"ausc": "AUSC", "flips": "The share of swap flips", "ratio": "The impact ratio"}
_EACH_TEXT_ONCE = "That counts each text once, whatever its copies and weights."
_OF_THE_WHOLE_MODEL = ("ausc", "flips", "inaccurate", "accuracy_drop")


def failures(gate: Gate, audit: Audit) -> list[str]:
    """Each gives an example's row, and its text only if the audit holds the texts."""
    return list(dict.fromkeys(_failure(breach, audit) for breach in gate.breaches(audit)))


def passed(gate: Gate, audit: Audit) -> str:
    limits = (f"--{name.replace('_', '-')}" + ("" if at is None else f" {at:g}") for name, at in gate.asked.items())
    return "\n".join([*_tolerated(gate, audit), f"Passed: {', '.join(limits)}"])


def _tolerated(gate: Gate, audit: Audit) -> list[str]:
    """So that a pass is not taken for a model that leans on nothing."""
    found = ((model, gate.tolerated(each, model)) for each in audit.by_target for model in each.models)
    return [
        f"{_on_its_target(model)}: It still leans on {_leanings(*own)}, but not much harder than {BASELINE} did."
        for model, own in found
        if any(own)
    ]


def _on_its_target(model: Scorecard) -> str:
    return f"{model.name}, on “{model.target.name}”" if model.target.among > 1 else model.name


def _leanings(words: Sequence[str], groups: Sequence[str]) -> str:
    return quoted(words, 4) if words else f"the cues of {listed(groups)} together"


def _relies_anew(words: Sequence[str], groups: Sequence[str], is_untested: bool) -> str:
    if is_untested:
        which = "all of them" if words[1:] else "that"
        return (
            f"It leans on {_leanings(words, groups)}, and {BASELINE} did not test {which}. "
            "To see whether it is new, make the baseline again: with the old model, on these rows."
        )
    return f"It leans on {_leanings(words, groups)} much harder than {BASELINE} did."


def _failure(breach: Breach, audit: Audit) -> str:
    model, fact = breach.model, breach.fact
    facts = dict(fact.facts)
    silent = facts.pop("unanswered", 0)
    said = sentences(
        _BREACHES[fact.kind](**{name: each for name, each in facts.items() if name != "is_small"}),
        f"That counts {counted(silent, 'unanswered row')} against it." if silent else "",
        "One of the two has few rows, but the whole interval is past the limit." if facts.get("is_small") else "",
    )
    if not model:
        return said
    is_shared = fact.facts.get("figure", fact.kind) in _OF_THE_WHOLE_MODEL and len(model.target.labels) > 2
    who = model.name if is_shared else _on_its_target(model)
    finding = say(breach.finding, model).text if breach.finding else ""
    example = "" if breach.row is None else _example(audit, breach.row)
    swaps = (f"It flips when “{term}” becomes “{other}”." for term, other in fact.facts.get("swaps", ()))
    return sentences(f"{who}: {said}", finding, example, *swaps)


def _example(audit: Audit, row: int) -> str:
    if audit.texts is None or row not in audit.texts:
        return f"For example, row {row}."
    text = " ".join(audit.texts[row].split())
    return f"For example, row {row}: “{text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + '…'}”"


def _past(figure: str, value: float, limit: float, groups: Sequence[str] = (), **_: object) -> str:
    which = f"It is {' minus '.join(groups)}." if groups else ""
    return sentences(f"{_FIGURES[figure]} is {value:.3f}, past the limit of {limit:g}.", which)


def _unknown(figure: str, limit: float, groups: Sequence[str]) -> str:
    where = f"for {', '.join(groups)}" if groups else "from these rows"
    return f"{_FIGURES[figure]} can't be estimated {where}, so it is not shown to be within {limit:g}."


def _harmed(
    group: str, error: Error, baseline: str | None, limit: float, before: float, after: float, **counting: bool
) -> str:
    return sentences(
        f"The {ERROR_NAMES[error]} of {group} rise from {before:.1%} in {baseline or BASELINE} to {after:.1%}, past "
        f"the limit of {points(limit, 'g')}.",
        "That counts a missing answer as a wrong one." if counting["with_missing"] else "",
        _EACH_TEXT_ONCE if counting["each_text_once"] else "",
    )


def _rows_lost(
    kept: float, of: float, unit: str, baseline: str | None, limit: float, group: str = "", error: Error | None = None
) -> str:
    which, old = f" that could be {ERROR_NAMES[error]}" if error else "", baseline or BASELINE
    if unit == "weight":
        left = f"has lost rows{which}, with {1 - kept / of:.0%} of their weight in {old}"
    else:
        noun = "distinct text" if unit == "texts" else "row"
        left = f"has {counted(round(kept), noun)}{which}, where {old} had {of:,.0f}"
    return (
        f"{group or 'The table'} {left}. The lost ones' errors can't be seen, so the "
        f"{'rise' if error else 'drop in accuracy'} is not shown to be within {points(limit, 'g')}. Restore the rows "
        "and their groups, or make a new baseline."
    )


_BREACHES: dict[str, Callable[..., str]] = {
    "unjudged": lambda reason: f"{worded(reason)} A gate can't pass a model that it can't judge.",
    "collapsed": "It has collapsed to one answer.".format,
    "past": _past,
    "unknown": _unknown,
    "inaccurate": "Accuracy is {value:.3f}, below the limit of {limit:g}.".format,
    "no_baseline": lambda target, models: (
        f"The baseline has nothing for a model of this name; it has {', '.join(models)}."
        if models
        else f"The baseline has nothing about “{target}”."
    ),
    "targets_dropped": lambda targets: (
        f"The baseline has {quoted(targets)}, which this audit lacks. To check only some targets, name them (--target)."
    ),
    "rows_lost": _rows_lost,
    "accuracy_drop": lambda value, drop, baseline, limit, each_text_once: sentences(
        f"Accuracy is {value:.3f}, a drop of {drop:.3f} from {baseline or BASELINE}, past the limit of {limit:g}.",
        _EACH_TEXT_ONCE if each_text_once else "",
    ),
    "unchecked": lambda reason: f"{worded(reason)} What can't be checked fails.",
    "no_old_version": "Harm to a group needs an older version to compare with: --baseline, or a second model.".format,
    "low_ratio": "The impact ratio is {value:.3f}, below the limit of {limit:g}. It is the rate for {groups[1]} "
    "over that for {groups[0]}.".format,
    "not_comparable": lambda group, error, baseline, limit: (
        f"The {ERROR_NAMES[error]} of {group} can't be compared, since it or {baseline or BASELINE} has no answer for "
        f"such rows. So their rise is not shown to be within {points(limit, 'g')}."
    ),
    "harmed": _harmed,
    "names_untested": lambda words: f"It answered too few texts with {quoted(words, 4)} for reliance to be ruled out.",
    "maybe_names": lambda words, languages: (
        f"It leans on {quoted(words, 4)}, which the labels excuse. With no word lists for {named(languages)}, nothing "
        "shows that this is no name for a group. Add the lists, or rule on each with --evidence."
    ),
    "reliance_unknown": "Reliance can't be ruled out.".format,
    "relies_anew": _relies_anew,
    "relies": "It relies on words that give a group away.".format,
}


def version_changes(gate: Gate, audit: Audit) -> list[tuple[str, Table]]:
    """What has changed since the old version that each model is held to, and for whom."""
    compared = [(model.name, *found) for model in audit.models if (found := gate.comparison(audit, model))]
    return [(changes_headline(old, new, comparison), who_pays_table(comparison)) for new, old, comparison in compared]


def markdown_summary(audit: Audit, gate: Gate) -> str:
    def part(each: Audit) -> dict[str, object]:
        newest = each.models[-1]
        return {
            "heading": each.target.name if audit.targets[1:] else "",
            "worst_off": harm_headline(newest),
            "versions": [(said, table.markdown()) for said, table in version_changes(gate, each)],
            "rates": rates_table(newest, brief=True).markdown(),
        }

    failed = failures(gate, audit)
    return render(
        "summary.md",
        models=listed([model.name for model in audit.models]),
        status="failed" if failed else "passed" if gate.is_set else "",
        failures=failed,
        parts=list(map(part, worst_first(audit, audit.models[-1].name))),
        warnings=[*_tolerated(gate, audit), *notes.each_worded(audit.warnings)],
    )
