"""Logs as one JSON object a line, on stderr."""

import json
import logging
from datetime import UTC, datetime

_log = logging.getLogger("aateam_server")


def event(name: str, level: int = logging.INFO, **fields: object) -> None:
    _log.log(level, name, extra={"fields": fields})


def configure(level: str | None) -> None:
    if level:
        handler = logging.StreamHandler()
        handler.setFormatter(_JsonLines())
        logging.basicConfig(handlers=[handler], force=True)
        _log.setLevel(level.upper())


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)
