"""Writes docs/results.md and docs/paper.md from the bundled studies' stored results and the benchmarks' figures."""

from pathlib import Path
from typing import Any

import jinja2

from benchmarks import findings, paper, planted_design, records
from benchmarks.claims import CLAIMS
from fairexplain.fixes.recommendation import bill
from fairexplain.report import notes
from fairexplain.report.audits import references, results_table
from fairexplain.report.comparison import who_pays_table
from fairexplain.report.curves import sweep_table
from fairexplain.report.findings import verdict
from fairexplain.report.fixes import accuracy_in_words, threshold_in_words
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.wording import GAP_NAMES
from fairexplain.workspace.analyses import load_faithfulness, load_sweep
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.study import StoredStudy

DOCS = Path(__file__).parent.parent / "docs"


def pages() -> dict[Path, str]:
    studies = {name: open_study(name) for name in ("dialect", *paper.MAIN, "demo")}
    audits = {name: stored_audit(study, study.manifest.recipe.models) for name, study in studies.items()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        studies=studies,
        audits=audits,
        paper=paper,
        claims={claim: [rule(studies[name], audits[name]) for name in paper.MAIN] for claim, rule in CLAIMS.items()},
        references=references,
        results_table=results_table,
        sweep_table=sweep_table,
        gap_names=GAP_NAMES,
        faithfulness=lambda study, name: load_faithfulness(study, study.model(name).record.id),
        sweeps=_sweeps,
        design=planted_design,
        findings=findings,
        error_names=ERROR_NAMES,
        verdict=verdict,
        paragraph=notes.paragraph,
        recorded=records.load,
        accuracy_in_words=accuracy_in_words,
        threshold_in_words=threshold_in_words,
        who_pays_table=who_pays_table,
        bill_of=bill,
    )
    texts = {name: environment.get_template(f"{name}.jinja").render() for name in ("results.md", "paper.md")}
    # The tables come escaped for any text; ours hold none that Markdown would misread.
    return {DOCS / name: text.replace("\\", "").replace("\u2060", "") + "\n" for name, text in texts.items()}


def _sweeps(study: StoredStudy) -> dict[str, Any]:
    methods = study.manifest.recipe.sweep_methods if study.manifest.recipe.sweep_lambdas else ()
    starts = {method: method.rpartition("+")[0] or "vanilla" for method in methods}
    return {start: load_sweep(study, study.model(start).record.id, method) for method, start in starts.items()}


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content, encoding="utf-8")
