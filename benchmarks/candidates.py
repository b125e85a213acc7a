"""Measures the cost of matching one photo as the window fills with articles, on SQLite and on Redis.

    python benchmarks/candidates.py [--sizes 1000 10000 100000]

The articles are synthetic: words sampled by their real frequencies, and one rare name. Each photo has that name and
shares a few words with its article, which was created within an hour of it. Times are CPU time, including Redis's.
"""

import argparse
import random
import secrets
import string
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import accumulate, batched
from pathlib import Path

from redis import Redis

from bildtext.errors import UnavailableError
from bildtext.local.redis import build_service
from bildtext.local.service import LOOPBACK, ProcessId, find_free_ports, stop_process_groups
from bildtext.matching.keys import MATCH_WINDOW
from bildtext.matching.stemming import STOP_WORD_IDF, load_bundled_vocabulary
from bildtext.pipeline.join.index import JoinIndex
from bildtext.pipeline.join.postings import build_postings
from bildtext.pipeline.join.sqlite_store import SqliteStore
from bildtext.pipeline.join.store import Store
from bildtext.pipeline.join.versions import ItemVersion, build_summary
from bildtext.pipeline.plan import plan_records
from bildtext.retry import Backoff, call_with_retry
from bildtext.schema.items import Article, Photo
from bildtext.stream.redis.store import RedisStore

START_TIME = datetime(2026, 3, 12, tzinfo=UTC)
PHOTO_COUNT = 200
BATCH_SIZE = 500


class ItemGenerator:
    """Builds a reproducible sequence of synthetic articles and photos."""

    def __init__(self) -> None:
        idf_by_term = {term: idf for term, idf in load_bundled_vocabulary().idf_by_term.items() if idf > STOP_WORD_IDF}
        self._terms = list(idf_by_term)
        self._cumulative_weights = list(accumulate(10**-idf for idf in idf_by_term.values()))
        self._rng = random.Random(0)

    def build_article(self, number: int) -> Article:
        """Return an article of 30 sampled words and a random name, at a random time in the matching window."""
        name = " ".join("".join(self._rng.choices(string.ascii_lowercase, k=7)).title() for _ in range(2))
        return Article(
            guid=f"article-{number}",
            version_created=START_TIME + MATCH_WINDOW * self._rng.random(),
            headline=self._sample_words(5),
            teaser=name,
            body=f"{self._sample_words(8)}\n\n{self._sample_words(17)}",
        )

    def build_photo(self, article: Article) -> Photo:
        """Return a photo whose caption has the name and five words of `article`, and seven other words."""
        shared_words = " ".join(self._rng.sample(f"{article.headline} {article.body}".split(), 5))
        return Photo(
            guid=f"photo-of-{article.guid}",
            version_created=(article.version_created or START_TIME) + timedelta(hours=self._rng.uniform(-1, 1)),
            caption=f"{article.teaser} {shared_words} {self._sample_words(7)}.",
        )

    def _sample_words(self, count: int) -> str:
        return " ".join(self._rng.choices(self._terms, cum_weights=self._cumulative_weights, k=count))


@contextmanager
def start_redis() -> Iterator[Redis]:
    """Start a temporary Redis server on loopback, yield a client for it, and stop it on exit."""
    with tempfile.TemporaryDirectory() as temp_directory:
        (port,), password = find_free_ports(1), secrets.token_hex()
        service = build_service(Path(temp_directory), port, password)
        process = ProcessId.from_pid(service.start(Path(temp_directory, "log")).pid)

        def check_ready() -> None:
            if not service.is_ready():
                raise UnavailableError(f"Redis is not ready on port {port}")

        try:
            call_with_retry(check_ready, backoff=Backoff(0.1, 0.1), timeout_seconds=30)
            yield Redis(LOOPBACK, port, password=password)
        finally:
            stop_process_groups([process], grace_seconds=5)


def store_items(stores: dict[str, Store], items: Sequence[Article | Photo]) -> None:
    """Write `items` and their postings to every store."""
    for batch in batched(items, BATCH_SIZE, strict=False):
        versions = [ItemVersion(item=item) for item in batch]
        entries = [(build_summary(version), version) for version in versions]
        postings = [*build_postings(summary) for summary, _ in entries]
        for store in stores.values():
            store.put_versions(entries, postings)


def measure_matching(index: JoinIndex, photos: list[Photo], redis: Redis) -> str:
    """Match `photos`, and return a line with the mean CPU time, the mean candidate count and the accuracy."""

    def get_cpu_seconds() -> float:
        usage = redis.info("cpu")
        return time.process_time() + float(usage["used_cpu_user"] + usage["used_cpu_sys"])

    candidate_count = correct_count = 0
    start_cpu_seconds = get_cpu_seconds()
    for photo in photos:
        (candidates,) = index.find_candidates([photo.guid], {})
        matches = [pairing.match for pairing in plan_records(candidates, START_TIME).pairings if pairing.match]
        candidate_count += len(candidates.articles)
        correct_count += [f"photo-of-{match.guid}" for match in matches] == [photo.guid]
    seconds_per_photo = (get_cpu_seconds() - start_cpu_seconds) / len(photos)
    return (
        f"{seconds_per_photo * 1000:5.1f} ms a photo, {candidate_count / len(photos):4.1f} candidates, "
        f"{correct_count / len(photos):.0%} found"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    generator, article_count = ItemGenerator(), 0
    with start_redis() as redis:
        stores: dict[str, Store] = {"SQLite": SqliteStore(), "Redis": RedisStore(redis, "wire:", timedelta(days=1))}
        for size in sorted(parser.parse_args().sizes):
            articles = [generator.build_article(number) for number in range(article_count, size)]
            photos = [generator.build_photo(article) for article in articles[:PHOTO_COUNT]]
            store_items(stores, articles)
            store_items(stores, photos)
            article_count = size
            for name, store in stores.items():
                print(f"{size:7,} articles, {name:6}: {measure_matching(JoinIndex(store), photos, redis)}", flush=True)


if __name__ == "__main__":
    main()
