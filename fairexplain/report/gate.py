"""What the gate says: why a model fails, and a summary for a pull request."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fairexplain.audit.audits import Audit
from fairexplain.audit.gate import Breach, Gate
from fairexplain.report import notes
from fairexplain.report.audits import worst_first
from fairexplain.report.comparison import BASELINE, changes_headline, shifts_table
from fairexplain.report.findings import say
from fairexplain.report.markup import render
from fairexplain.report.notes import named, worded
from fairexplain.report.rates import ERROR_NAMES, harm_headline, rates_table
from fairexplain.wording import GAP_NAMES, counted, listed, points, quoted, sentences

_QUOTED_CHARACTERS = 160
_FIGURES = GAP_NAMES | {"ausc": "AUSC", "flips": "The share of swap flips", "ratio": "The impact ratio"}
_OF_THE_WHOLE_MODEL = ("ausc", "flips", "inaccurate", "accuracy_drop")


def failures(gate: Gate, audit: Audit, *, examples: bool = True) -> list[str]:
    breaches = (each if examples else replace(each, example=None) for each in gate.breaches(audit))
    return list(dict.fromkeys(_failure(breach, audit) for breach in breaches))


def passed(gate: Gate) -> str:
    limits = (f"--{name.replace('_', '-')}" + ("" if at is None else f" {at:g}") for name, at in gate.asked.items())
    return f"Passed: {', '.join(limits)}"


def _failure(breach: Breach, audit: Audit) -> str:
    model, fact = breach.model, breach.fact
    facts = dict(fact.facts)
    silent = facts.pop("unanswered", 0)
    said = sentences(
        _BREACHES[fact.kind](**facts), f"That counts {counted(silent, 'unanswered row')} against it." * bool(silent)
    )
    if not model:
        return said
    is_shared = fact.facts.get("figure", fact.kind) in _OF_THE_WHOLE_MODEL and len(model.target.labels) > 2
    who = f"{model.name}, on “{model.target.name}”" if model.target.among > 1 and not is_shared else model.name
    finding = say(breach.finding, model).text if breach.finding else ""
    example = "" if breach.example is None else _example(audit, model.target.rows.index[breach.example])
    swaps = (f"It flips when “{term}” becomes “{other}”." for term, other in fact.facts.get("swaps", ()))
    return sentences(f"{who}: {said}", finding, example, *swaps)


def _example(audit: Audit, row: int) -> str:
    if audit.texts is None or row not in audit.texts:
        return f"For example, row {row}, whose text is not at hand."
    text = " ".join(audit.texts[row].split())
    return f"For example: “{text[:_QUOTED_CHARACTERS]}{'…' * (len(text) > _QUOTED_CHARACTERS)}”"


def _past(figure: str, value: float, limit: float, groups: Sequence[str] = (), **_: object) -> str:
    which = f"It is {' minus '.join(groups)}." if groups else ""
    return sentences(f"{_FIGURES[figure]} is {value:.3f}, past the limit of {limit:g}.", which)


def _unknown(figure: str, limit: float, groups: Sequence[str]) -> str:
    where = f"for {', '.join(groups)}" if groups else "from these rows"
    return f"{_FIGURES[figure]} can't be estimated {where}, so it is not shown to be within {limit:g}."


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
    "groups_lost": lambda rows: (
        f"These are the baseline's texts, but the groups hold {rows:,} fewer of them, so their errors can't be seen. "
        "Restore the groups, or make a new baseline."
    ),
    "accuracy_drop": lambda value, drop, baseline, limit: (
        f"Accuracy is {value:.3f}, a drop of {drop:.3f} from {baseline or BASELINE}, past the limit of {limit:g}."
    ),
    "unchecked": lambda reason: f"{worded(reason)} What can't be checked fails.",
    "no_old_version": "Harm to a group needs an older version to compare with: --baseline, or a second model.".format,
    "low_ratio": "The impact ratio is {value:.3f}, below the limit of {limit:g}. It is the rate for {groups[1]} "
    "over that for {groups[0]}.".format,
    "not_comparable": lambda group, error, baseline, limit: (
        f"The {ERROR_NAMES[error]} of {group} can't be compared, since it or {baseline or BASELINE} has no such rows. So "
        f"their rise is not shown to be within {points(limit, 'g')}."
    ),
    "harmed": lambda group, error, baseline, limit, before, after: (
        f"The {ERROR_NAMES[error]} of {group} rise from {before:.1%} in {baseline or BASELINE} to {after:.1%}, past the "
        f"limit of {points(limit, 'g')}."
    ),
    "harmed_by_silence": lambda group, error, baseline, limit, share: (
        f"It gave no answer for {share:.1%} of the texts of {group} that could be {ERROR_NAMES[error]}. Counted as wrong, "
        f"they put it more than {points(limit, 'g')} above {baseline or BASELINE}."
    ),
    "names_untested": lambda words: f"It answered too few texts with {quoted(words, 4)} for reliance to be ruled out.",
    "maybe_names": lambda words, languages: (
        f"It leans on {quoted(words, 4)}, which the labels excuse. With no word lists for {named(languages)}, nothing "
        "shows that this is no name for a group. Add the lists, or rule on each with --evidence."
    ),
    "reliance_unknown": "Reliance can't be ruled out.".format,
    "relies": "It relies on words that give a group away.".format,
}


def markdown_summary(audit: Audit, gate: Gate) -> str:
    def part(each: Audit) -> dict[str, object]:
        newest = each.models[-1]
        compared = [(model.name, *found) for model in each.models if (found := gate.versions(each, model))]
        return {
            "heading": each.target.name * bool(audit.targets[1:]),
            "worst_off": harm_headline(newest),
            "versions": [
                (
                    changes_headline(old, new, shifts),
                    shifts_table(shifts).markdown(),
                )
                for new, old, shifts in compared
            ],
            "rates": rates_table(newest, brief=True).markdown(),
        }

    failed = failures(gate, audit, examples=False)
    return render(
        "summary.md",
        models=listed([model.name for model in audit.models]),
        status=("failed" if failed else "passed") * gate.is_set,
        failures=failed,
        parts=list(map(part, worst_first(audit, audit.models[-1].name))),
        warnings=notes.each_worded(audit.warnings),
    )
