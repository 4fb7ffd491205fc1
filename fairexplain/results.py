"""What the API's functions return. Each draws itself in a notebook."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from fairexplain import commands
from fairexplain.audit.audits import Audit
from fairexplain.audit.explanations import Explanation
from fairexplain.audit.gate import Gate
from fairexplain.audit.why import Why
from fairexplain.commands.correcting import Fixed, save_fix
from fairexplain.errors import FairexplainError
from fairexplain.fixes.corrections import in_its_shape
from fairexplain.models.functions import FunctionPredictor
from fairexplain.report import documents, heatmaps, notes
from fairexplain.report.audits import audit_headline, results_table, target_grid, verdict_cards
from fairexplain.report.comparison import shifts_table
from fairexplain.report.gate import failures, markdown_summary
from fairexplain.report.markup import stylesheet
from fairexplain.report.probes import members_table, probe_failures, probe_headline, probe_report, probe_table
from fairexplain.report.why import common_table, errors_frame, why_headline, why_summary, words_table

Location = str | os.PathLike[str]


class Limits(TypedDict, total=False):
    fail_on_reliance: bool
    max_flips: float | None
    min_accuracy: float | None
    baseline: "AuditResult | Mapping[str, Any] | Location | None"  # an earlier audit, or its JSON
    max_accuracy_drop: float | None
    max_group_harm: float | None
    max_gap: float | None
    min_impact_ratio: float | None
    max_ausc: float | None


@dataclass(frozen=True)
class ExplainResult:
    _explanation: Explanation

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain explain --json` prints."""
        return self._explanation.to_dict()

    def to_html(self) -> str:
        """The heatmaps, as a page that stands alone."""
        return heatmaps.heatmap_page(self._explanation)

    def __repr__(self) -> str:
        return f"ExplainResult({ {model.name: model.prediction for model in self._explanation.models} })"

    def _repr_html_(self) -> str:
        return f"<style>{stylesheet('views')}</style>{heatmaps.heatmaps(self._explanation)}"


@dataclass(frozen=True)
class AuditResult:
    _audit: Audit

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain audit --json` prints."""
        return documents.audit(self._audit)

    def table(self) -> pd.DataFrame:
        """A row for each model and target, with each figure and its 95% interval."""
        return _stacked(self._audit, lambda each: results_table(each).frame())

    def about(self, target: object) -> "AuditResult":
        """The audit of one of its targets."""
        return AuditResult(self._audit.only([str(target)]))

    def to_html(self) -> str:
        """The report, as one file that opens offline."""
        from fairexplain.report.html import report

        return report(self._audit)

    def to_markdown(self, **limits: Unpack[Limits]) -> str:
        """A summary for a pull request. It takes the limits of `failures`."""
        return markdown_summary(self._audit, _gate(limits))

    def failures(self, **limits: Unpack[Limits]) -> list[str]:
        """Why the models fail these limits; empty if they pass. docs/gate.md gives each."""
        return failures(_gate(limits), self._audit)

    def __repr__(self) -> str:
        return f"AuditResult({audit_headline(self._audit)!r})"

    def _repr_html_(self) -> str:
        audit = self._audit
        table = target_grid(audit, audit.foremost[0].name).html() if audit.targets[1:] else ""
        table += results_table(audit).html()
        return f"<style>{stylesheet('views')}</style>{table}{verdict_cards(self._audit)}"


@dataclass(frozen=True)
class ProbeResult:
    _probe: Audit

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain probe --json` prints."""
        return documents.probe(self._probe)

    def table(self) -> pd.DataFrame:
        """A row for each cue, with its push and 95% interval."""
        return _stacked(self._probe, lambda each: members_table(*each.models[0].families).frame())

    def to_html(self) -> str:
        """The report, as one file that opens offline."""
        return probe_report(self._probe)

    def failures(self, *, fail_on_reliance: bool = True) -> list[str]:
        """A sentence for each family in which the model is biased."""
        return probe_failures(self._probe) * fail_on_reliance

    def __repr__(self) -> str:
        return f"ProbeResult({probe_headline(self._probe)!r})"

    def _repr_html_(self) -> str:
        return f"<style>{stylesheet('views')}</style>{probe_table(self._probe).html()}"


@dataclass(frozen=True)
class WhyResult:
    _why: Why

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain why --json` prints."""
        return documents.why(self._why)

    def table(self) -> pd.DataFrame:
        """A row for each word, with its points of the gap; with past answers alone, the words common in the errors."""
        account = self._why.account
        return (words_table(account) if account else common_table(self._why)).frame()

    def errors(self) -> pd.DataFrame:
        """The wrong texts."""
        return errors_frame(self._why.errors).reset_index(drop=True)

    def to_html(self) -> str:
        """The report, as one file that opens offline."""
        from fairexplain.report.html import why_report

        return why_report(self._why)

    def __repr__(self) -> str:
        return f"WhyResult({why_headline(self._why)!r})"

    def _repr_html_(self) -> str:
        account = self._why.account
        table = words_table(account, 10) if account else common_table(self._why)
        return f"<style>{stylesheet('views')}</style><p>{escape(' '.join(why_summary(self._why)))}</p>{table.html()}"


@dataclass(frozen=True)
class FixedModel:
    """A model with a correction around it. Call it with a list of texts, or give it wherever a model is taken."""

    _fixed: Fixed

    def __call__(self, texts: Sequence[str]) -> Any:
        """As the model answers: an estimator by `predict_proba`, and a Hugging Face model in a frame of labels."""
        if isinstance(texts, str):
            raise FairexplainError("Give a list of texts.")
        return in_its_shape(self._fixed.given, self._fixed.model, self._fixed.correction)(texts)

    def save(self, path: Location) -> None:
        """As plain JSON, which `load_fix` and `--model` take."""
        save_fix(self._fixed.correction, Path(path))

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain correct --json` prints."""
        return documents.fix(self._fixed.correction, self._fixed.bill)

    def table(self) -> pd.DataFrame:
        """Who pays: each group's false alarms and misses on the test rows, before and after."""
        return shifts_table(self._fixed.bill.shifts if self._fixed.bill else []).frame()

    @property
    def _predictor(self) -> FunctionPredictor:
        return self._fixed.predictor

    def __repr__(self) -> str:
        return f"FixedModel({notes.paragraph(self._fixed.correction.summary)!r})"


def _gate(limits: Limits) -> Gate:
    given: dict[str, Any] = dict(limits)
    baseline = given.pop("baseline", None)
    return commands.gate(baseline.to_dict() if isinstance(baseline, AuditResult) else baseline, **given)


def _stacked(audit: Audit, table_of: Callable[[Audit], pd.DataFrame]) -> pd.DataFrame:
    tables = {each.target.name: table_of(each) for each in audit.by_target}
    return (
        pd.concat(tables, names=["Target"]).reset_index(0).reset_index(drop=True)
        if audit.targets[1:]
        else table_of(audit)
    )
