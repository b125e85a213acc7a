"""One interface to a file on disk, in a zip or in a message, and file type detection."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Literal

from bildtext.wire.images.rendition import JPEG_MAGIC, PNG_MAGIC
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.errors import ParseError, check_size

type FileFormat = Literal["xml", "json", "zip", "image", "unknown"]

_SNIFF_BYTES = 512
_TEXT_LIMITS = {"xml": limits.MAX_XML_BYTES, "json": limits.MAX_JSON_BYTES}
_DECODABLE_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png"}
_UNSUPPORTED_IMAGE_SUFFIXES = {".gif", ".tif", ".tiff", ".webp", ".heic", ".avif", ".bmp"}
_DOCUMENT_SUFFIXES = {".xml", ".json", ".zip"}
_SIDECAR_SUFFIXES = {".md", ".pdf", ".htm", ".html", ".css", ".xsd", ".xsl", ".xmp", ".csv", ".log", ".md5", ".sha256"}
_SIDECAR_SUFFIXES |= {".svg", ".eps", ".mp3", ".wav", ".mp4", ".mov"}
_SYSTEM_FILE_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "icon\r"}


@dataclass(frozen=True, slots=True, eq=False)
class File:
    """A lazily read file. Instances compare by identity."""

    name: str
    """The name to show in failures."""
    path: str
    """The path relative to its directory or zip, with forward slashes."""
    get_size: Callable[[], int]
    """Returns the size in bytes. Raises ParseError."""
    read_prefix: Callable[[int], bytes]
    """Returns at most the given number of bytes from the start of the file. Raises ParseError."""
    get_modified_time: Callable[[], datetime | None] = lambda: None
    """Returns the modification time on disk of the file or of its zip; None if it is unknown."""

    @staticmethod
    def from_bytes(data: bytes, name: str) -> File:
        """Return an in-memory file with the content `data`, and with `name` as both its name and path."""
        return File(name, name, lambda: len(data), lambda max_bytes: data[:max_bytes])

    @property
    def suffix(self) -> str:
        """The lower-case file name extension, with its dot."""
        return PurePosixPath(self.path).suffix.lower()

    def read_bytes(self) -> bytes:
        """Return the whole content. Raises ParseError if the file is unreadable or exceeds its format's size limit."""
        check_size(size := self.get_size(), limits.MAX_FILE_BYTES, "the file")
        if size > limits.MAX_XML_BYTES and (file_format := self.detect_format()) in _TEXT_LIMITS:
            check_size(size, _TEXT_LIMITS[file_format], f"the {file_format.upper()}")
        return self.read_prefix(size)

    def detect_format(self) -> FileFormat:
        """Return the format according to the file's first bytes; "unknown" if the file is unreadable."""
        try:
            return detect_format(self.read_prefix(_SNIFF_BYTES))
        except ParseError:
            return "unknown"

    def is_image(self) -> bool:
        """Return True if the extension or else the content is an image's. Trusting extensions avoids opening files."""
        suffix = self.suffix
        return suffix in _DECODABLE_IMAGE_SUFFIXES | _UNSUPPORTED_IMAGE_SUFFIXES or (
            suffix not in _DOCUMENT_SUFFIXES and self.detect_format() == "image"
        )

    def is_decodable(self) -> bool:
        """Return False if the extension is that of an unsupported image format, such as TIFF."""
        return self.suffix not in _UNSUPPORTED_IMAGE_SUFFIXES

    def is_sidecar(self) -> bool:
        """Return True if the file accompanies wire files without being one, such as a readme or an audio file."""
        if self.suffix == ".txt":
            return self.detect_format() == "unknown"
        return self.suffix in _SIDECAR_SUFFIXES


def detect_format(data: bytes) -> FileFormat:
    """Return the format of `data` according to its magic number or first significant character."""
    if data.startswith((JPEG_MAGIC, PNG_MAGIC)):
        return "image"
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "zip"
    first_byte = data[:_SNIFF_BYTES].lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n")[:1]  # skips any encoding's BOM
    return "xml" if first_byte == b"<" else "json" if first_byte in (b"{", b"[") else "unknown"


def is_system_file(name: str) -> bool:
    """Return True if `name` is a hidden, lock or operating-system file or directory, such as Thumbs.db."""
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILE_NAMES
