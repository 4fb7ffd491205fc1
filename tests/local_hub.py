"""A stand-in for the model hub, which serves folders from this machine."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.stand_in_server import StandInServer


class LocalHub(StandInServer):
    def __init__(self):
        super().__init__(_Handler)
        self.commits = {}  # (name, revision): (commit, folder)
        self.requests = []
        self.fault = None  # "hang", "drop", or a status and the hub's error code
        self.download_fault = None  # "hang" or "drop", once the weights have begun to come

    def publish(self, name, folder):
        commit = hashlib.sha1(str(folder).encode()).hexdigest()
        self.commits[name, "main"] = self.commits[name, commit] = commit, Path(folder)
        return commit


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if hub.download_fault and self.command == "GET" and path.endswith(".safetensors"):
            self._reply(*self._find(path), cut=True)
            if hub.download_fault == "hang":
                hub.closing.wait()
        elif hub.fault == "hang":
            hub.closing.wait()
        elif hub.fault is None:
            self._reply(*self._find(path))
        elif hub.fault != "drop":
            self._reply(hub.fault[0], {"X-Error-Code": hub.fault[1]}, b"")

    do_HEAD = do_POST = do_GET

    def _find(self, path):
        # OWNER/NAME/resolve/REVISION/FILE, or OWNER/NAME/tree/REVISION under the API
        owner, name, action, revision, file = [*path.removeprefix("/api/models").split("/", 5)[1:], *[""] * 4][:5]
        if (key := (f"{owner}/{name}", revision)) not in self.server.commits:
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        commit, folder = self.server.commits[key]
        if action == "tree" and not file:
            listing = [{"type": "file", "path": each.name, "size": 1, "oid": commit} for each in folder.iterdir()]
            return 200, {}, json.dumps(listing).encode()
        if not (folder / file).is_file():
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        body = (folder / file).read_bytes()
        return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(body).hexdigest()}, body

    def _reply(self, status, headers, body, cut=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(b"" if cut else body)

    def log_message(self, *_):
        pass
