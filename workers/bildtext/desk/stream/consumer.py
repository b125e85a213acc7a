"""Consumes the captions topic into the feed."""

import logging
from threading import Event, Thread

from kafka import TopicPartition

from bildtext.desk.stream.feed import Feed
from bildtext.errors import BildtextError
from bildtext.settings import Settings
from bildtext.stream.clients import OffsetReader
from bildtext.stream.kafka.topics import Topics

log = logging.getLogger(__name__)

_BATCH_SIZE = 400
"""The maximum number of offsets per partition in one batch."""
_POLL_INTERVAL_SECONDS = 0.25


class FeedConsumer:
    """Copies the captions topic into a `Feed` in a background thread, reading its history backwards.

    So the newest records are available immediately, however long the topic is. A key's latest record is also read
    first, so text that was withdrawn later is never displayed, even during loading.
    """

    def __init__(self, settings: Settings, feed: Feed) -> None:
        self.error_message = "the feed has not been read yet"
        """Why the feed is not up to date; empty after a successful poll."""
        self.lag = 0
        """The number of unread offsets after the consumed ranges."""
        self.backlog = 0
        """The number of unread offsets before the consumed ranges."""
        self._settings = settings
        self._feed = feed
        self._topic = Topics.from_settings(settings).captions
        self._consumed_ranges: dict[TopicPartition, range] = {}
        self._stop_event = Event()
        self._thread = Thread(target=self._consume_until_stopped, name="feed", daemon=True)

    def start(self) -> None:
        """Start the consumer thread and return immediately."""
        self._thread.start()

    def close(self) -> None:
        """Signal the consumer thread to stop, and wait for it for up to one second."""
        self._stop_event.set()
        self._thread.join(1)

    def _consume_until_stopped(self) -> None:
        """Consume batches until `close` is called. After any exception, set `error_message` and reconnect."""
        while not self._stop_event.is_set():
            try:
                with OffsetReader(self._settings) as reader:
                    while not self._stop_event.wait(0 if self._consume_batch(reader) else _POLL_INTERVAL_SECONDS):
                        pass
            except Exception as error:
                # The message of an unexpected exception might quote a record.
                message = str(error) if isinstance(error, BildtextError) else f"failed with {type(error).__name__}"
                if message != self.error_message:
                    log.warning("cannot read the feed: %s", message)
                self.error_message = message
                self._stop_event.wait(1)

    def _consume_batch(self, reader: OffsetReader) -> bool:
        """Add a batch of new messages to the feed, or of the latest unread old ones if there are no new ones.

        Updates `lag` and `backlog`, and returns True if unread offsets remain.
        """
        available = reader.get_offset_ranges(self._topic)
        if any(
            partition not in available or available[partition].stop < offsets.stop
            for partition, offsets in self._consumed_ranges.items()
        ):
            self._consumed_ranges.clear()  # the topic was deleted and recreated
            self._feed.clear_entries()
        consumed, new_ranges, old_ranges = {}, {}, {}
        for partition, offsets in available.items():
            consumed[partition] = self._consumed_ranges.get(partition, range(offsets.stop, offsets.stop))
            new_ranges[partition] = range(max(consumed[partition].stop, offsets.start), offsets.stop)
            old_ranges[partition] = range(offsets.start, consumed[partition].start)
        if any(new_ranges.values()):
            batch = {partition: offsets[:_BATCH_SIZE] for partition, offsets in new_ranges.items() if offsets}
        else:
            batch = {partition: offsets[-_BATCH_SIZE:] for partition, offsets in old_ranges.items() if offsets}
        if batch:
            self._feed.add_messages(list(reader.read_messages(batch)))
        for partition, offsets in batch.items():
            previous = consumed[partition]
            consumed[partition] = range(min(previous.start, offsets.start), max(previous.stop, offsets.stop))
        self._consumed_ranges = consumed
        self.lag = sum(len(range(consumed[partition].stop, offsets.stop)) for partition, offsets in available.items())
        self.backlog = sum(
            len(range(offsets.start, consumed[partition].start)) for partition, offsets in available.items()
        )
        self.error_message = ""
        return bool(self.lag or self.backlog)
