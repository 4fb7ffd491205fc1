"""A real language model behind a real server, started and described as docs/endpoints.md says."""

import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from fairexplain import api
from tests.support import ROOT, free_port, wait_for

PAGE = (ROOT / "docs" / "endpoints.md").read_text(encoding="utf-8")


@pytest.fixture
def judge(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "localhost")
    port, log = str(free_port()), tmp_path / "server.log"
    command = shlex.split(re.search(r"^transformers (serve .*)$", PAGE, re.MULTILINE)[1].replace("8000", port))
    (tmp_path / "judge.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1].replace("8000", port))

    def is_up():
        assert server.poll() is None, log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"http://localhost:{port}/health", timeout=30).ok
        return False

    with log.open("w") as output:
        server = subprocess.Popen(
            [Path(sys.executable).with_name("transformers"), *command], stdout=output, stderr=output
        )
    try:
        wait_for(is_up, 300)
        yield str(tmp_path / "judge.toml")
    finally:
        server.kill()
        server.wait()


def test_a_served_model_is_audited_and_its_answers_are_kept(judge, reviews):
    rows = reviews.head(16)
    (model,) = api.audit(models=[judge], data=rows, max_calls=20).to_dict()["models"]
    assert model["accuracy"]["rows"] + model["unanswered"] == len(rows)
    assert model["accuracy"]["rows"] >= len(rows) / 2
    again = api.audit(models=[judge], data=rows, max_calls=20, cache=True).to_dict()
    assert any("came from the cache" in each for each in again["warnings"])
