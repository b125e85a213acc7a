"""Reads and builds zips in memory, within the size limits. Nothing is extracted to disk."""

import json
import re
import struct
import zipfile
import zlib
from dataclasses import dataclass
from functools import partial
from io import BytesIO

from bildtext.wire.files.file import File, is_system_file
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.errors import ErrorCode, ParseError

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, OSError, EOFError, RuntimeError, ValueError, OverflowError)
_UNSAFE_PATH = re.compile(r"^/|^[A-Za-z]:/|(?:^|/)\.\.(?:/|$)")
_MANIFEST_KEY = "bildtext"

type Manifest = dict[int, str | None]
"""In a zip built by `ingest`: the indices of the entry's items to load, each with its image's name or None."""


@dataclass(slots=True)
class ZipQuota:
    """The file count and uncompressed size that remain of the limits, shared by a zip and the zips inside it."""

    remaining_files: int = limits.MAX_ZIP_FILES
    remaining_bytes: int = limits.MAX_ZIP_UNCOMPRESSED_BYTES


@dataclass(frozen=True, slots=True)
class Archive:
    """An opened zip, whose members are decompressed on demand."""

    files: list[File]
    manifest: Manifest | None
    error: ParseError | None
    """Why the whole zip is rejected, if it is. Its files can still be searched for withdrawals."""


def open_archive(data: bytes, file: File, quota: ZipQuota) -> Archive:
    """List the members of the zip `data`, read from `file`, and subtract their count and size from `quota`.

    Raises ParseError if the zip cannot be listed. An unsafe member path or an exceeded quota is returned in
    `Archive.error`.
    """
    # Listing a million entries takes seconds. The factor allows for directory entries and macOS's "._" files.
    if data.count(b"PK\x01\x02") > 10 * limits.MAX_ZIP_FILES:
        raise _build_file_count_error()
    try:
        archive = zipfile.ZipFile(BytesIO(data))
    except _ZIP_ERRORS:
        raise ParseError(ErrorCode.BAD_ZIP, "the zip is truncated or damaged") from None
    members = [(member.filename.replace("\\", "/"), member) for member in archive.infolist()]
    files = [
        File(
            f"{file.name}/{path}",
            path,
            partial(int, member.file_size),
            partial(_read_member_prefix, archive, member),
            file.get_modified_time,
        )
        for path, member in sorted(members, key=lambda pair: pair[0])
        if not path.endswith("/")
        and not any(is_system_file(segment) for segment in path.split("/") if segment not in (".", ".."))
    ]
    quota.remaining_files -= len(files)
    quota.remaining_bytes -= sum(member.file_size for _, member in members)
    error = None
    if any(_UNSAFE_PATH.search(path) for path, _ in members):
        error = ParseError(ErrorCode.UNSAFE, "the zip holds an unsafe path: a name that is absolute or has ../ in it")
    elif quota.remaining_files < 0:
        error = _build_file_count_error()
    elif quota.remaining_bytes < 0:
        max_megabytes = limits.MAX_ZIP_UNCOMPRESSED_BYTES // limits.MEGABYTE
        error = ParseError(
            ErrorCode.TOO_LARGE, f"the zip is too large unpacked (a zip bomb?): the limit is {max_megabytes} MB"
        )
    return Archive(files, _parse_manifest(archive.comment), error)


def build_archive(files: dict[str, bytes], manifest: Manifest | None = None) -> bytes:
    """Return a reproducible zip of `files`, which maps names to contents, with `manifest` as its comment."""
    data = BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            method = zipfile.ZIP_STORED if name.endswith(".jpg") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method)
        if manifest is not None:
            archive.comment = json.dumps({_MANIFEST_KEY: manifest}).encode()
    return data.getvalue()


def _parse_manifest(comment: bytes) -> Manifest | None:
    """Return the manifest in a zip's `comment`, or None if it holds none."""
    try:
        return {int(index): (name and str(name)) or None for index, name in json.loads(comment)[_MANIFEST_KEY].items()}
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        return None


def _read_member_prefix(archive: zipfile.ZipFile, member: zipfile.ZipInfo, max_bytes: int) -> bytes:
    """Decompress at most `max_bytes` of `member`. Raises ParseError if it is encrypted, damaged or unsupported."""
    if member.flag_bits & 1:
        raise ParseError(ErrorCode.BAD_ZIP, "the zip is encrypted")
    # zipfile does not bound the output of the other compression methods.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ParseError(ErrorCode.BAD_ZIP, "the zip uses a compression other than deflate")
    try:
        with archive.open(member) as content:
            return content.read(max_bytes)
    except _ZIP_ERRORS:
        raise ParseError(ErrorCode.BAD_ZIP, "the zip is damaged") from None


def _build_file_count_error() -> ParseError:
    return ParseError(ErrorCode.TOO_LARGE, f"the zip holds too many files: the limit is {limits.MAX_ZIP_FILES}")
