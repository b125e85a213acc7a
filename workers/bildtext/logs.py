"""Logging on stderr: text for interactive commands, JSON lines for long-running processes.

bildtext's own messages identify items by guid and never quote them. Messages of libraries and exceptions may quote
anything, so only the parts that cannot contain wire text are logged.
"""

import json
import logging
import re
import sys
import threading
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from types import TracebackType
from typing import override
from urllib.parse import unquote

lazy from pydantic import SecretStr

from bildtext.errors import BildtextError
lazy from bildtext.settings import Settings

log = logging.getLogger(__name__)

_MASK = "***"
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]{0,200}:([^/\s]{1,500})@")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_REPEAT_INTERVAL_SECONDS = 5

_secrets: list[str] = []


def register_secret(secret: str) -> None:
    """Mask `secret` in all later log output. If it is a URL with a password, mask the password on its own too."""
    passwords = [
        spelling for password in _PASSWORD_IN_URL.findall(secret) for spelling in (password, unquote(password))
    ]
    _secrets[:] = sorted({*_secrets, secret, *passwords} - {""}, key=len, reverse=True)


def register_settings_secrets(settings: Settings) -> None:
    """Mask the value of every `SecretStr` setting in all later log output."""
    for _, value in settings:
        if isinstance(value, SecretStr):
            register_secret(value.get_secret_value())


def redact_secrets(text: str) -> str:
    """Return `text` with every registered secret, and the credentials of any URL, replaced by "***"."""
    for secret in _secrets:
        text = text.replace(secret, _MASK)
    return _PASSWORD_IN_URL.sub(f"://{_MASK}@", text)


def describe_error(error: BaseException | None) -> str:
    """Return a description of `error` that cannot contain wire text.

    That is the message of a `BildtextError`, the type and `strerror` of an `OSError`, and otherwise only the type name.
    """
    if isinstance(error, BildtextError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    return type(error).__name__


class JsonLinesFormatter(logging.Formatter):
    """Formats a log record as one JSON line. The `extra` values of bildtext's own records become fields."""

    @override
    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _format_message(record),
        }
        if _is_bildtext_record(record):
            fields |= {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        if record.exc_info and record.exc_info[1]:
            fields |= {"error": redact_secrets(describe_error(record.exc_info[1])), "traceback": _format_frames(record)}
        return json.dumps(fields, default=_sanitize_value)


def _is_bildtext_record(record: logging.LogRecord) -> bool:
    return record.name.startswith("bildtext")


def _format_message(record: logging.LogRecord) -> str:
    """Return the record's message with secrets redacted.

    Of a library's record, only the first line is kept, and the arguments are sanitized.
    """
    if _is_bildtext_record(record):
        return redact_secrets(record.getMessage())
    message = str(_sanitize_value(record.msg))
    if record.args:
        with suppress(TypeError):  # the format string has named placeholders
            message %= tuple(map(_sanitize_value, record.args if isinstance(record.args, tuple) else [record.args]))
    return redact_secrets(message).strip().partition("\n")[0]  # asyncio quotes its exception on the following lines


def _format_frames(record: logging.LogRecord) -> list[str]:
    """Return "file:line in function" for each frame of the record's traceback, without source text or values."""
    frames = traceback.extract_tb(record.exc_info[2] if record.exc_info else None)
    return [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]


def _sanitize_value(value: object) -> object:
    """Return a loggable form of `value`: a scalar unchanged, an exception's description, or else "<type name>".

    Libraries pass whole Kafka messages, requests and exceptions as log arguments.
    """
    if isinstance(value, BaseException):
        return describe_error(value)
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"


class _TextFormatter(logging.Formatter):
    """Formats a log record as its message, followed by one indented line per traceback frame."""

    @override
    def format(self, record: logging.LogRecord) -> str:
        return "\n  ".join([_format_message(record), *_format_frames(record)])


class _KafkaRepeatFilter(logging.Filter):
    """Rate-limits each log statement of aiokafka, which logs ten failed connection attempts per second."""

    def __init__(self) -> None:
        super().__init__()
        self._last_logged_at: dict[tuple[str, int], float] = {}

    @override
    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        call_site = record.name, record.lineno
        if record.created - self._last_logged_at.get(call_site, 0) < _REPEAT_INTERVAL_SECONDS:
            return False
        self._last_logged_at[call_site] = record.created
        return True


def configure_logging(*, as_json: bool, level: int = logging.INFO) -> None:
    """Send log output to stderr as JSON lines or text, unless the root logger already has a handler.

    `level` applies to bildtext's own loggers. With JSON, libraries log from WARNING upwards, and Python warnings and
    uncaught exceptions are logged too. With text, libraries log only at CRITICAL.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLinesFormatter() if as_json else _TextFormatter())
    handler.addFilter(_KafkaRepeatFilter())
    logging.basicConfig(level=logging.WARNING if as_json else logging.CRITICAL, handlers=[handler])
    logging.getLogger("bildtext").setLevel(level)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    if is_json_logging():
        logging.captureWarnings(True)
        sys.excepthook = _log_uncaught_exception
        threading.excepthook = lambda hook: _log_uncaught_exception(hook.exc_type, hook.exc_value, hook.exc_traceback)


def is_json_logging() -> bool:
    """Return True if this process logs JSON lines."""
    return any(isinstance(handler.formatter, JsonLinesFormatter) for handler in logging.getLogger().handlers)


def _log_uncaught_exception(
    error_type: type[BaseException], error: BaseException | None, _: TracebackType | None
) -> None:
    """Log an uncaught exception at CRITICAL. This replaces the default hooks, which print the exception's message."""
    log.critical("bildtext failed with %s", error_type.__name__, exc_info=error)
