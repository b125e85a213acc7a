"""Errors for rejected input. Their messages never quote content, which may be embargoed."""

from dataclasses import dataclass
from enum import StrEnum
from typing import override

from bildtext.errors import BadInputError
from bildtext.wire.parsing.limits import MAX_ITEMS, MEGABYTE


class ErrorCode(StrEnum):
    """Why input was rejected. The values appear in dead letters, metrics and the desk's API."""

    UNREADABLE = "unreadable"
    UNKNOWN_FORMAT = "unknown_format"
    TOO_LARGE = "too_large"
    UNSAFE = "unsafe"
    BAD_XML = "bad_xml"
    BAD_JSON = "bad_json"
    BAD_ZIP = "bad_zip"
    BAD_PICTURE = "bad_picture"
    BAD_ITEM = "bad_item"


@dataclass(frozen=True, slots=True)
class ParseFailure:
    """A report of rejected input. The desk's API serialises it under these field names."""

    name: str
    """The name of the rejected file, in printable characters."""
    cause: str
    """The error message."""
    code: ErrorCode

    @override
    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class ParseError(BadInputError):
    """Raised for input that is malformed, unsafe or over a limit."""

    def __init__(self, code: ErrorCode, error_message: str) -> None:
        super().__init__(code, error_message)
        self.code = code
        self.error_message = error_message

    @override
    def __str__(self) -> str:
        return self.error_message

    def to_failure(self, file_name: str) -> ParseFailure:
        """Return this error as a report on `file_name`, with "?" in place of the name's unprintable characters."""
        # File names are untrusted: they may hold terminal escapes, or surrogates for undecodable bytes.
        return ParseFailure(
            "".join(char if char.isprintable() else "?" for char in file_name), self.error_message, self.code
        )


def check_item_count(item_count: int) -> None:
    """Raise ParseError if a file's `item_count` exceeds MAX_ITEMS."""
    if item_count > MAX_ITEMS:
        raise ParseError(ErrorCode.TOO_LARGE, f"the file holds too many items: the limit is {MAX_ITEMS}")


def check_size(byte_count: int, max_bytes: int, subject: str) -> None:
    """Raise ParseError if `byte_count` exceeds `max_bytes`. `subject`, such as "the XML", starts the message."""
    if byte_count > max_bytes:
        raise ParseError(ErrorCode.TOO_LARGE, f"{subject} is too large: the limit is {max_bytes / MEGABYTE:g} MB")
