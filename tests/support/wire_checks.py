"""Test helpers that parse wire files and assert the expected number of items and failures."""

from bildtext.ingest.message_builder import InputMessage, build_messages_from_paths
from bildtext.wire.reader import read_message, read_paths


def parse_items(data):
    """Return the items in the file content `data`, asserting that it has no failures."""
    parse_result = read_message(data, "file")
    assert not parse_result.failures
    return parse_result.items


def parse_item(data):
    """Return the only item in the file content `data`."""
    (item,) = parse_items(data)
    return item


def parse_single_failure(data):
    """Return the only failure from parsing the file content `data`."""
    (failure,) = read_message(data, "file").failures
    assert failure.name.startswith("file")
    return failure


def write_files(directory, files):
    """Write `files`, which maps relative paths to contents, under `directory`, and return `directory`."""
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return directory


def read_with_round_trip(*paths):
    """Return the items and failures in `paths`, asserting that `ingest`'s messages parse to the same ones."""
    parse_results = list(read_paths(paths))
    items = [item for parse_result in parse_results for item in parse_result.items]
    failures = [failure for parse_result in parse_results for failure in parse_result.failures]
    outcomes = list(build_messages_from_paths(paths))
    messages = [outcome for outcome in outcomes if isinstance(outcome, InputMessage)]
    reparsed_items = [item for message in messages for item in parse_items(message.data)]
    assert reparsed_items == items
    assert [getattr(item, "rendition", None) for item in reparsed_items] == [
        getattr(item, "rendition", None) for item in items
    ]
    assert [outcome for outcome in outcomes if not isinstance(outcome, InputMessage)] == failures
    assert all(len(message.data) <= 950_000 for message in messages)
    return items, failures
