"""The work for a new article does not grow with the number of earlier ones."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bildtext.matching.keys import MAX_ARTICLES_PER_KEY
from bildtext.matching.profiles import ArticleProfile, PhotoProfile
from bildtext.pipeline import captioning
from bildtext.pipeline.join import postings
from bildtext.pipeline.join.sqlite_store import SqliteStore
from bildtext.pipeline.join.versions import VersionSummary
from bildtext.pipeline.record_cache import MIN_CACHED_RECORD_COUNT, RecordCache
from bildtext.wire.reader import read_message
from support.tiny_model import NOW, TinyCaptioner, build_pipeline, collect_records
from support.wire_files import build_article_xml, build_association, build_json_entry, build_photo_zip, encode_json


def add_profile(store, kind, guid, seconds):
    """Index a photo or an article with one word key at `seconds` after `NOW`, and return its profile."""
    profile_type = PhotoProfile if kind == "photo" else ArticleProfile
    profile = profile_type(guid=guid, time=NOW + timedelta(seconds=seconds), words=("westerhever",))
    store.put_versions([], postings.build_postings(VersionSummary(kind=kind, guid=guid, **{kind: profile})))
    return profile


@given(st.randoms(use_true_random=True), st.sampled_from([0, 1, 3, 50, 200_000]))
def test_an_article_finds_every_photo_that_retrieves_it(rng, max_seconds):
    store = SqliteStore()
    photos = [
        add_profile(store, "photo", f"p{index}", rng.randint(-max_seconds - 1, max_seconds + 1)) for index in range(20)
    ]
    articles = [
        add_profile(store, "article", f"a{index}", rng.randint(-max_seconds, max_seconds)) for index in range(60)
    ]
    candidate_guids = postings.find_candidate_articles(store, photos)
    for article in articles:
        expected = {photo.guid for photo, guids in zip(photos, candidate_guids, strict=True) if article.guid in guids}
        assert expected <= postings.find_candidate_photos(store, [article])[1]


@pytest.mark.parametrize("count", [40, 160])
def test_in_a_live_feed_a_shared_word_causes_a_bounded_number_of_jobs_for_each_photo(count):
    store, job_count = SqliteStore(), 0
    for index in range(count):
        add_profile(store, "photo", f"p{index}", 60 * index)
        job_count += len(
            postings.find_candidate_photos(store, [add_profile(store, "article", f"a{index}", 60 * index)])[1]
        )
    assert job_count <= MAX_ARTICLES_PER_KEY * count


def build_linking_article(index):
    return build_article_xml(f"a{index}", links=["p"], body=f"Die Stadt Kiel hat {index + 2} Fähren bestellt.")


def build_embedding_article(index):
    created = (NOW + timedelta(minutes=index)).isoformat()
    return encode_json(build_json_entry(f"a{index}", associations=[build_association("p")], version_created=created))


@pytest.mark.parametrize(
    ("photo_files", "build_article"), [([build_photo_zip("p")], build_linking_article), ([], build_embedding_article)]
)
def test_a_further_article_of_a_stock_photo_composes_one_record(photo_files, build_article, monkeypatch):
    pipeline = build_pipeline(*photo_files, *map(build_article, range(MIN_CACHED_RECORD_COUNT)))
    cache, compose_record, calls = RecordCache(), captioning.compose_record, []
    monkeypatch.setattr(
        captioning, "compose_record", lambda *inputs, **options: calls.append(1) or compose_record(*inputs, **options)
    )

    def count_compositions(file):
        """Add `file`, check the cached records against uncached ones, and return how many were composed."""
        pipeline.add_items(read_message(file, "test").items)
        expected = list(collect_records(pipeline).values())
        calls.clear()
        [photo] = captioning.caption_photos(
            ["p"], pipeline.index, TinyCaptioner(), captioning.CaptionOptions(), NOW, record_cache=cache
        )
        assert [result.record for result in photo.results] == expected
        return len(calls)

    count_compositions(build_article(20))
    assert [count_compositions(build_article(index)) for index in (21, 22)] == [1, 1]
    assert (
        count_compositions(build_photo_zip("p", version=2, caption="Ein Schiff legt ab."))
        == MIN_CACHED_RECORD_COUNT + 3
    )
