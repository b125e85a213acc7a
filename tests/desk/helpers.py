"""Builders for records and messages, and a desk that is served in the test's process."""

import socket
from contextlib import contextmanager
from threading import Thread

import httpx
import uvicorn
from lxml import html

from bildtext.desk.app import create_app
from bildtext.desk.state import Desk
from bildtext.desk.stream.backend import StreamBackend
from bildtext.desk.stream.feed import Feed, FeedQuery
from bildtext.schema.record import PhotoRef, Record
from bildtext.stream.clients import Message, OffsetReader
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.worker.review_step import ReviewStep
from bildtext.stream.worker.runner import Runner
from support.servers import wait_until


def build_record(photo_guid, caption="Eine Fähre liegt im Hafen.", status="ready", **fields):
    is_public = status in ("ready", "review")
    return Record(photo=PhotoRef(photo_guid, 1), status=status, caption=caption if is_public else None, **fields)


def build_message(record, offset, partition=0):
    """Return a captions message for `record` whose timestamp increases with `offset`."""
    return Message("captions", partition, offset, 1_800_000_000 + offset, record.key.encode(), record.to_json())


def list_entries(feed, **query):
    """Return the first page of entries that match `FeedQuery(**query)`."""
    return feed.get_entries([entry_id for entry_id, _ in feed.find_sort_keys(FeedQuery(**query))])


@contextmanager
def serve_in_thread(desk):
    """Serve `desk` on a free loopback port, and yield its URL."""
    server = uvicorn.Server(uvicorn.Config(create_app(desk, None), log_config=None, timeout_graceful_shutdown=1))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class LiveDesk:
    """A desk on real servers. The test runs the worker's steps itself, so it controls when a record is published."""

    def __init__(self, environment, desk, client):
        self.environment, self.feed, self.client, self.url = environment, desk.feed, client, str(client.base_url)
        cluster = environment.cluster
        index_epoch = IndexEpoch(cluster)
        self._review_runner = Runner("review", cluster, index_epoch, ReviewStep(cluster, index_epoch), None)

    @classmethod
    @contextmanager
    def start_server(cls, environment):
        feed = Feed()
        desk = Desk(environment.settings, feed, StreamBackend(environment.settings, feed))
        with serve_in_thread(desk) as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
            yield cls(environment, desk, client)

    def run_pipeline(self, *files):
        """Process all pending decisions and `files`, and wait until the feed has the resulting records."""
        if decisions := self.environment.read_new_messages(self.environment.topics.reviews):
            self._review_runner.run(decisions)
        self.environment.process_files(*files)
        with OffsetReader(self.environment.settings) as reader:
            offset_ranges = reader.get_offset_ranges(self.environment.topics.captions)
            latest_values = {message.key: message.value for message in reader.read_messages(offset_ranges)}
        for record in map(Record.from_json, latest_values.values()):
            if not record.superseded:
                wait_until(lambda record=record: self._has_record(record))

    def get_entry(self, photo_guid):
        """Return the photo's only current entry."""
        [entry] = self.feed.get_photo_entries(photo_guid)
        return entry

    def post_decision(self, entry, editor, action, **fields):
        body = {"stamp": entry.fingerprint, "editor": editor, "action": action, **fields}
        return self.client.post(f"/records/{entry.id}/decision", json=body)

    def fetch_html(self, path="/", **query):
        return html.fromstring(self.client.get(path, params=query).raise_for_status().text)

    def _has_record(self, record):
        return record in [entry.record for entry in self.feed.get_photo_entries(record.photo.guid)]
