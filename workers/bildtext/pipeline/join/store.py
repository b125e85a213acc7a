"""The storage interface of the join index: SQLite for `bildtext caption`, Redis for the stream."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from bildtext.errors import UnavailableError
from bildtext.pipeline.join.versions import ItemId, ItemVersion, VersionSummary
from bildtext.schema.decisions import Decision


class Posting(NamedTuple):
    """One entry of the inverted index: `member` is listed under `term`, ordered by `time` in Unix seconds."""

    term: str
    time: int
    member: str
    """A guid followed by a version id."""
    is_permanent: bool
    """True if the posting never expires, as links require."""


class RangeQuery(NamedTuple):
    """Selects up to `limit` postings of `term` with times from `start` to `end`, both included.

    The order is descending if `end` is less than `start`.
    """

    term: str
    start: int
    end: int
    limit: int | None = None


class StaleReadError(UnavailableError):
    """The index changed during a read; the caller must retry from the start."""


class Store(Protocol):
    """Holds item versions, postings, cached model outputs and decisions.

    All calls block. Writes are idempotent, and visible to every reader once they return.
    """

    def get_summaries(self, item_ids: Collection[ItemId]) -> dict[ItemId, list[VersionSummary]]:
        """Return the summaries of all stored versions of each item; an empty list for an unknown item."""

    def get_versions(self, summaries: Sequence[VersionSummary]) -> list[ItemVersion | None]:
        """Return the full version for each summary, or None where it has been deleted."""

    def put_versions(self, entries: Sequence[tuple[VersionSummary, ItemVersion]], postings: Sequence[Posting]) -> None:
        """Store each version with its summary, replacing one with the same id, and add `postings`."""

    def delete_versions(self, summaries: Sequence[VersionSummary], postings: Sequence[Posting]) -> None:
        """Delete the versions of `summaries`, and `postings`. Missing ones are ignored."""

    def query_postings(self, queries: Sequence[RangeQuery]) -> list[list[tuple[int, str]]]:
        """Return the (time, member) pairs that each query selects, in the query's order."""

    def get_model_outputs(self, keys: Sequence[str]) -> list[bytes | None]:
        """Return the cached output for each key, or None on a miss. The store may evict outputs."""

    def put_model_outputs(self, outputs: Mapping[str, bytes]) -> None:
        """Cache the serialised `outputs` by key."""

    def get_decisions(self, photo_guids: Sequence[str]) -> list[list[Decision]]:
        """Return the decisions on each photo, unordered. Decisions never expire."""

    def put_decisions(self, decisions: Sequence[Decision], postings: Sequence[Posting]) -> None:
        """Store `decisions` and add `postings`."""
