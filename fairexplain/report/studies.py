"""A study in a line, for choosing among them."""

from fairexplain.audit.scorecards import Scorecard
from fairexplain.report.rates import harm_headline, harm_in_words


def finding(model: Scorecard | None) -> str:
    if not model:
        return "It has no results yet."
    clear = [harm for harms in model.harms.values() for harm in harms if harm.clear]
    if model.collapsed or not clear:
        return harm_headline(model)
    return harm_in_words(min(clear, key=model.urgency), model.target, model.title)
