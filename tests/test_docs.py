import re
import shlex

from benchmarks import results_page
from tests.support import ROOT


def test_the_walkthroughs_commands_run(run, tmp_path, monkeypatch, part_of_demo):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"^fairexplain (.*)$", (ROOT / "docs" / "walkthrough.md").read_text(), re.MULTILINE)
    assert len(commands) == 5
    for command in commands:
        result = run(*shlex.split(command))
        assert result.status == 0, result.err
    assert "test rows that all were measured on" in run("audit", "--study", "demo").err
    assert (tmp_path / "report.html").exists()
    assert (tmp_path / "mended-model" / "model.safetensors").exists()


def test_the_results_page_is_what_the_stored_results_give():
    assert results_page.PAGE.read_text(encoding="utf-8") == results_page.page(), "run `make results`"


def test_links_between_docs_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
