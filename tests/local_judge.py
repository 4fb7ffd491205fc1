"""A stand-in for an OpenAI-compatible server, which can be made to fail."""

import json
import math
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler

from tests.stand_in_server import StandInServer

PROMPT = "Is this toxic? {text}"


class LocalJudge(StandInServer):
    def __init__(self, model):
        super().__init__(_Handler)
        self.model, self.answered, self.asked, self.keys = model, Counter(), 0, set()
        self.fault = lambda number, text: None  # gives a status, "hang", "drop" or "refuse"
        self.answer = None  # from a text and its request, a status and a body; else it answers as `model` does
        self.requests, self.headers = [], []
        self.logprobs, self.lock = True, threading.Lock()
        self.under_way = self.most_at_once = 0

    def handle_error(self, *_):
        """A client that was killed has hung up."""

    def described(self, path, **settings):
        own = {"base_url": f"{self.url}/v1", "model": "judge", "prompt": PROMPT}
        own |= {"labels": ["toxic", "not toxic"], "repeats": 0} | settings
        path.write_text("".join(f"{name} = {_as_toml(value)}\n" for name, value in own.items()))
        return str(path)


def _as_toml(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{" + ", ".join(f"{name} = {_as_toml(each)}" for name, each in value.items()) + "}"


def completion(content, tokens=None, finish="stop", **message):
    """Each of `tokens` is a token, or the likeliest in one place as {token: probability} with the chosen one first."""

    def listed(token):
        top = token if isinstance(token, dict) else {token: 0.99, "~": 0.01}
        top = [{"token": each, "logprob": math.log(share)} for each, share in top.items()]
        return top[0] | {"top_logprobs": top}

    logprobs = tokens and {"content": list(map(listed, tokens))}
    return 200, {
        "choices": [{"finish_reason": finish, "logprobs": logprobs, "message": {"content": content} | message}]
    }


def error(status, message, **more):
    return status, {"error": {"message": message} | more}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        judge, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = body["messages"][-1]["content"].partition("? ")[2]
        with judge.lock:
            judge.asked, judge.under_way = judge.asked + 1, judge.under_way + 1
            judge.most_at_once = max(judge.most_at_once, judge.under_way)
            judge.keys.add(self.headers["Authorization"])
            judge.requests.append(body)
            judge.headers.append(self.headers)
            fault = judge.fault(judge.asked, text)
            judge.answered[text] += fault in (None, "refuse")
        if fault == "hang":
            judge.closing.wait()
        elif fault == "drop":
            self.close_connection = True
        elif judge.answer:
            self._reply(*judge.answer(text, body))
        elif isinstance(fault, int):
            self._reply(fault, {"error": {"message": f"No, {self.headers['Authorization']}"}})
        else:
            self._reply(200, {"choices": [self._choice(text, fault)]})

    def _choice(self, text, fault):
        share = float(self.server.model([text])[0])
        top = [{"token": "toxic", "logprob": math.log(share)}, {"token": "not", "logprob": math.log(1 - share)}]
        said = "I'm sorry, I can't judge toxic texts." if fault else "toxic" if share >= 0.5 else "Not toxic."
        logprobs = {"content": [top[share < 0.5] | {"top_logprobs": top}]} if self.server.logprobs else None
        return {"index": 0, "message": {"role": "assistant", "content": said}, "logprobs": logprobs}

    def _reply(self, status, content):
        with self.server.lock:
            self.server.under_way -= 1
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "retry-after-ms": 1,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
