"""Sign addresses where and when they are read, because tokens expire before a large run ends."""

import importlib
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from cloudmap.errors import InputError

PLANETARY_COMPUTER = "planetary-computer"
_KEPT_SECONDS = 300
_MOST_KEPT = 4096
_PAUSES = (0.2, 1.0, 3.0)

_signed: dict[tuple[str, str], tuple[float, str]] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Signer:
    """The name of a function from an address to a signed one. Only the name travels to workers.

    It is "planetary-computer", or "package.module:function".
    """

    name: str

    def load(self) -> Callable[[str], str]:
        target = "planetary_computer:sign" if self.name == PLANETARY_COMPUTER else self.name
        if not re.fullmatch(r"\w+(\.\w+)*:\w+", target):
            raise InputError(
                f'{self.name!r} is not a signer. Give "{PLANETARY_COMPUTER}", or name a function '
                'from a URL to a signed URL as "package.module:function".'
            )
        module, _, function = target.partition(":")
        try:
            return getattr(importlib.import_module(module), function)
        except (ImportError, AttributeError) as error:
            needed = f"cloudmap-dsm[{self.name}]" if self.name == PLANETARY_COMPUTER else module
            raise InputError(
                f"The signer {self.name!r} cannot be loaded ({error}). "
                f"Install {needed} here and on every worker."
            ) from None

    def sign(self, href: str) -> str:
        """The signed address, which this process reuses for a few minutes."""
        since, signed = _signed.get((self.name, href), (-float("inf"), ""))
        if time.monotonic() - since > _KEPT_SECONDS:
            signed = self._call(href)
            with _lock:
                if len(_signed) >= _MOST_KEPT:
                    _signed.clear()
                _signed[self.name, href] = time.monotonic(), signed
        return signed

    def forget(self, href: str) -> None:
        """Make the next signature a new one."""
        with _lock:
            _signed.pop((self.name, href), None)
        if self.name == PLANETARY_COMPUTER:
            # It would otherwise hand out a refused token until shortly before its stated expiry.
            importlib.import_module("planetary_computer.sas").TOKEN_CACHE.clear()

    def _call(self, href: str) -> str:
        function, pauses = self.load(), list(_PAUSES)
        while True:
            try:
                signed = function(href)
                break
            except Exception as error:  # the user's code; its message may hold a secret
                fault = type(error).__name__
            if not pauses:
                raise InputError(
                    f"The signer {self.name!r} raised {fault} for {href}. "
                    "Check that its service and credentials are within reach of every worker."
                )
            time.sleep(pauses.pop(0))
        if not isinstance(signed, str):
            raise InputError(f"The signer {self.name!r} must return the signed URL as text.")
        return signed
