"""The feed's order, search and counts, without servers."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from bildtext.desk.stream.feed import STATUSES, Feed, FeedQuery
from bildtext.schema.record import Review
from bildtext.stream.clients import Message
from desk.helpers import build_message, build_record, list_entries


def build_feed(*records):
    feed = Feed()
    for offset, record in enumerate(records):
        feed.add_messages([build_message(record, offset)])
    return feed


def list_photo_guids(feed, **query):
    return [entry.record.photo.guid for entry in list_entries(feed, **query)]


def test_correction_moves_entry_to_top_and_decision_does_not():
    accepted = build_record("a", review=Review("1", "accept", "Ada", datetime.now(UTC)))
    feed = build_feed(
        build_record("a", status="review"),
        build_record("b"),
        build_record("c"),
        accepted,
        build_record("b", "Ein Boot."),
    )
    assert list_photo_guids(feed) == ["b", "c", "a"]
    assert feed.count_by_status() == {"review": 0, "ready": 3, "held": 0, "withdrawn": 0}


def test_search_matches_prefixes_ignoring_case_and_diacritics():
    feed = build_feed(
        build_record("urn:x:260312-77", "Jörg Großkönig winkt."), build_record("b", "Jörg Okel lacht.", "review")
    )
    assert (
        list_photo_guids(feed, search_text="JORG grossk")
        == list_photo_guids(feed, search_text="urn:x:260312-77")
        == ["urn:x:260312-77"]
    )
    assert list_photo_guids(feed, search_text="jörg", status="review") == ["b"]
    assert list_photo_guids(feed, search_text="review") == []
    assert feed.count_by_status("jörg") == {"review": 1, "ready": 1, "held": 0, "withdrawn": 0}


def test_pagination_has_no_gap_or_overlap_for_equal_timestamps():
    feed = Feed()
    records = [build_record(f"p{number}", status=STATUSES[number % 2]) for number in range(120)]
    feed.add_messages(
        [Message("t", 0, offset, 5.0, record.key.encode(), record.to_json()) for offset, record in enumerate(records)]
    )
    for search_text in ("", "fähre"):
        first_page = feed.find_sort_keys(FeedQuery(search_text=search_text), 70)
        second_page = feed.find_sort_keys(FeedQuery(search_text=search_text, before=first_page[-1][1]), 70)
        assert len({*first_page, *second_page}) == len(first_page) + len(second_page) == 120


def test_tombstone_or_invalid_record_removes_entry():
    feed = build_feed(build_record("a"), build_record("b"))
    keys = build_record("a").key.encode(), build_record("b").key.encode()
    feed.add_messages([Message("t", 0, 7, 2e9, keys[0], None), Message("t", 0, 8, 2e9, keys[1], b"{")])
    assert list_photo_guids(feed) == list_photo_guids(feed, search_text="fähre") == []


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*STATUSES, "superseded"])), max_size=12), st.data())
def test_latest_record_of_each_key_wins_in_any_read_order(history, data):
    records = [
        build_record(photo, status="withdrawn", reasons=(status,))
        if status == "superseded"
        else build_record(photo, f"Wort{offset}x", status)
        for offset, (photo, status) in enumerate(history)
    ]
    feed = Feed()
    for offset in data.draw(st.permutations(range(len(records)))):
        feed.add_messages([build_message(records[offset], offset)])
    latest_records = [record for record in {record.key: record for record in records}.values() if not record.superseded]
    assert {entry.record for entry in list_entries(feed)} == set(latest_records)
    assert feed.count_by_status() == {
        status: sum(record.status == status for record in latest_records) for status in STATUSES
    }
    for offset, record in enumerate(records):
        assert list_photo_guids(feed, search_text=f"wort{offset}x") == [record.photo.guid] * bool(
            record.caption and record in latest_records
        )


@given(st.lists(st.sampled_from(['"', "*", " OR ", "NOT", "status:", "(", "^", "'", "\0"]) | st.text()).map("".join))
def test_search_text_is_never_parsed_as_fts_syntax(text):
    feed = build_feed(build_record("a", f"Anker {text}"), build_record("b", "Boje"))
    assert list_photo_guids(feed, search_text=f"Anker {text}") == ["a"]
