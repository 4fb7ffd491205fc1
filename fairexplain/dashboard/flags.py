"""A message that was written for the command line, with the dashboard's controls in place of its flags."""

import regex

_CONTROLS = {
    "add": "Test as cues",
    "bins": "Cut a group column of numbers at",
    "cues": "Your own families",
    "data": "Upload a table",
    "date-order": "Order of dates",
    "decision-threshold": "Decision threshold",
    "encoding": "Encoding",
    "label-column": "Label column",
    "language": "Language",
    "map": "What its answers mean",
    "mentions": "Groups from mentions of",
    "model": "Your classifier",
    "period": "By",
    "positive": "Positive label",
    "prediction-column": "A column of the labels that it gave",
    "score-column": "Columns of your model's scores",
    "score-scale": "The scale of its scores",
    "target": "Target",
    "text-column": "Text column",
    "threshold": "Threshold, if the labels are scores",
}
_FLAG = rf"--(?P<flag>{'|'.join(_CONTROLS)})(?![\w-])"
_REWORDINGS = {
    # A page has no control for these, or not yet where they are raised.
    r", or name the value that means yes with --positive|, or give --no-cache|, and give it without --like": "",
    r"([Rr])un `fairexplain measure[^`]*`( on the study)?": r"\1un “Measure again” on Compare",
    r"Run `fairexplain texts .*": "Retrain offers to fetch them.",
    r"`fairexplain correct`": "“Help a group”",
    r"`fairexplain rebalance`": "“The rebalanced table”",
    r"(?<=--score-scale \S+ or )--score-scale ": "",
    rf"{_FLAG} (?P<value>\S*[\d=]\S*?(?: or margin)?)(?=[.,;]?(?:\s|$))": r"\g<value> under --\g<flag>",
    rf"is a (?={_FLAG})": "goes under ",
}


def with_controls(message: str) -> str:
    for spelling, rewording in _REWORDINGS.items():
        message = regex.sub(spelling, rewording, message)
    return regex.sub(rf"(?<![^\s(]){_FLAG}( on the command line)?", lambda at: f"“{_CONTROLS[at['flag']]}”", message)
