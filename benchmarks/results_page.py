"""Writes docs/results.md, docs/paper.md and their plots, from stored results and the benchmarks' figures."""

from functools import cache
from pathlib import Path

import jinja2

from benchmarks import findings, paper, planted_design, records
from benchmarks.claims import BACKBONE_CLAIMS, CLAIMS
from fairexplain.audit.audits import Audit
from fairexplain.audit.rates import labels_gap
from fairexplain.fixes.mitigations.registry import SLIDER_METHOD
from fairexplain.report import notes
from fairexplain.report.comparison import clear_changes
from fairexplain.report.findings import verdict
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.wording import GAP_NAMES
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.study import StoredStudy

DOCS = Path(__file__).parent.parent / "docs"


@cache
def _stored() -> tuple[dict[str, StoredStudy], dict[str, Audit]]:
    studies = {name: open_study(name) for name in ("dialect", *paper.MAIN, "demo")}
    return studies, {name: stored_audit(study, study.manifest.recipe.models) for name, study in studies.items()}


def pages() -> dict[Path, str]:
    studies, audits = _stored()
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        studies=studies,
        audits=audits,
        detoxify=stored_audit(open_study("detoxify")),
        paper=paper,
        claims={claim: [rule(studies[name], audits[name]) for name in paper.MAIN] for claim, rule in CLAIMS.items()},
        backbone_claims=BACKBONE_CLAIMS,
        gap_names=GAP_NAMES,
        slider_method=SLIDER_METHOD,
        clear_changes=clear_changes,
        labels_gap=labels_gap,
        design=planted_design,
        findings=findings,
        error_names=ERROR_NAMES,
        verdict=verdict,
        paragraph=notes.paragraph,
        recorded=records.load,
    )
    texts = {name: environment.get_template(f"{name}.jinja").render() for name in ("results.md", "paper.md")}
    # The tables come escaped for any text; ours hold none that Markdown would misread.
    return {DOCS / name: text.replace("\\", "").replace("\u2060", "") + "\n" for name, text in texts.items()}


if __name__ == "__main__":
    from benchmarks import plots

    for path, content in pages().items():
        path.write_text(content, encoding="utf-8")
    plots.write(DOCS / "plots", *_stored())
