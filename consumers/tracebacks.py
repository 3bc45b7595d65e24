"""Logs contained exceptions. A fault that every asset shares must not flood the log."""

import logging

# For the life of a process: enough to show which assets a fault strikes.
MOST_TRACEBACKS = 100


class Tracebacks:
    def __init__(self, log: logging.Logger) -> None:
        self._log, self._count = log, 0

    def add(self, outcome: str, asset: str | None, error: Exception) -> None:
        if self._count < MOST_TRACEBACKS:
            self._count += 1
            fields = {"event": "failure", "asset": asset}
            self._log.error("%s after an exception", outcome, exc_info=error, extra=fields)
