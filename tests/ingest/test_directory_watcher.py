import threading

import pytest

from bildtext.errors import BildtextError, UnavailableError
from bildtext.ingest.directory_watcher import PAIRING_TIMEOUT_SECONDS, DirectoryWatcher, watch_directories
from bildtext.ingest.sent_files import SentFiles
from support.wire_checks import parse_items, write_files
from support.wire_files import (
    build_article_xml,
    build_association,
    build_jpeg,
    build_json_entry,
    build_photo_xml,
    build_photo_zip,
    encode_json,
)

PAST_TIMEOUT_SECONDS = 2 * PAIRING_TIMEOUT_SECONDS


class WatcherHarness:
    """A `DirectoryWatcher` with a simulated clock and an in-memory Kafka."""

    def __init__(self, home):
        self.directory = home / "watched"
        self.directory.mkdir()
        self.database = SentFiles(home / "sent.sqlite")
        self.items, self.failures, self.now, self.kafka_is_up = [], [], 0, True
        self.restart_watcher()

    def restart_watcher(self):
        self.watcher = DirectoryWatcher(self.directory, self.database, self.send_messages, self.failures.append)

    def send_messages(self, messages):
        if not self.kafka_is_up:
            raise UnavailableError("Kafka does not answer")
        self.items += [item for message in messages for item in parse_items(message.data)]

    def add_files(self, files, wait_seconds=3):
        write_files(self.directory, files)
        self.advance_clock(wait_seconds)

    def advance_clock(self, seconds=PAST_TIMEOUT_SECONDS):
        """Advance the clock by `seconds`, polling once per second."""
        for _ in range(int(seconds)):
            self.now += 1
            self.watcher.poll_directory(self.now)

    @property
    def sent(self):
        """The guid of each sent item, and whether it has an image."""
        return [(item.guid, bool(getattr(item, "rendition", None))) for item in self.items]


@pytest.fixture
def harness(tmp_path):
    harness = WatcherHarness(tmp_path)
    yield harness
    harness.database.close()


ITEM, IMAGE = {"item.xml": build_photo_xml("p")}, {"picture.jpg": build_jpeg()}


@pytest.mark.parametrize("order", [[ITEM, IMAGE], [IMAGE, ITEM], [ITEM | IMAGE]])
@pytest.mark.parametrize("restart", [False, True])
def test_an_item_and_its_image_are_paired_in_either_order(harness, order, restart):
    for files in order:
        if restart:
            harness.restart_watcher()
        harness.add_files(files, wait_seconds=10)
    assert harness.sent == [("p", True)]
    harness.advance_clock()
    assert harness.sent == [("p", True)]


@pytest.mark.parametrize("name", ["item.xml", "picture.jpg", "package.zip"])
def test_a_stalled_upload_is_not_sent_until_it_is_complete(harness, name):
    files = {name: build_photo_zip("p")} if name.endswith("zip") else ITEM | IMAGE
    for fraction in (0, 0.3, 0.9):
        harness.add_files(files | {name: files[name][: int(len(files[name]) * fraction)]}, wait_seconds=8)
    assert not harness.sent
    harness.add_files(files, wait_seconds=PAST_TIMEOUT_SECONDS)
    assert (harness.sent, harness.failures) == ([("p", True)], [])


def test_an_image_is_held_back_while_an_item_is_still_uploading(harness):
    data = build_photo_xml("p")
    for end in range(100, 700, 100):
        harness.add_files({"item.xml": data[:end]} | (IMAGE if end == 100 else {}), wait_seconds=10)
    harness.add_files(ITEM, wait_seconds=PAST_TIMEOUT_SECONDS)
    assert harness.sent == [("p", True)]


def test_uploads_under_a_temporary_name_are_ignored(harness):
    harness.add_files(
        {"a.xml.part": build_article_xml("a"), ".b.xml": build_article_xml("b")}, wait_seconds=PAST_TIMEOUT_SECONDS
    )
    assert not harness.sent
    (harness.directory / "a.xml.part").rename(harness.directory / "a.xml")
    harness.advance_clock(3)
    assert harness.sent == [("a", False)]


def test_nothing_is_sent_or_reported_twice(harness):
    harness.add_files(
        ITEM | IMAGE | {"sub/a.xml": build_article_xml("a"), "alone.jpg": build_jpeg(3), "bad.xml": b"<"},
        wait_seconds=PAST_TIMEOUT_SECONDS,
    )
    assert (len(harness.sent), len(harness.failures)) == (3, 1)
    harness.restart_watcher()
    harness.add_files(ITEM, wait_seconds=PAST_TIMEOUT_SECONDS)
    assert (len(harness.sent), len(harness.failures)) == (3, 1)
    harness.add_files({"item.xml": build_photo_xml("p", version=2)})
    assert (harness.items[-1].version, harness.sent[-1]) == (2, ("p", True))


def test_an_image_that_arrives_after_the_timeout_is_sent_with_its_photo(harness):
    harness.add_files(ITEM, wait_seconds=PAST_TIMEOUT_SECONDS)
    harness.restart_watcher()
    harness.add_files(IMAGE, wait_seconds=PAST_TIMEOUT_SECONDS)
    assert harness.sent == [("p", False), ("p", True)]


def test_an_item_that_arrives_after_the_timeout_withdraws_the_standalone_photo(harness):
    harness.add_files(IMAGE, wait_seconds=PAST_TIMEOUT_SECONDS)
    harness.add_files(ITEM)
    standalone_photo, photo, withdrawal = harness.items
    assert (photo.guid, withdrawal.guid, withdrawal.status) == ("p", standalone_photo.guid, "withheld")
    assert withdrawal.version > standalone_photo.version


def test_a_late_item_without_a_guid_describes_the_standalone_photo_and_does_not_withdraw_it(harness):
    harness.add_files(IMAGE, wait_seconds=PAST_TIMEOUT_SECONDS)
    harness.add_files({"item.xml": build_photo_xml("")}, wait_seconds=PAST_TIMEOUT_SECONDS)
    standalone_photo, photo = harness.items
    assert (photo.guid, photo.status) == (standalone_photo.guid, "usable")


def test_a_withdrawal_and_an_article_do_not_wait_for_an_image(harness):
    entry = encode_json(build_json_entry("a", associations=[build_association("p2")]))
    harness.add_files({"1.xml": build_photo_xml("p1", status="canceled"), "2.json": entry})
    assert [guid for guid, _ in harness.sent] == ["p1", "a", "p2"]


def test_a_late_image_resends_only_its_own_entry(harness):
    entries = [
        build_json_entry(f"a{number}", associations=[build_association(f"p{number}", f"{number}.jpg")])
        for number in (1, 2)
    ]
    harness.add_files({"batch.json": encode_json({"entries": entries})})
    harness.add_files({"2.jpg": build_jpeg()}, wait_seconds=PAST_TIMEOUT_SECONDS)
    assert harness.sent[4:] == [("a2", False), ("p2", True)]


def test_nothing_is_lost_while_kafka_is_down(harness):
    harness.kafka_is_up = False
    with pytest.raises(UnavailableError):
        harness.add_files(ITEM | IMAGE)
    harness.kafka_is_up = True
    harness.advance_clock()
    assert harness.sent == [("p", True)]


def test_a_temporarily_missing_directory_causes_no_duplicates(harness):
    harness.add_files({"a.xml": build_article_xml("a")})
    moved_directory = harness.directory.rename(harness.directory.with_name("away"))
    harness.advance_clock(5)
    moved_directory.rename(harness.directory)
    harness.advance_clock(5)
    assert (harness.sent, len(harness.failures)) == ([("a", False)], 1)


def test_watch_directories_retries_until_kafka_accepts_the_file(tmp_path):
    stop, attempts = threading.Event(), []

    def send(messages):
        attempts.append(messages[0].key)
        if len(attempts) == 1:
            raise UnavailableError("Kafka does not answer")
        stop.set()

    directory = write_files(tmp_path, {"a.xml": build_article_xml("a")})
    watch_directories(
        [directory],
        tmp_path / "sent.sqlite",
        send,
        pytest.fail,
        stop,
        settle_seconds=0.01,
        pairing_timeout_seconds=0.02,
    )
    assert attempts == ["a", "a"]


def test_a_missing_directory_is_an_error(tmp_path):
    with pytest.raises(BildtextError, match="not a directory"):
        watch_directories([tmp_path / "missing"], tmp_path / "sent.sqlite", print, print, threading.Event())
