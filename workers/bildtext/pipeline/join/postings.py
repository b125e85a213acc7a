"""The inverted index: the postings that a version writes, and the queries that retrieve the other kind of item."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from bildtext.matching.keys import MATCH_WINDOW, MAX_ARTICLES_PER_KEY, WORD_PREFIX, IndexKey, select_candidates
from bildtext.matching.profiles import ArticleProfile, PhotoProfile
from bildtext.pipeline.join.store import Posting, RangeQuery, Store
from bildtext.pipeline.join.versions import ItemKind, VersionSummary

_WINDOW_SECONDS = int(MATCH_WINDOW.total_seconds())
# Timed postings are grouped in time buckets, so that a common term's old postings expire while new ones arrive.
_BUCKET_SECONDS = 4 * _WINDOW_SECONDS
_VERSION_ID_LENGTH = 16
_MAX_VERSION_ID = "f" * _VERSION_ID_LENGTH
_MAX_SAMPLE_SIZE = 8
"""A word key with this many photos in an article's window is worth the queries that narrow the window."""


def build_postings(summary: VersionSummary) -> list[Posting]:
    """Return the postings of a version: one per key of its profile, and two per link of a package."""
    member = f"{summary.guid}{summary.version_id}"
    postings = []
    if profile := summary.photo or summary.article:
        time = _to_unix_seconds(profile.time)
        postings += [
            Posting(
                _build_term(summary.kind, key, time), time if key.is_timed else 0, member, is_permanent=not key.is_timed
            )
            for key in profile.keys
        ]
    if summary.picture_guid:
        postings.append(Posting(f"aliases:{summary.picture_guid}", 0, member, is_permanent=True))
    for photo, article in summary.ties:
        postings += [
            Posting(f"packages:{photo}", 0, member, is_permanent=True),
            build_dependency_posting(photo, article),
        ]
    return postings


def build_dependency_posting(photo_guid: str, article_guid: str) -> Posting:
    """Return a permanent posting that makes every later change of the article enqueue a job for the photo."""
    return Posting(f"dependents:{article_guid}", 0, photo_guid + "-" * _VERSION_ID_LENGTH, is_permanent=True)


def find_dependent_photos(store: Store, article_guids: Iterable[str]) -> set[str]:
    """Return the guids of the photos that have a dependency posting on any of `article_guids`."""
    return set().union(*_find_guids(store, [f"dependents:{guid}" for guid in article_guids]))


def find_packages(store: Store, photo_guids: Sequence[str]) -> list[set[str]]:
    """Return, for each photo, the guids of the packages that link it to an article."""
    return _find_guids(store, [f"packages:{guid}" for guid in photo_guids])


def find_aliases(store: Store, picture_guids: Sequence[str]) -> list[set[str]]:
    """Return, for each guid derived from an image, the other generated guids under which that image is stored."""
    return _find_guids(store, [f"aliases:{guid}" for guid in picture_guids])


def find_candidate_photos(store: Store, articles: Iterable[ArticleProfile]) -> tuple[set[str], set[str]]:
    """Return the guids of the photos that may retrieve any of `articles` under a shared index key, as two sets.

    The first set shares a link, reference or title key, the second a word key. Under a word key with many photos, those
    are omitted that have `MAX_ARTICLES_PER_KEY` nearer articles.
    """
    explicit_queries: set[RangeQuery] = set()
    guids_by_word: defaultdict[tuple[IndexKey, int], list[str]] = defaultdict(list)
    for profile in articles:
        time = _to_unix_seconds(profile.time)
        for key in profile.keys:
            if key.term.startswith(WORD_PREFIX):
                guids_by_word[key, time].append(profile.guid)
            else:
                explicit_queries.update(_build_range_queries("photo", key, *_get_window(time)))
    samples = _query_groups(
        store,
        {
            (key, time): _build_range_queries("photo", key, *_get_window(time), _MAX_SAMPLE_SIZE)
            for key, time in guids_by_word
        },
    )
    common_words = {word: guids for word, guids in guids_by_word.items() if len(samples[word]) >= _MAX_SAMPLE_SIZE}
    narrowed_queries = {
        word: _build_range_queries("photo", word[0], start, end) if start <= end else []
        for word, (start, end) in _find_retrieval_ranges(store, common_words).items()
    }
    similar_hits = samples | _query_groups(store, narrowed_queries)
    return (
        {_parse_guid(member) for hits in store.query_postings(list(explicit_queries)) for _, member in hits},
        {_parse_guid(member) for hits in similar_hits.values() for _, member in hits},
    )


def _find_retrieval_ranges(
    store: Store, guids_by_word: Mapping[tuple[IndexKey, int], Sequence[str]]
) -> dict[tuple[IndexKey, int], tuple[int, int]]:
    """Return, for articles with a (word key, time) pair, the first and last time of a photo that may retrieve one.

    This is the inverse of `find_candidate_articles`, and holds whether or not the articles' postings are stored.
    """
    limit, span = MAX_ARTICLES_PER_KEY, 2 * _WINDOW_SECONDS
    neighbours = _query_groups(
        store,
        {
            (key, time, side): _build_range_queries("article", key, time + start, time + end, limit)
            for key, time in guids_by_word
            for side, start, end in (("earlier", -1, -span), ("later", 1, span), ("first", 0, 0), ("last", 0, -1))
        },
    )
    ranges = {}
    for (key, time), guids in guids_by_word.items():
        start, end = _get_window(time)
        # Beyond the midpoint to the `limit`th neighbour on one side, all those neighbours are nearer.
        if len(earlier := sorted(neighbours[key, time, "earlier"], reverse=True)) >= limit:
            start = max(start, (earlier[limit - 1][0] + time) // 2)
        if len(later := sorted(neighbours[key, time, "later"])) >= limit:
            end = min(end, (later[limit - 1][0] + time) // 2)
        # Of articles with equal times, a photo up to that time retrieves the lowest members, a later one the highest.
        first, last = (
            [member for hit_time, member in neighbours[key, time, side] if hit_time == time]
            for side in ("first", "last")
        )
        if len(first) >= limit and all(guid > max(first) for guid in guids):
            start = time + 1
        if len(last) >= limit and all(guid + _MAX_VERSION_ID < min(last) for guid in guids):
            end = time
        ranges[key, time] = start, end
    return ranges


def find_candidate_articles(store: Store, photos: Sequence[PhotoProfile]) -> list[list[str]]:
    """Return the guids of each photo's candidate articles.

    A timed key contributes only the `MAX_ARTICLES_PER_KEY` articles nearest in time, so the cost does not grow with
    the size of the index.
    """
    lookups_by_photo = [
        [(key, _to_unix_seconds(photo.time) if key.is_timed else 0) for key in photo.keys] for photo in photos
    ]
    queries = {lookup: _build_nearest_queries(*lookup) for lookups in lookups_by_photo for lookup in lookups}
    guids_by_lookup = {}
    for (key, time), hits in _query_groups(store, queries).items():
        nearest = sorted((abs(hit_time - time), member) for hit_time, member in hits)
        guids_by_lookup[key, time] = list(
            dict.fromkeys(
                _parse_guid(member) for _, member in nearest[: MAX_ARTICLES_PER_KEY if key.is_timed else None]
            )
        )
    return [
        select_candidates({key: guids_by_lookup[key, time] for key, time in lookups}) for lookups in lookups_by_photo
    ]


def has_expired_postings(store: Store, summary: VersionSummary) -> bool:
    """Return True if any posting of `summary` is missing from `store`, as happens after the retention."""
    postings = build_postings(summary)
    results = store.query_postings([RangeQuery(posting.term, posting.time, posting.time) for posting in postings])
    return any((posting.time, posting.member) not in hits for posting, hits in zip(postings, results, strict=True))


def _query_groups[Key](store: Store, queries: Mapping[Key, Sequence[RangeQuery]]) -> dict[Key, list[tuple[int, str]]]:
    """Run all `queries` in one call, and return the concatenated (time, member) pairs of each key's queries."""
    results = iter(store.query_postings([*group for group in queries.values()]))
    return {key: [*next(results) for _ in group] for key, group in queries.items()}


def _get_window(time: int) -> tuple[int, int]:
    """Return the first and last time within the match window of `time`."""
    return time - _WINDOW_SECONDS, time + _WINDOW_SECONDS


def _build_nearest_queries(key: IndexKey, time: int) -> list[RangeQuery]:
    """Return the queries for the articles under `key` that are nearest to `time`, both later and earlier."""
    if not key.is_timed:
        return _build_range_queries("article", key, 0, 0)
    later = _build_range_queries("article", key, time, time + _WINDOW_SECONDS, MAX_ARTICLES_PER_KEY)
    return later + _build_range_queries("article", key, time - 1, time - _WINDOW_SECONDS, MAX_ARTICLES_PER_KEY)


def _build_range_queries(
    kind: ItemKind, key: IndexKey, start: int, end: int, limit: int | None = None
) -> list[RangeQuery]:
    """Return one query per time bucket for the items of `kind` under `key` from `start` to `end`."""
    if not key.is_timed:
        return [RangeQuery(_build_term(kind, key, 0), 0, 0)]
    # A range is shorter than a bucket, so it overlaps at most the buckets of its two ends.
    return [
        RangeQuery(term, start, end, limit)
        for term in dict.fromkeys((_build_term(kind, key, start), _build_term(kind, key, end)))
    ]


def _build_term(kind: ItemKind, key: IndexKey, time: int) -> str:
    """Return the stored term of `key`, which includes the bucket of `time` if the key is timed."""
    return f"{kind}:{time // _BUCKET_SECONDS if key.is_timed else ''}:{key.term}"


def _find_guids(store: Store, terms: Sequence[str]) -> list[set[str]]:
    """Return the guids posted under each of the untimed `terms`."""
    return [
        {_parse_guid(member) for _, member in hits}
        for hits in store.query_postings([RangeQuery(term, 0, 0) for term in terms])
    ]


def _parse_guid(member: str) -> str:
    """Return a posting's `member` without its trailing version id."""
    return member[:-_VERSION_ID_LENGTH]


def _to_unix_seconds(time: datetime | None) -> int:
    """Return `time` in whole Unix seconds; 0 for None."""
    return int(time.timestamp()) if time else 0
