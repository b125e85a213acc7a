"""Keeps the composed records of photos with many articles, so that a further article does not recompose the others."""

from collections.abc import Callable, Hashable
from threading import Lock

from cachetools import LRUCache

from bildtext.pipeline.redaction import NameRedactor
from bildtext.schema.record import Record

MIN_CACHED_RECORD_COUNT = 8
"""A photo with fewer records is composed anew each time."""
_MAX_ENTRIES = 10_000

type ComposedRecord = tuple[Record, NameRedactor]


class RecordCache:
    """An in-memory LRU cache with one entry for each record key. Thread-safe."""

    def __init__(self) -> None:
        self._entries: LRUCache[Hashable, tuple[int, ComposedRecord]] = LRUCache(_MAX_ENTRIES)
        self._lock = Lock()

    def get_or_compose(self, key: Hashable, inputs: Hashable, compose: Callable[[], ComposedRecord]) -> ComposedRecord:
        """Return the record last composed under `key` if its `inputs` had the same hash, or else call `compose`."""
        inputs_hash = hash(inputs)
        with self._lock:
            entry = self._entries.get(key)
        if entry is None or entry[0] != inputs_hash:
            entry = inputs_hash, compose()
            with self._lock:
                self._entries[key] = entry
        return entry[1]
