"""The store of a process without servers: a temporary SQLite database, which keeps memory use constant."""

import sqlite3
import weakref
from collections.abc import Collection, Iterable, Mapping, Sequence
from threading import Lock
from typing import Any

from bildtext.codec import Codec
from bildtext.errors import BildtextError
from bildtext.pipeline.join.store import Posting, RangeQuery
from bildtext.pipeline.join.versions import ItemId, ItemVersion, VersionSummary
from bildtext.schema.decisions import Decision

_SUMMARY_CODEC, _VERSION_CODEC, _DECISION_CODEC = Codec(VersionSummary), Codec(ItemVersion), Codec(Decision)

_SCHEMA = """
PRAGMA cache_size = -16000;
CREATE TABLE versions (kind, guid, version_id, summary, version, PRIMARY KEY (kind, guid, version_id));
CREATE TABLE postings (term, member, time, PRIMARY KEY (term, time, member)) WITHOUT ROWID;
CREATE TABLE outputs (cache_key PRIMARY KEY, output);
CREATE TABLE decisions (photo, id, decision, PRIMARY KEY (photo, id));
"""
_FROM_VERSION = "FROM versions WHERE kind = ? AND guid = ? AND version_id = ?"
_SELECT_POSTINGS = "SELECT time, member FROM postings WHERE term = ? AND time BETWEEN ? AND ? ORDER BY"
_SELECT_ASCENDING, _SELECT_DESCENDING = (
    f"{_SELECT_POSTINGS} time, member LIMIT ?",
    f"{_SELECT_POSTINGS} time DESC, member DESC LIMIT ?",
)


class SqliteStore:
    """A thread-safe `Store`. Data beyond SQLite's page cache spills to a file that no other process can open."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = Lock()
        weakref.finalize(self, self._database.close)

    def get_summaries(self, item_ids: Collection[ItemId]) -> dict[ItemId, list[VersionSummary]]:
        """Return the summaries of all stored versions of each item; an empty list for an unknown item."""
        results = self._run_queries(
            ("SELECT summary FROM versions WHERE kind = ? AND guid = ?", item_id) for item_id in item_ids
        )
        return {
            item_id: [_SUMMARY_CODEC.from_json(summary) for [summary] in rows]
            for item_id, rows in zip(item_ids, results, strict=True)
        }

    def get_versions(self, summaries: Sequence[VersionSummary]) -> list[ItemVersion | None]:
        """Return the full version for each summary, or None where it has been deleted."""
        results = self._run_queries(
            (f"SELECT version {_FROM_VERSION}", _to_primary_key(summary)) for summary in summaries
        )
        return [_VERSION_CODEC.from_json(rows[0][0]) if rows else None for rows in results]

    def put_versions(self, entries: Sequence[tuple[VersionSummary, ItemVersion]], postings: Sequence[Posting]) -> None:
        """Store each version with its summary, and add `postings`, in one transaction."""
        rows = [
            (*_to_primary_key(summary), _SUMMARY_CODEC.to_json(summary), _VERSION_CODEC.to_json(version))
            for summary, version in entries
        ]
        self._run_transaction(
            {"REPLACE INTO versions VALUES (?, ?, ?, ?, ?)": rows, **_build_posting_statement(postings)}
        )

    def delete_versions(self, summaries: Sequence[VersionSummary], postings: Sequence[Posting]) -> None:
        """Delete the versions of `summaries`, and `postings`, in one transaction."""
        delete_posting = "DELETE FROM postings WHERE term = ? AND member = ? AND time = ?"
        self._run_transaction(
            {f"DELETE {_FROM_VERSION}": map(_to_primary_key, summaries), delete_posting: map(_to_posting_row, postings)}
        )

    def query_postings(self, queries: Sequence[RangeQuery]) -> list[list[tuple[int, str]]]:
        """Return the (time, member) pairs that each query selects, in the query's order."""
        return self._run_queries(
            (
                _SELECT_DESCENDING if end < start else _SELECT_ASCENDING,
                (term, *sorted((start, end)), -1 if limit is None else limit),
            )
            for term, start, end, limit in queries
        )

    def get_model_outputs(self, keys: Sequence[str]) -> list[bytes | None]:
        """Return the cached output for each key, or None on a miss."""
        results = self._run_queries(("SELECT output FROM outputs WHERE cache_key = ?", [key]) for key in keys)
        return [rows[0][0] if rows else None for rows in results]

    def put_model_outputs(self, outputs: Mapping[str, bytes]) -> None:
        """Cache the serialised `outputs` by key, until the store is garbage-collected."""
        self._run_transaction({"REPLACE INTO outputs VALUES (?, ?)": outputs.items()})

    def get_decisions(self, photo_guids: Sequence[str]) -> list[list[Decision]]:
        """Return the decisions on each photo, unordered."""
        results = self._run_queries(
            ("SELECT decision FROM decisions WHERE photo = ?", [photo_guid]) for photo_guid in photo_guids
        )
        return [[_DECISION_CODEC.from_json(decision) for [decision] in rows] for rows in results]

    def put_decisions(self, decisions: Sequence[Decision], postings: Sequence[Posting]) -> None:
        """Store `decisions` and add `postings`, in one transaction."""
        rows = [(decision.photo, decision.id, _DECISION_CODEC.to_json(decision)) for decision in decisions]
        self._run_transaction({"REPLACE INTO decisions VALUES (?, ?, ?)": rows, **_build_posting_statement(postings)})

    def _run_queries(self, queries: Iterable[tuple[str, Sequence[Any]]]) -> list[list[Any]]:
        """Execute each (statement, parameters) pair under the lock and return its rows."""
        with self._lock:
            return [self._database.execute(*query).fetchall() for query in queries]

    def _run_transaction(self, rows_by_statement: Mapping[str, Iterable[Sequence[Any]]]) -> None:
        """Execute each statement once per row, all in one transaction.

        Raises `BildtextError` if SQLite cannot write, for example because the disk is full.
        """
        try:
            with self._lock, self._database:
                for statement, rows in rows_by_statement.items():
                    self._database.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            raise BildtextError(f"cannot write the index to the temporary directory (TMPDIR): {error}") from None


def _to_primary_key(summary: VersionSummary) -> tuple[str, str, str]:
    return summary.kind, summary.guid, summary.version_id


def _to_posting_row(posting: Posting) -> tuple[str, str, int]:
    return posting.term, posting.member, posting.time


def _build_posting_statement(postings: Sequence[Posting]) -> dict[str, Iterable[Sequence[Any]]]:
    """Return the statement and rows that insert `postings`, in the form that `_run_transaction` takes."""
    return {"REPLACE INTO postings VALUES (?, ?, ?)": map(_to_posting_row, postings)}
