"""An LRU cache for a function that processes a batch of texts."""

import threading
from collections.abc import Callable, Sequence
from operator import itemgetter

from cachetools import LRUCache


class BatchCache[Result]:
    """Caches `compute(texts, language)` per text, for at most `max_characters` characters of text in total.

    Unlike `functools.lru_cache`, it computes all misses of a batch in one call.
    """

    def __init__(self, compute: Callable[[list[str], str], Sequence[Result]], max_characters: int) -> None:
        self._compute = compute
        self._cache: LRUCache[tuple[str, str], tuple[int, Result]] = LRUCache(max_characters, getsizeof=itemgetter(0))
        """Maps (text, language) to (length of the text, result)."""
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str], language: str) -> list[Result]:
        """Return one result per text, computing those that are not cached. Blocks while another thread computes."""
        with self._lock:
            results = {text: self._cache[text, language][1] for text in texts if (text, language) in self._cache}
            if misses := [text for text in dict.fromkeys(texts) if text not in results]:
                results.update(zip(misses, self._compute(misses, language), strict=True))
            for text in misses:
                if len(text) <= self._cache.maxsize:
                    self._cache[text, language] = (len(text), results[text])
        return [results[text] for text in texts]
