"""Topics written by earlier releases remain readable. Files under formats/ are only added, never changed."""

import json
from pathlib import Path

import pytest

from bildtext.pipeline.join.versions import build_summary
from bildtext.schema.record import Record
from bildtext.stream import dead_letters
from bildtext.stream.clients import OutgoingMessage
from bildtext.stream.kafka.state_topic import VersionKey, decode_version, encode_version
from support.wire_files import build_article_xml, build_photo_zip

pytestmark = pytest.mark.parametrize(
    "format_directory", sorted((Path(__file__).parent / "formats").iterdir()), ids=lambda path: path.name
)


def load_messages(format_directory, topic):
    """Return the (key, value) pairs stored for `topic` in `format_directory`."""
    lines = map(json.loads, (format_directory / f"{topic}.jsonl").read_text("utf-8").splitlines())
    return [(line["key"].encode(), json.dumps(line["value"]).encode()) for line in lines]


def contains_all_fields(actual, expected):
    """Return True if the JSON value `actual` equals `expected`, ignoring additional object keys."""
    if isinstance(expected, dict):
        return all(contains_all_fields(actual[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(contains_all_fields, actual, expected, strict=True))
    return actual == expected


def test_decoding_preserves_every_stored_field(format_directory):
    for key, value in load_messages(format_directory, "state"):
        version = decode_version(value)
        assert bytes(VersionKey(build_summary(version).item_id, build_summary(version).version_id)) == key
        assert contains_all_fields(json.loads(encode_version(version))["copy"], json.loads(value)["copy"])
    for key, value in load_messages(format_directory, "captions"):
        record = Record.from_json(value)
        assert record.key.encode() == key
        assert contains_all_fields(json.loads(record.to_json()), json.loads(value))


def test_a_stored_edit_still_applies_to_its_sources(format_directory, environment):
    for topic in ("state", "reviews"):
        environment.cluster.producer.send_messages(
            [
                OutgoingMessage(getattr(environment.topics, topic), *message)
                for message in load_messages(format_directory, topic)
            ]
        )
    environment.cluster.jobs.enqueue_jobs(["p"], 0)
    environment.process_files()
    record = environment.read_latest_records()["p", "a"]
    assert (record["caption"], record["status"]) == ("Nora Wendt tauft die neue Fähre.", "ready")
    assert record["review"] == {"id": "d3", "action": "edit", "editor": "Ada", "time": "2026-03-12T14:00:00Z"}


def test_a_worker_resumes_from_the_stored_topics(format_directory, environment):
    for topic in ("state", "captions", "dead_letters"):
        environment.cluster.producer.send_messages(
            [
                OutgoingMessage(getattr(environment.topics, topic), *message)
                for message in load_messages(format_directory, topic)
            ]
        )
    previous_count = len(environment.read_published_records())
    environment.process_files(build_article_xml("a", version=3, links=["p"]), build_photo_zip("r", version=9))
    environment.process_files()
    latest = environment.read_latest_records()
    assert len(environment.read_published_records()) > previous_count
    [recaptioned] = [
        record
        for record in environment.read_published_records()
        if (record["photo"]["guid"], record["article"]["version"]) == ("p", 3)
    ]
    assert recaptioned["scene"]
    assert (latest["r", "a"]["status"], latest["q", "b"]["status"]) == ("withdrawn", "held")
    assert [dead_letter.offset for dead_letter in dead_letters.list_open_dead_letters(environment.cluster)] == [7]
