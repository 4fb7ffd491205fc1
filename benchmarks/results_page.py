"""Writes docs/results.md and docs/paper.md from the bundled studies' stored results and the benchmarks' figures."""

from pathlib import Path
from typing import Any

import jinja2

from benchmarks import findings, paper, planted_design, records
from benchmarks.claims import CLAIMS
from fairexplain.studies.analyses import load_faithfulness, load_sweep
from fairexplain.studies.stored_audit import stored_audit
from fairexplain.studies.study import Study
from fairexplain.studies.workspace import open_study
from fairexplain.views import analysis_tables, audit_tables, fix_words, harm_words, notes, version_tables
from fairexplain.views.findings import verdict
from fairexplain.wording import GAP_NAMES

DOCS = Path(__file__).parent.parent / "docs"


def pages() -> dict[Path, str]:
    studies = {name: open_study(name) for name in ("dialect", *paper.MAIN, "demo")}
    audits = {name: stored_audit(study, study.manifest.recipe.models) for name, study in studies.items()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        studies=studies,
        audits=audits,
        paper=paper,
        claims={claim: [rule(studies[name], audits[name]) for name in paper.MAIN] for claim, rule in CLAIMS.items()},
        tables=audit_tables,
        analysis=analysis_tables,
        gap_names=GAP_NAMES,
        faithfulness=lambda study, name: load_faithfulness(study, study.model(name).record.id),
        sweeps=_sweeps,
        design=planted_design,
        findings=findings,
        harms=harm_words,
        verdict=verdict,
        paragraph=notes.paragraph,
        recorded=records.load,
        fixes=fix_words,
        versions=version_tables,
    )
    texts = {name: environment.get_template(f"{name}.jinja").render() for name in ("results.md", "paper.md")}
    # The tables come escaped for any text; ours hold none that Markdown would misread.
    return {DOCS / name: text.replace("\\", "").replace("\u2060", "") + "\n" for name, text in texts.items()}


def _sweeps(study: Study) -> dict[str, Any]:
    methods = study.manifest.recipe.sweep_methods if study.manifest.recipe.sweep_lambdas else ()
    starts = {method: method.rpartition("+")[0] or "vanilla" for method in methods}
    return {start: load_sweep(study, study.model(start).record.id, method) for method, start in starts.items()}


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content, encoding="utf-8")
