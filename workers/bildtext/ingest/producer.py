"""Produces wire messages to the input topics."""

import logging
from collections.abc import Sequence

from bildtext.errors import UnavailableError
from bildtext.ingest.message_builder import InputMessage
from bildtext.monitoring import metrics
from bildtext.monitoring.endpoint import Heartbeat
from bildtext.settings import Settings
from bildtext.stream.clients import OutgoingMessage, Producer
from bildtext.stream.kafka.topics import Topics, create_missing_topics
from bildtext.wire.parsing.errors import ParseFailure

log = logging.getLogger(__name__)


class InputProducer:
    """A synchronous Kafka producer for the article and photo topics, which it creates if they are missing."""

    def __init__(self, settings: Settings) -> None:
        topics = Topics.from_settings(settings)
        create_missing_topics(settings, {name: topics.configs[name] for name in topics.inputs})
        self._topics = {"article": topics.articles, "photo": topics.photos}
        self._producer = Producer(settings)

    def send_messages(self, messages: Sequence[InputMessage]) -> list[str]:
        """Send `messages` and return the address of each as "topic/partition/offset".

        Blocks until Kafka has acknowledged all of them. Raises `UnavailableError` if it does not.
        """
        outgoing = [
            OutgoingMessage(self._topics[message.kind], message.key.encode(), message.data) for message in messages
        ]
        results = zip(outgoing, self._producer.send_messages(outgoing), strict=True)
        return [f"{message.topic}/{partition}/{offset}" for message, (partition, offset) in results]

    def close(self) -> None:
        self._producer.close()


class MonitoredInputProducer:
    """Wraps an `InputProducer` with the metrics, log lines and heartbeat of a long-running `ingest`."""

    def __init__(self, producer: InputProducer, heartbeat: Heartbeat) -> None:
        self._producer, self._heartbeat = producer, heartbeat

    def send_messages(self, messages: Sequence[InputMessage]) -> None:
        """Send, count and log `messages`. Blocks until Kafka has acknowledged them, or raises `UnavailableError`."""
        try:
            with metrics.INGEST_SEND_SECONDS.time():
                addresses = self._producer.send_messages(messages)
        except UnavailableError as error:
            self._heartbeat.record_progress(str(error))
            raise
        self._heartbeat.record_progress()
        for message, address in zip(messages, addresses, strict=True):
            metrics.INGEST_MESSAGES.labels(message.kind).inc()
            metrics.INGEST_BYTES.inc(len(message.data))
            log.info("sent", extra={"guid": message.key, "kind": message.kind, "address": address})

    def report_parse_failure(self, failure: ParseFailure) -> None:
        """Count and log an input that was not sent because it could not be parsed."""
        self._heartbeat.record_progress()
        metrics.INGEST_REJECTIONS.labels(failure.code).inc()
        log.warning("refused %s: %s", failure.name, failure.cause, extra={"code": failure.code})

    def report_poll(self, error_message: str) -> None:
        """Count a finished poll and update the heartbeat. `error_message` is empty if the poll succeeded."""
        metrics.INGEST_POLLS.labels("failed" if error_message else "ok").inc()
        self._heartbeat.record_progress(error_message)
