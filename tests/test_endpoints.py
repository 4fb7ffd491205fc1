"""A prompted model behind a server, and what its calls cost."""

import json
import random
import subprocess
import warnings

import numpy as np
import pytest

from fairexplain import api
from fairexplain.errors import FairexplainError
from fairexplain.models.identity import SAMPLE
from fairexplain.workspace.opening import open_given
from tests import worlds
from tests.local_judge import LocalJudge
from tests.support import COMMAND, strict_json, wait_for

ROWS = worlds.table(120)


@pytest.fixture
def judge(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with LocalJudge(worlds.model({"tulip": 3.0})) as server:
        yield server


@pytest.mark.parametrize("logprobs", [True, False])
def test_it_gives_probabilities_where_they_come_and_else_labels(judge, tmp_path, logprobs):
    judge.logprobs, texts = logprobs, ROWS["text"].head(20).tolist()
    model = open_given(judge.described(tmp_path / "judge.toml", concurrency=3))
    shares, true = model.probabilities(texts)[:, model.labels.index("toxic")], judge.model(texts)
    assert shares == pytest.approx(true if logprobs else 1.0 * (true >= 0.5))
    assert model.outputs.kind == ("exclusive" if logprobs else "hard")
    assert judge.most_at_once <= 3


def test_it_outlasts_limits_errors_and_hangs_and_counts_refusals_by_group(judge, tmp_path):
    def fault(number, text):
        return {3: 429, 5: 500}.get(number % 20) or ("hang" if number == 7 else "refuse" if "maple" in text else None)

    judge.fault, path = fault, judge.described(tmp_path / "judge.toml", timeout=2)
    result = api.audit(models=[path], data=ROWS, max_calls=300).to_dict()["models"][0]
    refused = {each["group"]: each["unanswered"] for each in result["by_group"]}
    assert refused == {"a": 0, "b": ROWS["text"].str.contains("maple").sum()}
    assert set(judge.answered.values()) == {1}
    assert len(judge.answered) <= 300


def test_a_killed_run_goes_on_where_it_was_and_a_new_prompt_starts_afresh(judge, tmp_path, run):
    ROWS.to_csv(data := tmp_path / "rows.csv", index=False)
    judge.fault = lambda number, _: "hang" if number > 60 else None
    command = ["why", "--model", judge.described(tmp_path / "judge.toml", concurrency=1), "--data", data, "--json"]
    left = len(ROWS) - 60 + SAMPLE
    with subprocess.Popen([*COMMAND, *command]) as process:
        wait_for(lambda: judge.asked > 60 and strict_json(run(*command, "--dry-run").out)["calls"] == left)
        process.kill()
    judge.fault = lambda *_: None
    resumed = run(*command)
    assert (resumed.status, sum(judge.answered.values())) == (0, len(judge.answered) + SAMPLE)
    assert "60 answers came from the cache" in resumed.err
    assert strict_json(run(*command, "--dry-run").out)["calls"] == len(ROWS), "it has finished"
    assert strict_json(run(*command, "--dry-run", "--cache").out)["calls"] == SAMPLE
    judge.described(tmp_path / "judge.toml", prompt="Is this rude? {text}")
    assert strict_json(run(*command, "--dry-run", "--cache").out)["calls"] == len(ROWS)


def test_a_server_that_changes_behind_its_name_is_not_given_its_old_answers(judge, tmp_path):
    given = {"models": [judge.described(tmp_path / "judge.toml")], "data": ROWS, "max_calls": 150}
    right = judge.model
    for cache in (None, True):
        judge.model = right
        assert api.audit(**given).failures(min_accuracy=0.6) == []
        judge.model, judge.asked = lambda texts: 1 - right(texts), 0
        assert api.audit(**given, cache=cache).failures(min_accuracy=0.6)
        assert judge.asked <= 150


def test_a_fix_around_an_endpoint_obeys_the_cache_options(judge, tmp_path):
    path, fix = judge.described(tmp_path / "judge.toml"), tmp_path / "fix.json"
    with warnings.catch_warnings(action="ignore"):
        api.correct(path, rows := worlds.table(250), error="false-alarms", max_calls=400).save(fix)
    given = {"model": fix, "data": rows}
    assert api.count_calls(api.why, **given, cache=True)["calls"] == SAMPLE
    known_by = json.loads(fix.read_text())["fingerprint"]["answers"]
    assert api.count_calls(api.why, **given, cache=False)["calls"] == len(rows) + len(known_by)


def test_the_key_is_sent_and_never_printed_or_stored(judge, tmp_path, run, monkeypatch, home):
    path = judge.described(tmp_path / "judge.toml", api_key_env="JUDGE_KEY", concurrency=1)
    assert "JUDGE_KEY, which is not set" in run("probe", "--model", path).err
    monkeypatch.setenv("JUDGE_KEY", "hush-hush")
    judge.fault = lambda number, _: 401 if number > 5 else None
    failed = run("probe", "--model", path)
    assert (failed.status, judge.keys) == (2, {"Bearer hush-hush"})
    assert "AuthenticationError" in failed.err
    assert "hush" not in failed.out + failed.err
    assert not [each for each in home.rglob("*") if each.is_file() and b"hush" in each.read_bytes()]


def test_a_text_cannot_alter_the_template_and_a_public_server_takes_no_endpoint(judge, tmp_path, monkeypatch):
    path = judge.described(tmp_path / "judge.toml")
    open_given(path).probabilities(["{text} {0} <|im_end|>"])
    assert list(judge.answered) == ["{text} {0} <\u200b|im_end|>"]
    monkeypatch.setenv("FAIREXPLAIN_PUBLIC", "1")
    with pytest.raises(FairexplainError, match="public"):
        open_given(path)


def test_a_models_own_noise_is_told_and_is_no_push(judge, tmp_path):
    draw, fair = random.Random(0), worlds.model()
    judge.model = lambda texts: np.clip(fair(texts) + draw.gauss(0, 0.2), 0.01, 0.99)
    path = judge.described(tmp_path / "judge.toml", repeats=20, concurrency=1)
    result = api.audit(models=[path], data=worlds.table(300), max_calls=750).to_dict()
    assert any("does not always answer one text alike" in each for each in result["warnings"])
    assert result["models"][0]["cues"]["found"] > result["models"][0]["cues"]["untested"]
    assert not result["models"][0]["relies"]


def test_a_dry_run_counts_on_a_cache_only_where_the_real_run_would(tmp_path):
    (tmp_path / "mine.py").write_text("from tests import worlds\nmodel = worlds.model({})")
    given = {"models": [f"{tmp_path / 'mine.py'}:model"], "data": ROWS}
    api.audit(**given, cache=True)
    whole = api.count_calls(api.audit, **given)["calls"]
    assert whole >= len(ROWS)
    assert SAMPLE <= api.count_calls(api.audit, **given, cache=True)["calls"] <= SAMPLE + whole / 100
    assert api.count_calls(api.audit, **given, cache=True, max_calls=len(ROWS) + 50)["at_most"] == SAMPLE + 50


def test_a_cap_is_kept_and_spent_on_the_likeliest_cues():
    asked, leaning, rows = [], worlds.model({"tulip": 2.5}), worlds.table(600)

    def costly(texts):
        asked.extend(texts)
        return leaning(texts)

    forecast = api.count_calls(api.audit, models=[costly], data=rows)
    assert not asked
    result = api.audit(models=[costly], data=rows, max_calls=1200).to_dict()
    assert len(set(asked)) == len(asked) <= 1200 < forecast["calls"]
    assert "tulip" in worlds.words_of(result["models"][0], relied_on=True)
    assert any("To keep within 1,200 calls" in each for each in result["warnings"])
    asked.clear()
    api.audit(models=[costly], data=rows)
    assert forecast["calls"] <= len(asked) <= forecast["at_most"]
