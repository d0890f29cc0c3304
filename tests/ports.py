"""Ports on loopback for servers that must be told theirs before they start."""

import socket
import sys

_held = []


def free_port():
    """On Linux it stays bound without listening, so that the system gives it to nobody else.

    Connections to it are refused until a server binds it with SO_REUSEADDR, as servers do.
    """
    probe = socket.socket()
    probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
    if sys.platform == "linux":
        _held.append(probe)
    else:
        probe.close()
    return port
