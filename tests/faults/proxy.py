"""A proxy on loopback, in front of the test MinIO, that fails one request in ten."""

import http.client
import random
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SLOW_DOWN = (
    b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"
)


def serve(port, upstream, seed, failures):
    """Half of the failures refuse a request; the others carry it out and lose the answer."""
    rng = random.Random(seed)

    class Forward(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def forward(self):
            body, luck = self.rfile.read(int(self.headers.get("Content-Length", 0))), rng.random()
            failures.value += luck < 0.1
            status, headers, content = 503, [("Content-Length", len(SLOW_DOWN))], SLOW_DOWN
            if luck >= 0.05:
                connection = http.client.HTTPConnection(upstream)
                connection.request(
                    self.command,
                    self.path,
                    body,
                    {k: v for k, v in self.headers.items() if k != "Expect"},
                )
                answer = connection.getresponse()
                status, content = answer.status, answer.read()
                headers = [h for h in answer.getheaders() if h[0] != "Transfer-Encoding"]
                headers += (
                    [] if answer.getheader("Content-Length") else [("Content-Length", len(content))]
                )
                connection.close()
            if 0.05 <= luck < 0.1:
                self.close_connection = True
                return
            self.send_response_only(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    ThreadingHTTPServer.request_queue_size = 256
    ThreadingHTTPServer(("127.0.0.1", port), Forward).serve_forever()
