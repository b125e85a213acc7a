"""Workarounds for faust-streaming 0.15.6. Each defect has a test in test_faust_workarounds.py that fails once fixed.

- `Consumer._new_offset` skips unacknowledged messages in a partition without a committed offset, and never advances a
  committed offset of 0 if the first message has a higher one. Workaround: `create_raw_topic` and `commit_offsets`.
- The consumer reads aborted transactions unless Faust's own `exactly_once` is on. Workaround: `force_read_committed`.
- With SASL credentials, the app's `ssl_context` is ignored and the connection is unencrypted. Workaround:
  `build_credentials`.
- The consumer silently drops messages below the committed offset, also if the log was truncated and they are new.
  Workaround: `replace_seek_to_committed`, `seek_partitions` and `rejoin_group`, for `GroupOffsets`.
- Its aiokafka raises on an empty control batch, and on a snappy header with little-endian version fields. Workaround:
  `patch_batch_decoding`.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import aiokafka
import aiokafka.codec
import faust
import kafka.codec
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from faust.types import TP, TopicT
from faust.types.auth import CredentialsT

from bildtext.settings import Settings
from bildtext.stream.client_workarounds import accept_empty_batch

log = logging.getLogger(__name__)


def build_credentials(settings: Settings) -> CredentialsT | None:
    """Return Faust's broker credentials with the TLS context inside them, or None without a password and TLS."""
    tls = settings.get_tls_config("kafka")
    context = tls.create_ssl_context() if tls else None
    if settings.kafka_password:
        return faust.SASLCredentials(
            username=settings.kafka_username,
            password=settings.kafka_password.get_secret_value(),
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None


def create_raw_topic(app: faust.App, name: str) -> TopicT:
    """Return a Faust topic that yields keys and values as bytes, and whose offsets Faust never commits."""
    return app.topic(name, key_serializer="raw", value_serializer="raw", acks=False)


def _get_consumer_thread(app: faust.App) -> Any:
    return app.consumer._thread  # type: ignore[attr-defined]


async def commit_offsets(app: faust.App, offsets: Mapping[TP, int], metadata: str) -> bool:
    """Commit `offsets`, each with `metadata`. Return False if Kafka fails the commit."""
    if offsets:
        thread = _get_consumer_thread(app)
        commits = {aiokafka.TopicPartition(*partition): (offset, metadata) for partition, offset in offsets.items()}
        try:
            await thread.call_thread(thread._ensure_consumer().commit, commits)
        except KafkaError as error:
            log.warning("could not commit offsets: %r", error)
            return False
    return True


def replace_seek_to_committed(app: faust.App, seek: Callable[[], Awaitable[Mapping[TP, int]]]) -> None:
    """Have Faust call `seek` after each rebalance. It must position the assigned partitions and return the offsets."""
    app.consumer.seek_to_committed = seek  # type: ignore[attr-defined]


async def seek_partitions(app: faust.App, offsets: Mapping[TP, int]) -> None:
    """Seek to `offsets`, skipping the partitions that a concurrent rebalance has revoked."""
    thread = _get_consumer_thread(app)

    async def seek_in_thread() -> None:
        consumer = thread._ensure_consumer()
        for partition in consumer.assignment() & offsets.keys():
            consumer.seek(partition, offsets[partition])

    await thread.call_thread(seek_in_thread)


async def rejoin_group(app: faust.App) -> None:
    """Leave the consumer group. The consumer rejoins by itself, which makes every member seek again."""
    thread = _get_consumer_thread(app)
    await thread.call_thread(thread._ensure_consumer()._coordinator._maybe_leave_group)


def patch_batch_decoding() -> None:
    """Make aiokafka's consumers in this process skip empty control batches, and read snappy from any producer."""
    PartitionRecords._contains_abort_marker = accept_empty_batch(PartitionRecords._contains_abort_marker, KafkaError)
    aiokafka.codec._detect_xerial_stream = kafka.codec._detect_xerial_stream


def force_read_committed() -> None:
    """Patch Faust so that every consumer it creates in this process uses the isolation level read_committed."""
    create_consumer = AIOKafkaConsumerThread._create_worker_consumer

    def create_patched_consumer(thread: AIOKafkaConsumerThread, transport: Any) -> Any:
        consumer = create_consumer(thread, transport)
        consumer._isolation_level = "read_committed"
        return consumer

    AIOKafkaConsumerThread._create_worker_consumer = create_patched_consumer  # type: ignore[method-assign, assignment]
