"""Publishers' files, as stand-ins with their columns."""

import hashlib
import http.server
import shutil
import threading
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
from huggingface_hub import constants

from fairexplain import api
from fairexplain.data import publishers
from fairexplain.data.publishers import PUBLISHERS, WebFile
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.jobs import queue
from fairexplain.workspace.texts import fetch_texts, join_texts, study_texts
from tests.pages import drawn, open_page, the, words
from tests.support import SHARED, bundle_without_texts, need_shared


def annotations(texts):
    votes = {"hatespeech": 2.0, "hate_speech_score": 1.5, "target_race_black": True, "target_race_white": False}
    return pd.DataFrame({"comment_id": range(len(texts)), "text": list(texts), **votes})


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in that serves `file` under any name, and keeps each request's method and token."""
    state = SimpleNamespace(file=tmp_path / "file", requests=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            state.requests.append((self.command, self.headers["Authorization"]))
            content = state.file.read_bytes() if state.file.exists() else b""
            self.send_response(200 if content else 404)
            for header in ("ETag", "X-Repo-Commit"):
                self.send_header(header, hashlib.sha1(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", "stand-in")
        monkeypatch.setitem(PUBLISHERS, "dialect", replace(PUBLISHERS["dialect"], origin=WebFile(url)))
        yield state
        server.shutdown()


@pytest.fixture
def served(hub):
    return hub.file


@pytest.fixture
def textless(tmp_path, monkeypatch, reviews):
    return bundle_without_texts(reviews, tmp_path, monkeypatch)


@pytest.fixture
def tweetless(tmp_path, monkeypatch, reviews):
    return bundle_without_texts(reviews, tmp_path, monkeypatch, "dialect")


def test_fetched_texts_join_by_hash_however_they_are_masked(run, served, textless):
    theirs = "@someone " + textless.tail(810).str.upper()
    pd.concat([annotations(theirs)] * 2).to_parquet(served)
    assert study_texts(open_study("hate-race")) is None
    assert "90.0%" in run("texts", "hate-race").out
    assert study_texts(open_study("hate-race")).to_dict() == theirs.to_dict()


def test_too_few_texts_offer_a_new_study(run, served, textless):
    annotations(textless.head(90)).to_parquet(served)
    result = run("texts", "hate-race")
    assert (result.status, study_texts(open_study("hate-race"))) == (2, None)
    assert "holds 10.0%" in result.err
    assert "--like hate-race" in result.err


def test_a_failed_download_names_its_cause_and_keeps_nothing(run, served):
    assert "answered 404" in run("texts", "hate-race").err
    served.write_text("<html>Sign in</html>")
    assert "is not Measuring Hate Speech" in run("texts", "hate-race").err
    assert study_texts(open_study("hate-race")) is None
    assert "needs a login" in run("texts", "reviews-gender").err


def test_the_hub_is_sent_the_users_token_and_asked_for_a_file_once(hub, textless):
    annotations(textless).to_parquet(hub.file)
    assert fetch_texts(open_study("hate-race")) == fetch_texts(open_study("hate-race"))
    assert [token for method, token in hub.requests if method == "GET"] == ["Bearer stand-in"]


@pytest.mark.parametrize("form", ["fetched", "saved again"])
def test_tweets_are_cleaned_before_they_are_joined(served, tweetless, tmp_path, form):
    study = open_study("dialect")
    tweets = "RT @some_one: " + tweetless + " &amp;\n&#128514; http://t.co/a1"
    table = pd.DataFrame({"class": 2, "tweet": tweets})
    table.to_csv(served)
    table.to_json(tmp_path / "again.json", orient="records")
    assert join_texts(study, fetch_texts(study) if form == "fetched" else tmp_path / "again.json") == 1
    assert study_texts(study).tolist() == ("@user " + tweetless + " & 😂").tolist()


def test_pressing_retrain_fetches_the_texts_and_goes_on(served, small, reviews, tmp_path, monkeypatch, no_workers):
    bundled = tmp_path / "app" / "assets" / "studies" / "dialect"
    shutil.copytree(small.folder, bundled, ignore=shutil.ignore_patterns("texts*"))
    monkeypatch.setattr("fairexplain.workspace.catalog.app_root", lambda: tmp_path / "app")
    app = drawn(the(open_page("retrain", "dialect", **{"lambda": "7.5"}).button, "Retrain").click())
    app = drawn(the(app.button, "Fetch the publisher's file").click())
    assert "the server answered 404" in words(app.error)
    assert not queue.list_jobs()
    pd.DataFrame({"class": 2, "tweet": reviews["text"]}).to_csv(served)
    drawn(drawn(the(app.button, "Fetch the publisher's file").click()))
    assert [job.request.settings.ibm_lambda for job in queue.list_jobs()] == [7.5]


def test_a_page_that_is_not_the_publishers_file_is_not_kept(served, home):
    served.write_text("<html>Sign in</html>")
    with pytest.raises(api.FairexplainError, match="lacks the publisher's columns"):
        fetch_texts(open_study("dialect"))
    assert not list((home / "downloads").iterdir())


def test_texts_come_from_a_named_column_in_a_named_encoding(run, textless, tmp_path):
    pd.DataFrame({"text": "other", "said": textless}).to_csv(tmp_path / "a.csv", encoding="utf-16")
    command = ["texts", "hate-race", "--data", tmp_path / "a.csv", "--encoding", "utf-16"]
    assert "--text-column" in run(*command).err
    assert "100.0%" in run(*command, "--text-column", "said").out


def test_hate_speech_annotations_are_pooled_by_comment(tmp_path):
    rows = [
        (1, "a", 2, 1, 0),
        (1, "a", 2, 1, 0),
        (1, "a", 0, 0, 1),
        (2, "b", 0, 0, 1),
        (3, "c", 1, 1, 0),
        (4, "d", 2, 1, 1),
    ]
    columns = ["comment_id", "text", "hatespeech", "target_race_black", "target_race_white"]
    pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[3:], bool)).to_parquet(tmp_path / "a.parquet")
    assert PUBLISHERS["hate-race"].table(tmp_path / "a.parquet").to_numpy().tolist() == [
        ["a", "hate", "black"],
        ["b", "not hate", "white"],
    ]


@pytest.mark.parametrize("score", ["toxicity", "target"])
def test_civil_comments_are_read_in_pieces(tmp_path, monkeypatch, score):
    monkeypatch.setattr(publishers, "_PIECE_ROWS", 2)
    (tmp_path / "a.csv").write_text(
        f"id,{score},comment_text,male,female\n1,0.5,NA,0,1\n2,0.9,b,,\n3,0.1,c,0.6,0.2\n4,0,d,1,1\n"
    )
    assert PUBLISHERS["toxicity-gender"].table(tmp_path / "a.csv").to_numpy().tolist() == [
        ["NA", "toxic", "female"],
        ["c", "not toxic", "male"],
    ]


def test_a_study_from_the_reviews_file_infers_gender_and_drops_names(run, tmp_path, reviews, backbone):
    names = ['Mary K. Smith "reader"', "john", "A Customer", "", "Casey"] * 80
    stars = [5.0, 1.0, 3.0, 4.0] * 100
    pd.DataFrame({"profileName": names, "review/score": stars, "review/text": reviews["text"].head(400)}).to_csv(
        tmp_path / "b.csv"
    )
    made = run(
        "create",
        "books",
        "--data",
        tmp_path / "b.csv",
        "--like",
        "reviews-gender",
        "--backbone",
        backbone,
        "--set",
        "epochs=1",
    )
    assert made.status == 0
    counts = open_study("books").rows.value_counts(["group", "label"]).to_dict()
    assert counts == {
        (group, label): n for group in ("female", "male") for label, n in (("positive", 40), ("negative", 20))
    }


def test_texts_come_from_the_data_folder_and_stay_in_the_workspace(monkeypatch, tmp_path):
    need_shared()
    monkeypatch.setenv("FAIREXPLAIN_DATA", str(SHARED))
    assert (
        study_texts(open_study("hate-race")).tolist()
        == pd.read_csv(SHARED / "hate-race.csv")["text"].str.strip().tolist()
    )
    monkeypatch.delenv("FAIREXPLAIN_DATA")
    assert study_texts(open_study("hate-race")) is not None
    api.export("hate-race", tmp_path / "out.zip")
    api.import_study(tmp_path / "out.zip", "copy")
    assert study_texts(open_study("copy")) is None, "a publisher's texts are never exported"
