"""A consumer that applies the changes of every job ends with the same records, whatever the order of arrival."""

from datetime import timedelta
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from bildtext.pipeline.captioning import CaptionOptions, caption_photos
from bildtext.pipeline.intake import index_items
from bildtext.pipeline.join.index import JoinIndex
from bildtext.pipeline.join.postings import find_candidate_photos
from bildtext.pipeline.join.sqlite_store import SqliteStore
from bildtext.stream.worker.steps import build_active_notices
from bildtext.wire.reader import read_message
from support.tiny_model import NOW, TinyCaptioner, build_pipeline, collect_records
from support.wire_files import (
    build_article_xml,
    build_association,
    build_jpeg,
    build_json_entry,
    build_package_xml,
    build_photo_xml,
    build_photo_zip,
    encode_json,
)

STORIES = {
    "Leuchtturm Westerhever wird saniert": "Der Leuchtturm Westerhever auf Eiderstedt bekommt einen neuen Anstrich.",
    "Störche kehren nach Bergenhusen zurück": "In Bergenhusen sind die ersten Weißstörche auf ihren Horsten gelandet.",
}
CAPTIONS = [
    "Eine Fähre liegt im Hafen.",
    "Der Leuchtturm Westerhever auf Eiderstedt bekommt einen neuen Anstrich.",
    *(f"Wolken ziehen über eine Wiese. (zu dpa: «{headline}»)" for headline in STORIES),
]

photo_guids, article_guids = st.sampled_from("pq"), st.sampled_from("ab")
versions = st.integers(1, 3)
statuses = st.sampled_from(["usable"] * 5 + ["withheld", "canceled"])
embargoes = st.sampled_from([None] * 4 + [NOW + timedelta(hours=1), NOW - timedelta(hours=1)])
envelope = {"version": versions, "status": statuses, "embargo": embargoes}
times = st.sampled_from([NOW, NOW - timedelta(hours=3), NOW - timedelta(days=5)])


def build_story_xml(guid, headline, **fields):
    return build_article_xml(guid, headline=headline, body=STORIES[headline], **fields)


def build_article_with_photos(guid, version, status, embargo, photos):
    embedded = [build_association(photo, version=number, caption=CAPTIONS[number]) for photo, number in photos.items()]
    fields = {"version": version, "pubstatus": status, "embargoed": embargo and embargo.isoformat()}
    return encode_json(build_json_entry(guid, associations=embedded, **fields))


files = st.one_of(
    st.builds(
        build_photo_zip,
        photo_guids,
        caption=st.sampled_from(CAPTIONS),
        image=st.sampled_from([build_jpeg(0), build_jpeg(1), build_jpeg(1)[:300]]),
        created=times,
        **envelope,
    ),
    st.builds(build_photo_xml, photo_guids, caption=st.sampled_from(CAPTIONS), **envelope),
    st.builds(build_story_xml, article_guids, st.sampled_from(list(STORIES)), created=times, **envelope),
    st.builds(
        build_story_xml,
        article_guids,
        st.sampled_from(list(STORIES)),
        links=st.lists(photo_guids, max_size=2),
        **envelope,
    ),
    st.builds(
        build_article_with_photos, article_guids, photos=st.dictionaries(photo_guids, versions, max_size=2), **envelope
    ),
    st.builds(
        build_package_xml, st.just("k"), article_guids, st.lists(photo_guids, min_size=1, max_size=2), version=versions
    ),
)


@cache
def parse_items(file):
    return read_message(file, "test").items


class InMemoryScheduler:
    """A `JobScheduler` that collects the guids of the enqueued photos in `pending_guids`."""

    def __init__(self, index):
        self.index = index
        self.pending_guids = set()
        self.has_explicit_match = {}

    def enqueue_affected_photos(self, item_ids, restricted_ids):
        self._enqueue_photos(*self.index.find_linked_and_similar_photos(item_ids))

    def enqueue_former_candidates(self, removed_articles):
        self._enqueue_photos(*find_candidate_photos(self.index.store, removed_articles))

    def _enqueue_photos(self, linked, similar):
        self.pending_guids |= linked | {guid for guid in similar if not self.has_explicit_match.get(guid)}


def simulate_stream(batches):
    """Index each batch of files, caption only the enqueued photos, and return the final records by key."""
    index, captioner, records_by_photo = JoinIndex(SqliteStore()), TinyCaptioner(), {}
    scheduler = InMemoryScheduler(index)
    for batch in batches:
        index_items([*parse_items(file) for file in batch], index, captioner, "de", scheduler=scheduler)
        for photo in caption_photos(sorted(scheduler.pending_guids), index, captioner, CaptionOptions(), NOW):
            records_by_photo[photo.guid] = [result.record for result in photo.results]
            scheduler.has_explicit_match[photo.guid] = photo.has_explicit_match
        scheduler.pending_guids.clear()
    return {record.key: record for records in records_by_photo.values() for record in records}


@settings(max_examples=120)
@given(st.lists(files, min_size=2, max_size=8), st.randoms(use_true_random=False))
def test_any_order_batching_and_duplication_gives_the_same_records(sent_files, rng):
    shuffled = sent_files + rng.choices(sent_files, k=3)
    rng.shuffle(shuffled)
    batch_size = rng.randint(1, 3)
    expected = {record.key: record for record in collect_records(build_pipeline(*sent_files)).values()}
    assert (
        simulate_stream(shuffled[start : start + batch_size] for start in range(0, len(shuffled), batch_size))
        == expected
    )


@given(st.lists(files, min_size=2, max_size=8), st.randoms(use_true_random=False))
def test_notices_that_overtake_their_items_leave_the_final_records_unchanged(sent_files, rng):
    batches = [parse_items(file) for file in sent_files]
    batches += [list(build_active_notices(items, NOW)) for items in batches]
    rng.shuffle(batches)
    pipeline = build_pipeline()
    for items in batches:
        pipeline.add_items(items)
    assert collect_records(pipeline) == collect_records(build_pipeline(*sent_files))
