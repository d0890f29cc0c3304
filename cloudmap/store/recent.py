"""The chunks that this process last took parts of, so that halos do not fetch each of them nine times.

A chunk's address holds its cube's key, so what is remembered cannot be stale.
"""

import threading
from collections import OrderedDict

MOST_BYTES = 96 << 20


class Recent:
    """Contents by address. Those used longest ago give way. Any thread may call it."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._room, self._lock = most_bytes, threading.Lock()
        self._contents: OrderedDict[str, bytes] = OrderedDict()

    def get(self, address: str) -> bytes | None:
        return self._contents.get(address)

    def keep(self, address: str, content: bytes) -> None:
        with self._lock:
            self._room += len(self._contents.get(address, b"")) - len(content)
            self._contents[address] = content
            self._contents.move_to_end(address)
            while self._room < 0:
                self._room += len(self._contents.popitem(last=False)[1])


CHUNKS = Recent()
