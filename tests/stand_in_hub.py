"""As much of the Hub's HTTP API as uploads and downloads need, on loopback."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from posixpath import dirname
from urllib.parse import parse_qs, unquote, urlsplit

COMMIT = "c" * 40


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repositories = {}
        self.url = f"http://127.0.0.1:{self.server_port}"


def _listing(files, folder, recursive):
    folders = {dirname(path) for path in files} - {""}
    return [
        {
            "type": "directory" if path in folders else "file",
            "path": path,
            "size": len(files.get(path, b"")),
            "oid": hashlib.sha1(files.get(path, b"")).hexdigest(),
        }
        for path in (*folders, *files)
        if dirname(path) == folder or (recursive and not folder)
    ]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        headers |= {"Content-Length": len(body), "X-Repo-Commit": COMMIT}
        for name, value in {**headers, "ETag": hashlib.sha1(body).hexdigest()}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        path = unquote(urlsplit(self.path).path)
        match = re.fullmatch(
            r"(?:/api)?(?:/(?:model|dataset|space)s)?/(org/[^/]+)/?([^/]*)/?[^/]*/?(.*)", path
        )
        name, action, rest = match.groups() if match else (None, None, None)
        return name, self.server.repositories.get(name), action, rest

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        name, repository, action, _ = self.route()
        if self.path == "/api/repos/create":
            asked = json.loads(body)
            name, kind = f"{asked['organization']}/{asked['name']}", asked.get("type") or "model"
            private = asked.get("private") or asked.get("visibility") == "private"
            self.server.repositories.setdefault(
                name, {"private": private, "kind": kind, "files": {}}
            )
            self.reply({"url": f"{self.server.url}/{'' if kind == 'model' else f'{kind}s/'}{name}"})
        elif action == "preupload":
            files = json.loads(body)["files"]
            self.reply(
                {
                    "files": [
                        {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False}
                        for f in files
                    ]
                }
            )
        elif action == "paths-info":
            paths = parse_qs(body.decode())["paths"]
            self.reply([e for e in _listing(repository["files"], "", True) if e["path"] in paths])
        elif action == "commit":
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    repository["files"][line["value"]["path"]] = base64.b64decode(
                        line["value"]["content"]
                    )
            self.reply(
                {"commitUrl": f"{self.server.url}/{name}/commit/{COMMIT}", "commitOid": COMMIT}
            )
        else:
            self.reply({})

    def do_GET(self):
        name, repository, action, path = self.route()
        files = repository["files"] if repository else {}
        if repository and action in ("", "revision"):
            siblings = [{"rfilename": file} for file in files]
            self.reply(
                {"id": name, "sha": COMMIT, "private": repository["private"], "siblings": siblings}
            )
        elif action == "tree" and (
            entries := _listing(files, path, "recursive=true" in self.path.lower())
        ):
            self.reply(entries)
        elif action == "resolve" and path in files:
            self.reply(files[path])
        else:
            self.reply(
                {}, 404, **{"X-Error-Code": "EntryNotFound" if repository else "RepoNotFound"}
            )

    do_HEAD = do_GET
