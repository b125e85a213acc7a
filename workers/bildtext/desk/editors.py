"""Editors' credentials: a file of names and bcrypt hashes, in the format of `htpasswd -B`."""

import hmac
import os
import re
import unicodedata
from pathlib import Path

import bcrypt

from bildtext.errors import BildtextError
from bildtext.settings import Settings

MIN_PASSWORD_LENGTH = 8
_MAX_PASSWORD_BYTES = 72
"""bcrypt's limit."""
_NAME_PATTERN = re.compile(r"\w(?:[\w .@'-]{0,62}[\w.])?")
_HASH_PATTERN = re.compile(r"\$2[aby]\$(?:0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")


def get_editors_path(settings: Settings) -> Path:
    """Return the path of the password file: `desk_editors` if it is set, and otherwise `editors` in the home."""
    return settings.desk_editors or settings.home / "editors"


class Editors:
    """Reads, updates and verifies passwords against the password file.

    Every call rereads the file, so a change applies to the next request. All methods raise `BildtextError` if the
    file is unreadable or malformed.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        self._hmac_key = os.urandom(32)
        self._verified_digests: dict[str, bytes] = {}

    def read_hashes(self) -> dict[str, str]:
        """Return the bcrypt hashes by editor name, or an empty dict if the file does not exist."""
        try:
            lines = self.file.read_text("utf-8-sig").splitlines()
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            raise BildtextError(f"wrong setting desk_editors: cannot read {self.file}: {error}") from None
        hashes = {}
        for line_number, line in enumerate(map(str.strip, lines), 1):
            if line and not line.startswith("#"):
                name, _, password_hash = line.partition(":")
                if not (name and _HASH_PATTERN.fullmatch(password_hash)):
                    raise BildtextError(f"line {line_number} of {self.file} must have the form NAME:BCRYPT_HASH")
                hashes[_normalize_unicode(name)] = password_hash
        return hashes

    def set_password(self, name: str, password: str) -> None:
        """Add editor `name` or replace their password. Raise `BildtextError` if `name` or `password` is invalid."""
        name, password_bytes = _normalize_unicode(name), _normalize_unicode(password).encode()
        if not _NAME_PATTERN.fullmatch(name):
            raise BildtextError(f"name must have 1 to 64 letters, digits, spaces and . @ ' -, got {name!r}")
        if len(password) < MIN_PASSWORD_LENGTH or len(password_bytes) > _MAX_PASSWORD_BYTES:
            raise BildtextError(
                f"password must have at least {MIN_PASSWORD_LENGTH} characters and at most {_MAX_PASSWORD_BYTES} bytes"
            )
        self._write_hashes(self.read_hashes() | {name: bcrypt.hashpw(password_bytes, bcrypt.gensalt()).decode()})

    def remove_editor(self, name: str) -> None:
        """Delete editor `name` from the file. Raise `BildtextError` if it has no such editor."""
        hashes = self.read_hashes()
        if hashes.pop(_normalize_unicode(name), None) is None:
            raise BildtextError(f"there is no editor {name} in {self.file}")
        self._write_hashes(hashes)

    def is_password_cached(self, name: str, password: str) -> bool:
        """Return True if `verify_password` has accepted `password` for the current hash of `name`. Runs no bcrypt."""
        digest = self._compute_cache_digest(self.read_hashes().get(_normalize_unicode(name), ""), password)
        return hmac.compare_digest(self._verified_digests.get(_normalize_unicode(name), b""), digest)

    def verify_password(self, name: str, password: str) -> bool:
        """Check `password` against the bcrypt hash of `name`, and cache a success.

        Blocks for several hundred milliseconds. An unknown `name` takes as long, so timing does not reveal names.
        """
        hashes = self.read_hashes()
        name, password_bytes = _normalize_unicode(name), _normalize_unicode(password).encode()
        password_hash = hashes.get(name) or next(iter(hashes.values()), None)
        if not (
            password_hash
            and len(password_bytes) <= _MAX_PASSWORD_BYTES
            and bcrypt.checkpw(password_bytes, password_hash.encode())
        ):
            return False
        if name in hashes:
            self._verified_digests[name] = self._compute_cache_digest(password_hash, password)
        return name in hashes

    def _compute_cache_digest(self, password_hash: str, password: str) -> bytes:
        """Return an HMAC of both arguments, so that the cache holds no password and a new hash invalidates it."""
        return hmac.digest(self._hmac_key, f"{password_hash}:{password}".encode(), "sha256")

    def _write_hashes(self, hashes: dict[str, str]) -> None:
        """Replace the file atomically. It keeps its mode; a new file is readable only by its owner."""
        temp_file = self.file.with_name(f"{self.file.name}.new")
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            temp_file.touch(mode=0o600)
            temp_file.write_text(
                "".join(f"{name}:{password_hash}\n" for name, password_hash in hashes.items()), "utf-8"
            )
            if self.file.exists():
                temp_file.chmod(self.file.stat().st_mode)
            temp_file.replace(self.file)
        except OSError as error:
            raise BildtextError(f"cannot write {self.file}: {error.strerror}") from None


def _normalize_unicode(text: str) -> str:
    return unicodedata.normalize("NFC", text)
