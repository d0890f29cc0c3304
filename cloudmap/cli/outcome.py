"""How a command ends: its result on standard output, or one message and an exit status."""

import contextlib
import dataclasses
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import typer

from cloudmap.errors import CloudmapError, InputError, redact

INPUT_FAULT, OTHER_FAULT = 2, 1


def show(result: Any, as_json: bool, describe: Callable[[Any], str]) -> None:
    print(json.dumps(dataclasses.asdict(result)) if as_json else describe(result))


@contextlib.contextmanager
def failures(as_json: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _fail(str(error), INPUT_FAULT, as_json)
    except CloudmapError as error:
        _fail(str(error), OTHER_FAULT, as_json)
    except KeyboardInterrupt:
        _fail("Stopped. Finished work is kept: run again to resume.", OTHER_FAULT, as_json)
    except OSError as error:
        _fail(
            f"{error}. Finished work is kept: once that is mended, run again to resume.",
            OTHER_FAULT,
            as_json,
        )
    except Exception as error:
        print(redact(traceback.format_exc()), file=sys.stderr)
        _fail(f"{type(error).__name__}: {error}", OTHER_FAULT, as_json)


def _fail(message: str, status: int, as_json: bool) -> NoReturn:
    print(f"Error: {redact(message)}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": redact(message), "status": status}))
    raise typer.Exit(status)
