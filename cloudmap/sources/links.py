"""Relative links, in a job file or a catalogue."""

import os
from urllib.parse import urljoin


def resolve(href: str, base: str) -> str:
    """A link's target, given the place of the document that holds it."""
    if "://" in href:
        return href.removeprefix("file://")
    if "://" not in base:
        return os.path.normpath(os.path.join(os.path.dirname(base), href))
    # urljoin resolves ".." only for schemes that it knows.
    scheme, _, rest = base.partition("://")
    return scheme + urljoin(f"https://{rest}", href).removeprefix("https")
