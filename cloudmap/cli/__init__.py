"""The cloudmap command. Heavy libraries load only once a command runs."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

import cloudmap
from cloudmap.cli import commands


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cloudmap {cloudmap.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Maps of soil properties with honest uncertainty, from soil samples and raster covariates."""


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command()(
            getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
        )
    return app


def main() -> None:
    # Searching the imported libraries for garbage took a sixth of a short command, and again at its end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        application()(prog_name="cloudmap")
    except SystemExit as end:
        if isinstance(end.code, int) and end.code:
            # All is closed by now, but Python would wait for a thread whose server has stalled.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(end.code)
        raise
