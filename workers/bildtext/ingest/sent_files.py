"""The SQLite table that records what the directory watcher has sent, across restarts."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bildtext.errors import BildtextError
from bildtext.wire.files.image_resolver import ImageRef


@dataclass(slots=True)
class SentFile:
    """The processing state of one watched file. The field names are the keys of the stored JSON and must not change."""

    stamp: str = ""
    """The fingerprint (size, modification time, mode) at which it was fully processed; empty while work is pending."""
    done: list[str] = field(default_factory=list)
    """The digests of its sent messages and reported parse failures, so that reading it again repeats none."""
    wishes: list[ImageRef] = field(default_factory=list)
    """The references to its images, by which an image that arrives later is recognized."""
    alone: str = ""
    """For an image that no item referenced: the generated guid under which it was sent as a standalone photo."""


class SentFiles:
    """A persistent mapping from a watched directory and a relative path to that file's `SentFile`."""

    def __init__(self, path: Path) -> None:
        """Open or create the SQLite database at `path`. Raises `BildtextError` if that fails."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, isolation_level=None)
            self._database.execute("PRAGMA journal_mode=WAL")
            self._database.execute("PRAGMA synchronous=NORMAL")
            self._database.execute("CREATE TABLE IF NOT EXISTS lines (file TEXT PRIMARY KEY, line TEXT NOT NULL)")
        except (OSError, sqlite3.Error) as error:
            raise BildtextError(f"cannot open the database of sent files {path}: {error}") from error

    def load_entries(self, directory: Path) -> dict[str, SentFile]:
        """Return all stored entries of `directory`, keyed by relative path."""
        entries = {}
        for key, entry_json in self._database.execute("SELECT file, line FROM lines"):
            entry_directory, path = json.loads(key)
            if entry_directory == str(directory):
                values = json.loads(entry_json)
                entries[path] = SentFile(
                    **values | {"wishes": [ImageRef(*image_ref) for image_ref in values["wishes"]]}
                )
        return entries

    def save_entry(self, directory: Path, path: str, entry: SentFile) -> None:
        """Insert or replace the entry of the file at `path`, relative to `directory`, and commit."""
        self._database.execute(
            "REPLACE INTO lines VALUES (?, ?)", (_build_key(directory, path), json.dumps(asdict(entry)))
        )

    def delete_entries(self, directory: Path, paths: Iterable[str]) -> None:
        """Delete the entries of the files at `paths`, relative to `directory`."""
        self._database.executemany(
            "DELETE FROM lines WHERE file = ?", ((_build_key(directory, path),) for path in paths)
        )

    def close(self) -> None:
        self._database.close()


def _build_key(directory: Path, path: str) -> str:
    """Return the table's primary key for a file."""
    return json.dumps([str(directory), path])  # JSON escapes the surrogates of a name that is not valid Unicode
