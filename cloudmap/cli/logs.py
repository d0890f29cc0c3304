"""Logs for a program to read: everything on standard error as one JSON object a line."""

import logging

from cloudmap.cluster.progress import JsonLines, log_json


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log_json(record.levelname.lower(), self.format(record), logger=record.name)


def json_logs() -> JsonLines:
    """Send the libraries' warnings the same way as the run's own progress."""
    import distributed  # noqa: F401 (it installs its own handler on import)

    logging.captureWarnings(True)
    logging.basicConfig(handlers=[_Handler()], format="%(message)s", force=True)
    logging.getLogger("distributed").handlers = [_Handler(logging.WARNING)]
    return JsonLines()


def log_error(message: str) -> None:
    log_json("error", message)
