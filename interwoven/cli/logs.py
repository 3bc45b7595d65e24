"""Log lines: text for people, or one JSON object a line. Neither lets a name from a feed start a line of its own."""

import json
import logging
import sys
from datetime import UTC, datetime

from interwoven.schemas.settings import Settings
from interwoven.schemas.wording import plain

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else []
        return "\n    ".join(map(plain, [f"{_time_of(record)} {record.levelname} {record.getMessage()}", *trace]))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time_of(record), "level": record.levelname.lower(), "message": record.getMessage()}
        line |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        return json.dumps(line | {"traceback": self.formatException(record.exc_info)} if record.exc_info else line)


def log_with(formatter: logging.Formatter) -> logging.Logger:
    log, handler = logging.getLogger("interwoven"), logging.StreamHandler()
    handler.setFormatter(formatter)
    log.handlers = [handler]
    return log


def start_logging(settings: Settings) -> logging.Logger:
    """For a program that runs unattended."""
    is_text = settings.log_format == "text" if settings.log_format else sys.stderr.isatty()
    log = log_with(TextFormatter() if is_text else JsonFormatter())
    log.setLevel(settings.log_level.upper())
    return log


def _time_of(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
