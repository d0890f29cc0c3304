"""The cloudmap command. Heavy libraries load only once a command runs."""

from cloudmap.cli.commands import main

__all__ = ["main"]
