"""A file server on loopback that answers range requests, with TLS on request."""

import contextlib
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.wfile.write(self.answer())

    def answer(self):
        path = Path(sys.argv[1], urlsplit(self.path).path.lstrip("/"))
        if not path.is_file():
            self.send_response(404)
            self.end_headers()
            return b""
        content = path.read_bytes()
        if asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            start, end = int(asked[1]), min(int(asked[2]), len(content) - 1)
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {start}-{end}/{len(content)}")
            content = content[start : end + 1]
        else:
            self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{path.stat().st_mtime_ns}"')
        self.end_headers()
        return content

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(folder, certificate=None):
    """Yields the folder's URL. The server has its own process, since GDAL may hold the GIL."""
    command = [sys.executable, __file__, str(folder), *([str(certificate)] if certificate else [])]
    with subprocess.Popen(
        [command[0], "-P", *command[1:]], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


if __name__ == "__main__":
    import ssl

    listener = ThreadingHTTPServer(("127.0.0.1", 0), Files)
    if len(sys.argv) > 2:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[2])
        listener.socket = context.wrap_socket(listener.socket, server_side=True)
    print(listener.server_port, flush=True)
    listener.serve_forever()
