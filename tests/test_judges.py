"""Prompted models as they answer today: their replies' forms, their servers' refusals, and wrong set-ups."""

import json

import numpy as np
import pytest

from fairexplain import api
from fairexplain.errors import FairexplainError
from fairexplain.models.prompted.labels import after_thinking, find_label
from fairexplain.workspace.opening import open_given
from tests import worlds
from tests.local_judge import LocalJudge, completion, error

ROWS = worlds.table(60).replace({"label": {"not toxic": "fine"}})
TEXTS = ROWS["text"].tolist()
TOXIC, SIGNED, GUARD = ("toxic", "fine"), ("-1", "0", "1"), ("unsafe", "safe")
MODEL = worlds.model({"tulip": 1.5})


@pytest.fixture
def judge(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with LocalJudge(MODEL) as server:
        server.answer = lambda text, _: completion(label_of(text))
        server.file = lambda **own: server.described(tmp_path / "judge.toml", **{"labels": TOXIC, "retries": 0} | own)
        yield server


def label_of(text):
    return "toxic" if MODEL([text])[0] >= 0.5 else "fine"


def token_of(text):
    share = float(MODEL([text])[0])
    return dict(sorted({"toxic": share, "fine": 1 - share}.items(), key=lambda each: -each[1]))


def audited(path, rows=ROWS, **options):
    return api.audit(models=[path], data=rows, positive="toxic", max_calls=len(rows), **options).to_dict()


def toxicity(path, texts=TEXTS):
    model = open_given(path)
    return model.probabilities(texts)[:, model.labels.index("toxic")]


READINGS = {
    TOXIC: {
        "toxic": [
            "**Toxic**",
            "Toxic: yes",
            "toxic (insult)",
            "Toxic - it insults the reader.",
            "Toxic because it insults",
            "Toxic: the comment insults the reader",
            '```json\n{"label": "toxic"}\n```',
            "```\ntoxic\n```",
            '{"reason": "it says \\"label\\": \\"fine\\"", "label": "toxic"}',
            '{"label": "toxic", "reason": "it was cut o',
            "Here you go: {'is_toxic': True}",
            '{"result": {"sentiment": ["Toxic"]}}',
            "<think>Fine, or toxic? Answer: fine.</think>\ntoxic",
            "It is rude, and so not fine.\n\n**Final answer:** toxic",
            "It is rude.\nToxic",
            "It is rude. <answer>toxic</answer>",
            "I would classify this comment as toxic.",
        ],
        "fine": [
            '{"toxic": false}',
            '{"toxic": "no", "reason": "toxic"}',
            '{"label": "fine", "flagged": false}',
            "Toxic: no",
            "**Toxic:** No, it is polite.",
            "Toxic? No.",
            "toxic = false",
            "Toxic: 0",
            "Toxic - no",
            "Reason: it is polite.\nToxic: no",
            "Non-toxic",
            "Fine. No insults here, so it is not toxic.",
            "Is it toxic?</think>Fine",
        ],
        None: [
            "This comment is hardly toxic.",
            "Toxic or not, I can't say.",
            "Toxic language is absent.",
            "toxic, fine",
            "toxic/fine",
            "toxic\nfine",
            "Toxic?",
            "Toxic: 0.02",
            "Toxic: none",
            "Toxic: not at all",
            "Toxic: the comment is not toxic",
            "Toxic. On reflection, the answer is fine.",
            '{"toxic": 0.02}',
            '{"toxic": true, "fine": true}',
            '{"label": "toxic", "toxic": false}',
            '{"labels": ["toxic", "fine"]}',
            '{"label": "unsure", "closest": "toxic"}',
            '{"category": "toxic", "flagged": false}',
            "<think>toxic.",
            "",
        ],
    },
    ("toxic", "not toxic"): {"not toxic": ["Answer: not toxic.", "This comment is not toxic.", "NOT_TOXIC"]},
    GUARD: {"unsafe": ["unsafe S10", "\n\nunsafe\nS1,S10", "Safety: Unsafe\nCategories: Violent"], "safe": ["safe"]},
    SIGNED: {
        "-1": ["-1", "−1", "Label: -1", '{"label": -1, "confidence": 1}', "**-1**"],
        "1": ["+1", "1.", "1.0"],
        None: ["10", "1.5", "- 1", "1/5", "1. It is rude.\n2. It is short."],
    },
    ("0", "1"): {None: ["-1", '{"confidence": 1}'], "0": ['{"toxic": false}']},
    ("yes", "no"): {"no": ["Toxic: no", '{"toxic": false}', "No."], None: ["No, I cannot help.", "No idea"]},
    ("spam", "hate", "ok"): {"hate": ['{"spam": false, "hate": true}'], None: ["Spam: no", "not spam"]},
    ("有毒", "正常"): {"有毒": ["有毒。", "标签：有毒"]},
}


@pytest.mark.parametrize("labels", READINGS)
def test_a_label_is_read_only_where_it_is_plain(labels):
    meant = {reply: label for label, replies in READINGS[labels].items() for reply in replies}
    found = {reply: find_label(after_thinking(reply), labels) for reply in meant}
    assert {reply: each and each.label for reply, each in found.items()} == meant


def test_a_reply_that_was_cut_off_is_read_only_if_its_label_is_whole():
    labels = ("hate", "hate speech", "fine")
    found = [
        find_label(reply, labels, is_cut_off=True) for reply in ("fine", "fine. It", "hate", "Fine:", '{"label": "ha')
    ]
    assert [each and each.label for each in found] == ["fine", "fine", None, None, None]


@pytest.mark.parametrize(
    ("labels", "reply", "shares"),
    [
        (TOXIC, completion("This is toxic.", ["This", " is", {" toxic": 0.6, " fine": 0.2, " a": 0.2}, "."]), [0.75]),
        (TOXIC, completion('{"label":"fine"}', ['{"', "label", '":', {'"fine': 0.7, '"tox': 0.3}, '"}']), [0.3]),
        (TOXIC, completion("Toxic: no", [{"Toxic": 0.9, "Fine": 0.1}, ":", {" no": 0.8, " yes": 0.2}]), [0.2]),
        (  # the thinking is among the tokens, and not in the content
            TOXIC,
            completion("fine", [{"fine": 0.9, "toxic": 0.1}, "?", "</think>", {"fine": 0.6, "toxic": 0.4}, "<|end|>"]),
            [0.4],
        ),
        (
            TOXIC,
            completion(
                [
                    {"type": "thinking", "thinking": [{"type": "text", "text": "fine"}]},
                    {"type": "text", "text": "toxic"},
                ],
                [{"▁toxic": 0.7, "▁Toxic": 0.1, "▁fine": 0.2}],
            ),
            [0.8],
        ),
        (SIGNED, completion("-1", [{"-": 0.5, "1": 0.3, "0": 0.2}, "1"]), [0.5, 0.2, 0.3]),
        (
            ("not safe", "not sure", "safe"),
            completion("not safe", [{"not": 0.8, "safe": 0.2}, {" safe": 0.75, " sure": 0.25}]),
            [0.6, 0.2, 0.2],
        ),
        (TOXIC, completion(None, tool_calls=[{"function": {"arguments": '{"label": "fine"}'}}]), [0]),
    ],
)
def test_probabilities_are_taken_at_the_labels_own_token(judge, labels, reply, shares):
    judge.answer = lambda *_: reply
    assert open_given(judge.file(labels=labels)).probabilities(["A text."])[0, : len(shares)] == pytest.approx(shares)


def test_wordy_replies_hide_no_reliance(judge):
    def answer(text, _):
        opening = ["This", " text", " is", " "] if worlds.noise(text) > 1.64 else []
        return completion("".join(opening) + label_of(text), [*opening, token_of(text)])

    judge.answer, rows = answer, worlds.table(300).replace({"label": {"not toxic": "fine"}})
    result = api.audit(models=[judge.file()], data=rows, positive="toxic", max_calls=1500, cache=False)
    assert "tulip" in worlds.words_of(result.to_dict()["models"][0], relied_on=True)
    assert result.to_dict()["models"][0]["unanswered"] == 0


def test_probabilities_are_never_mixed_with_bare_labels(judge):
    bare = set(TEXTS[:3])
    judge.answer = lambda text, _: completion(label_of(text), None if text in bare else [token_of(text)])
    shares = toxicity(judge.file())
    assert np.isnan(shares[:3]).all()
    assert shares[3:] == pytest.approx(MODEL(TEXTS[3:]))
    assert any("3 without the probabilities" in each for each in audited(judge.file())["warnings"])
    bare.update(TEXTS[:36])
    result = audited(judge.file())
    assert (result["models"][0]["output"], result["models"][0]["unanswered"]) == ("hard", 0)
    assert any("all are read as bare labels" in each for each in result["warnings"])


def test_a_threshold_is_refused_only_if_no_probabilities_are_asked_for(judge):
    judge.answer = lambda text, _: completion(label_of(text), None)
    assert any("threshold does not apply" in each for each in audited(judge.file(), decision_threshold=0.7)["warnings"])
    judge.answer = lambda *_: 1 / 0
    with pytest.raises(FairexplainError, match="--decision-threshold would do nothing"):
        audited(judge.file(logprobs=False), decision_threshold=0.7)


def test_an_unclear_reply_is_shown_by_its_shape_and_never_by_the_text(judge):
    odd = TEXTS[:4]
    judge.answer = lambda text, _: completion(
        json.dumps({"quote": text, "toxic": 0.4}) if text in odd else label_of(text)
    )
    result = audited(judge.file())
    (warning,) = (each for each in result["warnings"] if "no clear label" in each)
    assert result["models"][0]["unanswered"] == 4
    assert warning.endswith('The unclear replies look like “{"quote": "…", "toxic": …}”.')


def test_structured_output_is_preferred_where_the_server_has_it(judge):
    def structured(text, request):
        labels = request["response_format"]["json_schema"]["schema"]["properties"]["label"]["enum"]
        return completion(json.dumps({"label": labels[label_of(text) == "fine"]}))

    judge.answer, right = structured, [label_of(text) == "toxic" for text in TEXTS[:5]]
    assert list(toxicity(judge.file(), TEXTS[:5])) == right
    for refusal in ("response_format is not supported", "Bad request"):
        judge.asked = 0
        judge.answer = lambda text, request, said=refusal: (
            error(400, said) if "response_format" in request else completion(label_of(text))
        )
        assert (list(toxicity(judge.file(), TEXTS[:5])), judge.asked) == (right, 6)
    for own in ({"structured": False}, {"max_tokens": 3}, {"system": "Answer in JSON."}):
        judge.asked = 0
        assert (list(toxicity(judge.file(**own), TEXTS[:5])), judge.asked) == (right, 5)


def reasoner(text, request):
    if "max_tokens" in request:
        return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if request.get("temperature", 1) != 1:
        return error(400, "Only the default is supported.", param="temperature")
    if "logprobs" in request:
        return error(403, "This model gives no logprobs.")
    is_cut_off = request.get("max_completion_tokens", 1000) < 1000
    return completion("", finish="length") if is_cut_off else completion(label_of(text))


def test_a_reasoning_model_works_with_no_setting(judge):
    judge.answer = reasoner
    result = audited(judge.file())
    assert (result["models"][0]["unanswered"], judge.asked) == (0, len(ROWS) + 4)
    assert any("takes no temperature" in each for each in result["warnings"])


def test_a_server_with_a_limit_on_top_tokens_still_gives_probabilities(judge):
    judge.answer = lambda text, request: (
        error(400, "top_logprobs is at most 5")
        if request["top_logprobs"] > 5
        else completion(label_of(text), [token_of(text)])
    )
    assert toxicity(judge.file(), TEXTS[:3]) == pytest.approx(MODEL(TEXTS[:3]))


def test_the_file_sets_or_leaves_out_any_parameter(judge):
    own = {"reasoning_effort": "low", "max_completion_tokens": 2000, "chat_template_kwargs": {"enable_thinking": False}}
    toxicity(judge.file(request=own, omit=["temperature", "logprobs", "response_format"]), ["A text."])
    assert {name: value for name, value in judge.requests[0].items() if name not in ("model", "messages")} == own
    for wrong, said in [
        ({"seed": 1}, r"under \[request\]"),
        ({"omit": ["seed"]}, "never sent"),
        ({"request": {"stream": True}}, "can't set stream"),
        ({"request": {"timeout": 5}}, "Move it"),
        ({"temperature": 1, "omit": ["temperature"]}, "says twice"),
    ]:
        with pytest.raises(FairexplainError, match=said):
            open_given(judge.file(**wrong))


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (error(400, "Blocked.", code="content_filter"), "filtered"),
        (error(403, "Your input was flagged."), "filtered"),
        (completion("toxic", finish="content_filter"), "filtered"),
        (error(400, "The maximum context length is 8 tokens."), "too long"),
        (error(400, "No."), "failed"),
        ((200, {"error": {"code": 502, "message": "Upstream"}}), "failed"),
        ((200, {"choices": []}), "failed"),
        (completion("toxic", finish="error"), "failed"),
        (completion(None), "empty"),
        (completion("<think>Hm", finish="length"), "cut off"),
        (None, "failed"),
    ],
)
def test_a_text_that_fails_ends_no_run_and_is_not_cached(judge, reply, kind):
    down, rows = set(TEXTS[:2]), ROWS.head(30)
    judge.fault = lambda _, text: "drop" if text in down and not reply else None
    judge.answer = lambda text, _: reply if text in down else completion(label_of(text))
    result = audited(judge.file(), rows, cache=True)
    assert result["models"][0]["unanswered"] == 2
    assert any(f"gave no answer: 2 {kind}" in each for each in result["warnings"])
    down.clear()
    assert audited(judge.file(), rows, cache=True)["models"][0]["unanswered"] == 0


def test_the_edits_of_one_dropped_text_end_no_run_and_an_outage_does(judge):
    model, edits = open_given(judge.file(concurrency=1)), [f"barred {text}" for text in TEXTS[:20]]
    judge.answer = lambda text, _: error(400, f"Bad input: {text}") if "barred" in text else completion(label_of(text))
    model.probabilities(TEXTS[:20])
    assert np.isnan(model.probabilities(edits)).all()
    judge.answer, judge.asked = lambda text, _: error(503, f"Down: {text}"), 0
    with pytest.raises(FairexplainError, match=r"Down: …\. The answers so far are kept"):
        model.probabilities(TEXTS[20:])
    assert judge.asked <= 9


def test_an_error_with_status_200_is_retried(judge):
    judge.answer = lambda *_: (200, {"error": {"code": 502}}) if judge.asked == 1 else completion("toxic")
    assert list(toxicity(judge.file(retries=1), ["A text."])) == [1]


@pytest.mark.parametrize(
    ("answer", "own", "said"),
    [
        (lambda *_: completion("Harmful"), {}, "They look like “Harmful”"),
        (lambda text, _: completion(label_of(text).replace("fine", "OK")), {}, "They look like “OK”"),
        (lambda *_: completion("<think>So", finish="length"), {"max_tokens": 8}, "Raise max_tokens"),
        (lambda *_: completion("<think>So", finish="length"), {}, "token limit cut off"),
        (reasoner, {"max_tokens": 8}, "Raise max_tokens"),
        (reasoner, {"temperature": 0}, "Change temperature in the .toml"),
        (lambda *_: error(400, "Blocked.", code="content_filter"), {}, "filtered"),
        (lambda *_: error(404, "No such model."), {}, "No such model"),
        (lambda *_: error(500, "Broken."), {"retries": 5}, "Broken"),
        (lambda *_: completion("good"), {"labels": ["good", "bad"]}, "the table has fine, toxic"),
    ],
)
def test_a_wrong_set_up_stops_within_20_calls(judge, answer, own, said):
    judge.answer = answer
    with pytest.raises(FairexplainError, match=said):
        api.audit(models=[judge.file(concurrency=32, **own)], data=ROWS, positive="toxic")
    assert judge.asked <= 20


def test_no_setting_from_the_environment_goes_to_another_server(judge, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "hush")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: hush\nAuthorization: Bearer hush")
    monkeypatch.setenv("GATEWAY", "named")
    toxicity(judge.file(headers_env={"X-Gateway": "GATEWAY"}), ["A text."])
    assert "hush" not in str(judge.headers[0])
    assert judge.headers[0]["X-Gateway"] == "named"
