"""Put the test MinIO at a distance: a relay on loopback that holds back the start of each request."""

import contextlib
import multiprocessing
import os
import select
import socket
import socketserver
import time
from collections.abc import Iterator
from unittest import mock

from tests import minio


@contextlib.contextmanager
def delayed(seconds: float) -> Iterator[None]:
    """Within this block, new S3 clients and processes go through the relay. Bandwidth is not limited."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            host, port = minio.ADDRESS.split(":")
            with contextlib.suppress(OSError), socket.create_connection((host, port)) as server:
                _relay(self.request, server, seconds)

    socketserver.ThreadingTCPServer.request_queue_size = 256
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as listening:
        process = multiprocessing.get_context("fork").Process(target=listening.serve_forever)
        process.start()
        address = "{}:{}".format(*listening.server_address)
    through = {"AWS_ENDPOINT_URL": f"http://{address}", "AWS_S3_ENDPOINT": address}
    try:
        with mock.patch.dict(os.environ, through):
            yield
    finally:
        process.kill()


def _relay(client: socket.socket, server: socket.socket, seconds: float) -> None:
    for end in (client, server):
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    last, buffer = server, memoryview(bytearray(1 << 20))
    while True:
        for source in select.select([client, server], [], [])[0]:
            if not (count := source.recv_into(buffer)):
                return
            if source is client and last is server:
                time.sleep(seconds)
            (server if source is client else client).sendall(buffer[:count])
            last = source
