"""Logs for a person, or one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from barncount.server.app.settings import Settings


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "frame": getattr(record, "frame", None),
            "error": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})


def start_logging(settings: Settings) -> None:
    handler, plain = (
        logging.StreamHandler(),
        logging.Formatter("%(asctime)s %(levelname)s %(message)s"),
    )
    handler.setFormatter(_JsonFormatter() if settings.log_format == "json" else plain)
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("barncount").setLevel(settings.log_level.upper())
