"""What the API's functions return. Each draws itself in a notebook.

Their methods are public. The field that each wraps is for the command line and the dashboard, and may change.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

import pandas as pd

from fairexplain import files
from fairexplain.api.options import GATE, Location, Option
from fairexplain.audit.audits import Audit
from fairexplain.audit.explanations import Explanation
from fairexplain.audit.gate import Gate
from fairexplain.audit.labelling_sample import DEFAULT_ROWS
from fairexplain.audit.why import Why
from fairexplain.errors import FairexplainError
from fairexplain.report import documents, heatmaps
from fairexplain.report.audits import audit_headline, results_table, target_grid, verdict_cards
from fairexplain.report.gate import failures, markdown_summary
from fairexplain.report.markup import stylesheet
from fairexplain.report.overview import card_section, overview
from fairexplain.report.probes import members_table, probe_failures, probe_headline, probe_report, probe_table
from fairexplain.report.unlabelled import rows_to_label
from fairexplain.report.why import causes_table, errors_frame, why_headline, why_summary, why_tables
from fairexplain.workspace.loader import read_baseline


def _limit(meaning: str) -> Option:
    return Option(f"Exit with 1 if {meaning}.", panel=GATE)


class Limits(TypedDict, total=False):
    """The gate's options."""

    fail_on_reliance: Annotated[bool, _limit("a model relies on a cue that the baseline did not, or can't be tested")]
    max_flips: Annotated[float | None, _limit("swapping a cue flips a larger share of a model's answers")]
    min_accuracy: Annotated[float | None, _limit("a model's accuracy is lower")]
    max_accuracy_drop: Annotated[float | None, _limit("accuracy is further below the baseline's, or the first model's")]
    max_group_harm: Annotated[
        float | None, _limit("a group's false alarms or misses rise by more, from the baseline or the first model")
    ]
    min_impact_ratio: Annotated[
        float | None, _limit("a group gets the label less often than this times the highest group's rate")
    ]
    baseline: Annotated[
        "AuditResult | Mapping[str, Any] | Location | None",
        Option("An earlier audit's JSON.", Path, panel=GATE, is_input=True),
    ]
    max_gap: Annotated[float | None, _limit("a model's gap is wider")]
    max_ausc: Annotated[float | None, _limit("a model's AUSC is higher")]


@dataclass(frozen=True)
class ExplainResult:
    explanation: Explanation

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain explain --json` prints."""
        return self.explanation.to_dict()

    def to_html(self) -> str:
        """The heatmaps, as a page that stands alone."""
        return heatmaps.heatmap_page(self.explanation)

    def __repr__(self) -> str:
        return f"ExplainResult({ {model.name: model.prediction for model in self.explanation.models} })"

    def _repr_html_(self) -> str:
        return f"<style>{stylesheet('views')}</style>{heatmaps.heatmaps(self.explanation)}"


@dataclass(frozen=True)
class AuditResult:
    audit: Audit

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain audit --json` prints."""
        return documents.audit(self.audit)

    def table(self) -> pd.DataFrame:
        """A row for each model and target, with each figure and its 95% interval."""
        return _stacked(self.audit, lambda each: results_table(each).frame())

    def to_label(self, size: int = DEFAULT_ROWS) -> pd.DataFrame:
        """Of a log with no labels: rows to label next, with their texts and the weights that make their rates right."""
        return rows_to_label(self.audit, size)

    def about(self, target: object) -> "AuditResult":
        """The audit of one of its targets."""
        return AuditResult(self.audit.only([str(target)]))

    def to_html(self, *, with_texts: bool = False) -> str:
        """The report, as one file that opens offline. It gives its examples' row numbers, or also their texts."""
        from fairexplain.report.html import report

        return report(self.audit.quoting(with_texts))

    def to_model_card(self) -> str:
        """The report's first two pages, in Markdown, as a section for a model card. It quotes no text."""
        return card_section(overview(self.audit))

    def to_markdown(self, *, with_texts: bool = False, **limits: Unpack[Limits]) -> str:
        """A summary for a pull request. It takes the limits of `failures`."""
        return markdown_summary(self.audit.quoting(with_texts), gate_of(limits))

    def failures(self, *, with_texts: bool = False, **limits: Unpack[Limits]) -> list[str]:
        """Why the models fail these limits; empty if they pass. docs/gate.md gives each."""
        return failures(gate_of(limits), self.audit.quoting(with_texts))

    def __repr__(self) -> str:
        return f"AuditResult({audit_headline(self.audit)!r})"

    def _repr_html_(self) -> str:
        audit = self.audit
        table = target_grid(audit, audit.foremost[0].name).html() if audit.targets[1:] else ""
        table += results_table(audit).html()
        return f"<style>{stylesheet('views')}</style>{table}{verdict_cards(self.audit)}"


@dataclass(frozen=True)
class ProbeResult:
    audit: Audit

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain probe --json` prints."""
        return documents.probe(self.audit)

    def table(self) -> pd.DataFrame:
        """A row for each cue, with its push and 95% interval."""
        return _stacked(self.audit, lambda each: members_table(*each.models[0].families).frame())

    def to_html(self) -> str:
        """The report, as one file that opens offline."""
        return probe_report(self.audit)

    def failures(self, *, fail_on_reliance: bool = True, with_texts: bool = False) -> list[str]:
        """A sentence for each family in which the model is biased."""
        return probe_failures(self.audit.quoting(with_texts)) if fail_on_reliance else []

    def __repr__(self) -> str:
        return f"ProbeResult({probe_headline(self.audit)!r})"

    def _repr_html_(self) -> str:
        return f"<style>{stylesheet('views')}</style>{probe_table(self.audit).html()}"


@dataclass(frozen=True)
class WhyResult:
    why: Why

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain why --json` prints."""
        return documents.why(self.why)

    def table(self) -> pd.DataFrame:
        """A row for each word or style, with its points of the gap."""
        return causes_table(self.why.account).frame() if self.why.account else pd.DataFrame()

    def review(self) -> pd.DataFrame:
        """The training rows that are most worth a second look."""
        if self.why.review is None:
            raise FairexplainError("There are no training rows to review. Give them with --training.")
        return self.why.review.copy()

    def errors(self) -> pd.DataFrame:
        """The wrong texts."""
        return errors_frame(self.why.errors).reset_index(drop=True)

    def to_html(self) -> str:
        """The report, as one file that opens offline."""
        from fairexplain.report.html import why_report

        return why_report(self.why)

    def __repr__(self) -> str:
        return f"WhyResult({why_headline(self.why)!r})"

    def _repr_html_(self) -> str:
        tables = "".join(table.html() for table in why_tables(self.why)[:1])
        return f"<style>{stylesheet('views')}</style><p>{escape(' '.join(why_summary(self.why)))}</p>{tables}"


def gate_of(limits: Limits) -> Gate:
    given: dict[str, Any] = dict(limits)
    baseline = given.pop("baseline", None)
    if isinstance(baseline, AuditResult):
        baseline = baseline.to_dict()
    if baseline is not None and not isinstance(baseline, Mapping):
        try:
            baseline = json.loads(Path(baseline).expanduser().read_bytes())
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise FairexplainError(f"The baseline, {baseline}, can't be read as JSON: {files.cause(error)}.") from error
    return Gate(baseline=None if baseline is None else read_baseline(baseline), **given)


def _stacked(audit: Audit, table_of: Callable[[Audit], pd.DataFrame]) -> pd.DataFrame:
    tables = {each.target.name: table_of(each) for each in audit.by_target}
    return (
        pd.concat(tables, names=["Target"]).reset_index(0).reset_index(drop=True)
        if audit.targets[1:]
        else table_of(audit)
    )
