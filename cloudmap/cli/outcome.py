"""How a command ends: its result on standard output, or one message and an exit status."""

import contextlib
import dataclasses
import json
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import typer

from cloudmap.errors import CloudmapError, InputError, redact

INPUT_FAULT, OTHER_FAULT = 2, 1


def show(result: Any, as_json: bool, describe: Callable[[Any], str]) -> None:
    print(json.dumps(dataclasses.asdict(result)) if as_json else describe(result))


def _print_error(message: str) -> None:
    print(message if message.startswith("Traceback") else f"Error: {message}", file=sys.stderr)


@contextlib.contextmanager
def failures(as_json: bool, log: Callable[[str], None] = _print_error) -> Iterator[None]:
    """Turn an error into a message. SIGTERM stops a command as cleanly as Ctrl-C does."""

    def fail(message: str, status: int = OTHER_FAULT) -> NoReturn:
        log(redact(message))
        if as_json:
            print(json.dumps({"error": redact(message), "status": status}))
        raise typer.Exit(status)

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except CloudmapError as error:
        fail(str(error), INPUT_FAULT if isinstance(error, InputError) else OTHER_FAULT)
    except KeyboardInterrupt:
        fail("Stopped. Finished work is kept: run again to resume.")
    except OSError as error:
        fail(f"{error}. Finished work is kept: once that is mended, run again to resume.")
    except Exception as error:
        log(redact(traceback.format_exc()))
        fail(f"{type(error).__name__}: {error}")
    finally:
        signal.signal(signal.SIGTERM, before)
