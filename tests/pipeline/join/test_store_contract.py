"""The contract of `Store`, run against each implementation."""

import uuid
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from redis import Redis

from bildtext.pipeline.join.sqlite_store import SqliteStore
from bildtext.pipeline.join.store import Posting, RangeQuery
from bildtext.pipeline.join.versions import ItemId, ItemVersion, build_summary
from bildtext.replay.overlay import OverlayStore
from bildtext.schema.items import Article, Photo
from bildtext.stream.redis.store import RedisStore


@pytest.fixture(params=["sqlite", pytest.param("redis", marks=pytest.mark.server), "overlay"])
def create_store(request):
    if request.param == "redis":
        with Redis.from_url(request.getfixturevalue("stack").redis) as redis:
            yield lambda: RedisStore(redis, f"contract:{uuid.uuid4().hex}:", timedelta(minutes=5))
    else:
        yield SqliteStore if request.param == "sqlite" else lambda: OverlayStore(SqliteStore(), SqliteStore())


def test_versions_round_trip_until_they_are_deleted(create_store):
    store, guid = create_store(), 'urn:x:*"{ä}\n'
    versions = [
        ItemVersion(item=Article(guid=guid, version=version, body="Text"), embeddings=(b"\x00\x3c",))
        for version in (1, 2)
    ]
    summaries = [build_summary(item_version) for item_version in versions]
    for _ in range(2):
        store.put_versions(list(zip(summaries, versions, strict=True)), [])
    summaries_by_item = store.get_summaries([ItemId("article", guid), ItemId("photo", guid)])
    assert sorted(summaries_by_item["article", guid], key=lambda summary: summary.version) == summaries
    assert summaries_by_item["photo", guid] == []
    store.delete_versions([summaries[0], build_summary(ItemVersion(item=Photo(guid="unknown")))], [])
    assert store.get_versions(summaries) == [None, versions[1]]


def test_model_outputs_are_cached(create_store):
    store = create_store()
    store.put_model_outputs({"key": b"\xff\x00"})
    assert store.get_model_outputs(["other", "key"]) == [None, b"\xff\x00"]


members = st.text('aä"\\ *', min_size=1, max_size=2)
timestamps = st.integers(-2, 4).map(lambda step: 1_773_000_000 + step)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    times_by_posting=st.dictionaries(st.tuples(st.sampled_from(["t", "ü *"]), members), timestamps),
    query=st.builds(RangeQuery, st.sampled_from(["t", "ü *"]), timestamps, timestamps, st.none() | st.integers(1, 3)),
)
def test_a_range_query_returns_postings_in_order_from_start_to_end(create_store, times_by_posting, query):
    store = create_store()
    postings = [Posting(term, time, member, is_permanent=False) for (term, member), time in times_by_posting.items()]
    store.put_versions([], postings + postings)
    store.delete_versions([], postings[:1])
    low, high = sorted((query.start, query.end))
    expected_hits = [
        (time, member) for term, time, member, _ in postings[1:] if term == query.term and low <= time <= high
    ]
    assert store.query_postings([query]) == [sorted(expected_hits, reverse=query.end < query.start)[: query.limit]]
