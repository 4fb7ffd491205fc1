"""Who is wronged, in words."""

from fairexplain.metrics.harms import Error, Harm
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import FEW_ROWS, Target
from fairexplain.wording import points

NAMES: dict[Error, str] = {"false-alarms": "false alarms", "misses": "misses"}
_DOES: dict[Error, str] = {"false-alarms": "wrongly calls a text “{}”", "misses": "misses a text that is “{}”"}


def percent(rate: Estimate) -> str:
    return f"{rate.value:.1%}" if 0 < rate.value < 0.0995 else f"{rate.value:.0%}"


def count_of(rate: Estimate, target: Target) -> str:
    if "weight" in target.rows:
        return f"by weight, of {rate.rows:,}"
    return f"{round(rate.value * rate.rows):,} of {rate.rows:,}"


def rates(harm: Harm, target: Target) -> str:
    own, other = (
        f"{percent(rate)} for {group} ({count_of(rate, target)})"
        for rate, group in zip(harm.rates, (harm.group, harm.against), strict=True)
    )
    if harm.error == "misses":
        return f"Of the texts that are “{target.name}”, it misses {own} and {other}."
    return f"Of the texts that are not “{target.name}”, it wrongly flags {own} and {other}."


def how_sure(harm: Harm) -> str:
    gap = harm.gap
    low, high = (f"{100 * end:z.{int(abs(end) < 0.0095)}f}" for end in (gap.low, gap.high))  # 0.1 must not read as 0
    return f"That gap of {points(gap.value, 'z.1f')} is likely between {low} and {high}."


def one_answer(model: Scorecard) -> str:
    return f"{model.name} gives almost every text the same answer, so its small gaps are no sign of fairness."


def headline(model: Scorecard) -> str:
    """Who gets each kind of error most, where that is clear."""
    if model.collapsed:
        return one_answer(model)
    worst = [harms[0] for harms in model.harms.values() if harms]
    findings = [
        f"{_DOES[harm.error].format(model.target.name)} most often for {harm.group} "
        f"({percent(harm.rates[0])}, against {percent(harm.rates[1])} for {harm.against})"
        for harm in worst
        if harm.clear
    ]
    if findings:
        return f"{model.name} {', and '.join(findings)}."
    if not any(min(rate.rows for rate in harm.rates) >= FEW_ROWS for harm in worst):
        return f"Too few groups have rows enough to say who is worst off with {model.name}."
    return f"No group is clearly worse off with {model.name}."
