"""The shell of every page: one file that works offline, and in which names stay text."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from cloudmap.report import wording

TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, /, *, script: str | None = None, **values: object) -> str:
    """Fill a template of ``templates/``, with every value escaped.

    A whole page extends "page.html", and fills its blocks ``title`` and ``body``. Its policy lets the
    browser fetch nothing and run no script but ``script``, the name of a file among the templates.
    """
    code = (TEMPLATES / script).read_text("utf-8") if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return _environment().get_template(template).render(values, code=Markup(code), digest=digest)


def data_url(content: bytes, media_type: str = "image/png") -> Markup:
    # Base64 holds nothing to escape, and marking it so spares a pass over megabytes.
    return Markup(f"data:{media_type};base64,{base64.b64encode(content).decode()}")


def figure(content: bytes, caption: str, media_type: str = "image/png") -> Markup:
    """A PNG, or an SVG with ``media_type`` "image/svg+xml", as a figure that fits the page's width."""
    return Markup('<figure><img src="{0}" alt="{1}"><figcaption>{1}</figcaption></figure>').format(
        data_url(content, media_type), caption
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # each template runs once or twice, so compiling it is the larger cost
    )
    environment.filters |= {
        "number": wording.number,
        "fixed": wording.fixed,
        "share": wording.share,
    }
    environment.globals["style"] = Markup((TEMPLATES / "page.css").read_text("utf-8"))
    return environment
