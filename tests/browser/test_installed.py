"""The package outside the checkout."""

import os
import subprocess
import sys

import pytest

from tests.browser.driving import expect_heatmaps, visit
from tests.support import ROOT, need, strict_json

PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_serves_the_dashboard_and_runs_each_command(origin, tmp_path, serve, page, part_of_demo):
    if origin == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    else:
        need((ROOT / ".git").exists(), "needs a git checkout")
        source = f"git+{ROOT.as_uri()}"
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", "--no-deps", "--no-build-isolation", "--target", site, source], check=True)
    environment, command = {"PYTHONPATH": str(site)}, [str(site / "bin" / "fairexplain")]

    def output(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, env=os.environ | environment, text=True)

    root = output(sys.executable, "-c", "from fairexplain.paths import app_root; print(app_root())")
    assert root.strip() == str(site.resolve() / "fairexplain" / "_app")
    (tmp_path / "mine.py").write_text("def predict(texts):\n    return [0.5] * len(texts)")
    assert len(strict_json(output(*command, "probe", "--model", "mine.py:predict", "--json"))["families"]) == 9
    assert strict_json(output(*command, "audit", "--study", "demo", "--json"))["models"][0]["relies"]
    making = {"wheel": ["train", "--method", "ibm", "--set", "steps=1"], "git": ["mend", "--gap", "tpr_gap"]}[origin]
    made = strict_json(output(*command, *making, "--study", "demo", "--json"))
    visit(page, f"{serve(command=command, environment=environment).url}/?study=demo&models={made['model']}", "Explain")
    expect_heatmaps(page, page.get_by_role("textbox", name="Text", exact=True).input_value(), 2)
    assert page.locator(f'.fx-row[data-model="{made["model"]}"]').count() == 1
