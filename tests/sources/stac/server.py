"""A troublesome STAC API on loopback, in a process of its own.

It pages by five, ignores the tests of a search, and answers every seventh request with 503. Its
assets are objects in S3, served to holders of a token that expires after a few requests.
"""

import contextlib
import itertools
import json
import re
import subprocess
import sys
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PAGE, USES, UNLUCKY = 5, 6, 7
SECRET = "s3cr3t"
ABILITIES = [
    f"https://api.stacspec.org/v1.0.0/{n}" for n in ("core", "item-search", "item-search#query")
]


def sign(href):
    """The signer that jobs name. It fails on a 503, as a user's plain function would."""
    with urllib.request.urlopen(f"http://{urlsplit(href).netloc}/token") as reply:
        return f"{href}?ticket={json.load(reply)['token']}"


class Api:
    def __init__(self, url):
        self.url = url

    def configure(self, **state):
        urllib.request.urlopen(f"{self.url}/state", json.dumps(state).encode()).close()

    @property
    def state(self):
        with urllib.request.urlopen(f"{self.url}/state") as reply:
            return json.load(reply)


@contextlib.contextmanager
def serve():
    process = subprocess.Popen([sys.executable, Path(__file__)], stdout=subprocess.PIPE, text=True)
    with process:
        try:
            yield Api(f"http://127.0.0.1:{int(process.stdout.readline())}")
        finally:
            process.kill()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, server = urlsplit(self.path).path, self.server
        self.asked = {key: value[0] for key, value in parse_qs(urlsplit(self.path).query).items()}
        if self.command == "POST":
            self.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if path == "/state":
            if self.command == "POST":
                server.state = {
                    "items": [],
                    "method": "POST",
                    "statuses": Counter(),
                    "searches": [],
                }
                server.state |= self.asked
            return self.send(200, server.state)
        if next(server.requests) % UNLUCKY == 0 or (path == "/search" and server.state.get("down")):
            return self.send(503, {"description": "busy"})
        route = {"": self.root, "search": self.search, "token": self.token, "assets": self.asset}
        return route.get(path.split("/")[1], lambda: self.send(404, {}))()

    do_HEAD = do_POST = do_GET

    @property
    def search_link(self):
        href = f"http://{self.headers['Host']}/search"
        return {"href": href, "type": "application/geo+json", "method": self.server.state["method"]}

    def root(self):
        links = [{"rel": "search", **self.search_link}]
        abilities = self.server.state.get("abilities", ABILITIES)
        self.send(200, {"type": "Catalog", "id": "test", "conformsTo": abilities, "links": links})

    def search(self):
        state, start = self.server.state, int(self.asked.get("start", 0))
        if self.command != (state["method"] or "GET"):
            return self.send(405, {})
        state["searches"].append(self.asked)
        following = 0 if state.get("endless") else start + PAGE
        link = {
            "rel": "next",
            **self.search_link,
            "method": self.command,
            "body": {"start": following},
            "merge": True,
        }
        if self.command == "GET":
            link["href"] += f"?start={following}"
        links = [link] * (following < len(state["items"]))
        features = state["items"][start : start + PAGE]
        return self.send(200, {"type": "FeatureCollection", "features": features, "links": links})

    def token(self):
        token = f"{SECRET}{next(self.server.requests)}"
        self.server.uses[token] = USES
        self.send(200, {"token": token, "msft:expiry": "2100-01-01T00:00:00Z"})

    def asset(self):
        import s3fs

        self.server.uses[self.asked.get("ticket")] -= 1
        if self.server.uses[self.asked.get("ticket")] < 0:
            return self.send(403, {})
        try:
            content = s3fs.S3FileSystem().cat_file(
                urlsplit(self.path).path.removeprefix("/assets/")
            )
        except FileNotFoundError:
            return self.send(404, {})
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.send(200, content)
        first, last = int(wanted[1]), min(int(wanted[2]), len(content) - 1)
        return self.send(206, content[first : last + 1], f"bytes {first}-{last}/{len(content)}")

    def send(self, status, content, part=None):
        self.server.state["statuses"][str(status)] += 1
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Accept-Ranges", "bytes")
        if part:
            self.send_header("Content-Range", part)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.uses = itertools.count(1), Counter()
        print(httpd.server_port, flush=True)
        httpd.serve_forever()
