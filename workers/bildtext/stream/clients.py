"""Kafka clients, and the translation of Kafka and Redis exceptions into bildtext's."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Lock
from time import monotonic, sleep
from typing import Any, NamedTuple, Self

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import (
    AuthorizationError,
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    CorruptRecordError,
    KafkaError,
    MessageSizeTooLargeError,
    NotCoordinatorError,
    UnsupportedCodecError,
)
from redis import RedisError

from bildtext.errors import BadInputError, BildtextError, UnavailableError
from bildtext.retry import call_with_retry
from bildtext.settings import Settings
from bildtext.stream.client_workarounds import patch_kafka_python

MAX_MESSAGE_BYTES = 20 << 20
_MARKER_TIMEOUT_SECONDS = 10
_TIMEOUT_MS = 20_000
_RESENT_HEADER = ("bildtext-resent", b"1")

patch_kafka_python()


class UnreadableBatchError(UnavailableError):
    """Kafka responds, but with a record batch that cannot be decoded. No reader gets past it without an operator."""


class OutgoingMessage(NamedTuple):
    """A Kafka message to send. A `value` of None is a tombstone; without `partition`, the partitioner chooses."""

    topic: str
    key: bytes | None
    value: bytes | None
    partition: int | None = None
    resent: bool = False
    """Whether to add the header that marks a retried dead letter."""


@dataclass(frozen=True, slots=True)
class Message:
    """A message read from Kafka. `str(message)` is its address, "topic/partition/offset"."""

    topic: str
    partition: int
    offset: int
    timestamp: float
    """Unix time in seconds."""
    key: bytes | None
    value: bytes | None
    resent: bool = False
    """Whether `bildtext dead-letters retry` sent it."""

    @classmethod
    def from_consumer_record(cls, record: Any, timestamp: float) -> Self:
        """Convert a kafka-python record or a Faust message. `timestamp` is its timestamp in seconds."""
        resent = _RESENT_HEADER in (record.headers or ())
        return cls(record.topic, record.partition, record.offset, timestamp, record.key, record.value, resent)

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}/{self.offset}"


@contextmanager
def translate_client_errors() -> Iterator[None]:
    """Re-raise Kafka and Redis errors as `UnavailableError`, or as `BadInputError` for an oversized message."""
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise BadInputError("it makes a message larger than Kafka's max.message.bytes") from error
    except AuthorizationError as error:  # retriable: an operator can add the ACL meanwhile
        raise UnavailableError(f"Kafka's ACLs deny access to the user in kafka_username: {error}") from error
    except KafkaError as error:
        raise UnavailableError(f"Kafka is not available: {error}") from error
    except RedisError as error:
        # A pipeline's error quotes the failed command, which may contain wire text.
        error_message = str(error).rpartition("of pipeline caused error: ")[2]
        raise UnavailableError(f"Redis is not available: {error_message}") from None


def call_group_coordinator[Result](request: Callable[[], Result]) -> Result:
    """Return the result of `request`, retrying for up to 20 s while the group's coordinator is starting or moving.

    A new cluster creates its coordinators only when the first request needs one.
    """
    coordinator_errors = (CoordinatorNotAvailableError, CoordinatorLoadInProgressError, NotCoordinatorError)
    return call_with_retry(request, retry_on=coordinator_errors, timeout_seconds=_TIMEOUT_MS / 1000)


def _build_kafka_options(settings: Settings, timeout_ms: int = _TIMEOUT_MS) -> dict[str, Any]:
    """Return the address, security and timeout options that all kafka-python clients share."""
    return build_kafka_security_options(settings) | {
        "bootstrap_servers": settings.kafka,
        "request_timeout_ms": timeout_ms,
        "bootstrap_timeout_ms": timeout_ms,
        "reconnect_backoff_max_ms": 1000,
    }


def build_kafka_security_options(settings: Settings) -> dict[str, Any]:
    """Return the TLS and SASL keyword arguments for a kafka-python or aiokafka client."""
    tls, password = settings.get_tls_config("kafka"), settings.kafka_password
    options: dict[str, Any] = {
        "security_protocol": ("SASL_" if password else "") + ("SSL" if tls else "PLAINTEXT"),
        "ssl_context": tls and tls.create_ssl_context(),
    }
    if password:
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = password.get_secret_value()
    return options


@contextmanager
def open_admin_client(settings: Settings, timeout_ms: int = _TIMEOUT_MS) -> Iterator[KafkaAdminClient]:
    """Yield a connected Kafka admin client, and close it on exit. Client errors in the block are translated."""
    with translate_client_errors():
        client = KafkaAdminClient(**_build_kafka_options(settings, timeout_ms))
        try:
            yield client
        finally:
            client.close()


class Producer:
    """A synchronous Kafka producer that connects on first use and reconnects after a failed send.

    Methods raise `UnavailableError` while Kafka is unreachable.
    """

    def __init__(self, settings: Settings, transactional_id: str | None = None) -> None:
        self._settings = settings
        self._transactional_id = transactional_id
        self._producer: KafkaProducer | None = None
        self._lock = Lock()

    def connect(self) -> KafkaProducer:
        """Return the underlying producer, connecting first if necessary.

        With a transactional id, a new connection fences every earlier producer with that id.
        """
        with self._lock, translate_client_errors():
            if self._producer is None:
                producer = KafkaProducer(
                    **_build_kafka_options(self._settings),
                    transactional_id=self._transactional_id,
                    transaction_timeout_ms=_TIMEOUT_MS,
                    delivery_timeout_ms=2 * _TIMEOUT_MS,
                    max_block_ms=_TIMEOUT_MS,
                    max_request_size=MAX_MESSAGE_BYTES,
                    batch_size=256 << 10,
                    retry_backoff_ms=20,
                    allow_auto_create_topics=False,
                    metrics_enabled=False,
                )
                try:
                    if self._transactional_id:
                        producer.init_transactions()
                except BaseException:
                    producer.close(timeout=0)
                    raise
                self._producer = producer
            return self._producer

    def send_messages(self, messages: Sequence[OutgoingMessage]) -> list[tuple[int, int]]:
        """Send `messages`, block until Kafka has acknowledged them, and return each one's partition and offset.

        With a transactional id, they are sent in one transaction. Raises `BadInputError` if a message is too large.
        """
        if not messages:
            return []
        producer = self.connect()
        try:
            with translate_client_errors():
                if self._transactional_id:
                    producer.begin_transaction()
                futures = [
                    producer.send(topic, value, key, [_RESENT_HEADER] * resent, partition)
                    for topic, key, value, partition, resent in messages
                ]
                results = [future.get(timeout=3 * _TIMEOUT_MS / 1000) for future in futures]
                if self._transactional_id:
                    producer.commit_transaction()
        except BaseException:
            self.close()
            raise
        return [(result.partition, result.offset) for result in results]

    def get_partition_count(self, topic: str) -> int:
        """Return the number of partitions of `topic`. Blocks if its metadata is not cached."""
        with translate_client_errors():
            return len(self.connect().partitions_for(topic))

    def close(self) -> None:
        """Close the connection. The next call of another method opens a new one."""
        with self._lock:
            producer, self._producer = self._producer, None
        if producer is not None:
            with suppress(KafkaError):
                producer.close(timeout=1)


def _check_leaders(requested: Collection[TopicPartition], answered: Collection[TopicPartition]) -> None:
    """Raise `UnavailableError` if an offset lookup omitted a partition, which then has no known leader."""
    for topic, number in set(requested) - set(answered):
        raise UnavailableError(f"Kafka is not available: {topic}/{number} has no leader")


class OffsetReader:
    """A Kafka consumer that reads committed messages by offset, outside any consumer group. Not thread-safe.

    Methods block, and raise `UnavailableError` while Kafka is unreachable.
    """

    def __init__(self, settings: Settings, isolation_level: str = "read_committed") -> None:
        self._settings = settings
        self._isolation_level = isolation_level
        self._consumer = self._create_consumer()

    def _create_consumer(self) -> KafkaConsumer:
        with translate_client_errors():
            return KafkaConsumer(
                **_build_kafka_options(self._settings),
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                isolation_level=self._isolation_level,
                allow_auto_create_topics=False,
                fetch_max_wait_ms=100,
                metrics_enabled=False,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def get_offset_ranges(self, *topics: str) -> dict[TopicPartition, range]:
        """Return the offsets that each partition of `topics` holds now. Raises `BildtextError` for an unknown topic."""
        partitions = []
        with translate_client_errors():
            for topic in topics:
                self._consumer._cluster.add_topic(topic)  # or the next refresh drops its metadata
                if not (numbers := self._consumer.partitions_for_topic(topic)):
                    raise BildtextError(f"there is no topic {topic}")
                partitions += [TopicPartition(topic, number) for number in sorted(numbers)]
            starts, ends = self._consumer.beginning_offsets(partitions), self._consumer.end_offsets(partitions)
        _check_leaders(partitions, starts.keys() & ends.keys())
        return {partition: range(starts[partition], ends[partition]) for partition in partitions}

    def get_ranges_from(self, start_offsets: Mapping[TopicPartition, int], *topics: str) -> dict[TopicPartition, range]:
        """Return `get_offset_ranges(*topics)` without the offsets before `start_offsets`, which may omit partitions."""
        return {
            partition: range(max(offsets.start, start_offsets.get(partition, 0)), offsets.stop)
            for partition, offsets in self.get_offset_ranges(*topics).items()
        }

    def wait_for_open_transactions(self, *topics: str) -> None:
        """Block until the transactions now open on `topics` have ended, for at most `_MARKER_TIMEOUT_SECONDS`.

        A commit returns before the broker has written the markers that make its messages readable.
        """
        with OffsetReader(self._settings, "read_uncommitted") as uncommitted_reader:
            written_ranges = uncommitted_reader.get_offset_ranges(*topics)
        deadline = monotonic() + _MARKER_TIMEOUT_SECONDS
        while monotonic() < deadline and any(
            offsets.stop < written_ranges[partition].stop
            for partition, offsets in self.get_offset_ranges(*topics).items()
        ):
            sleep(0.02)

    def find_offsets_at_time(
        self, ranges: Mapping[TopicPartition, range], timestamp: float
    ) -> dict[TopicPartition, int]:
        """Return each partition's first offset at or after the Unix time `timestamp`, or else the end of its range."""
        with translate_client_errors():
            results = self._consumer.offsets_for_times(dict.fromkeys(ranges, max(0, int(timestamp * 1000))))
        _check_leaders(ranges, results)
        return {
            partition: result.offset if (result := results[partition]) else offsets.stop
            for partition, offsets in ranges.items()
        }

    def read_message_at(self, address: str) -> Message | None:
        """Return the message at `address` ("topic/partition/offset"), or None if Kafka no longer holds it."""
        topic, partition, offset = address.split("/")
        key = TopicPartition(topic, int(partition))
        if int(offset) not in self.get_offset_ranges(topic).get(key, ()):
            return None
        return next(self.read_messages({key: range(int(offset), int(offset) + 1)}), None)

    def read_messages(self, ranges: Mapping[TopicPartition, range], *, follow: bool = False) -> Iterator[Message]:
        """Yield the messages in `ranges`, in offset order within each partition.

        With `follow`, continue past the end of each range and wait for new messages indefinitely.
        """
        pending = {partition: offsets for partition, offsets in ranges.items() if offsets or follow}
        with translate_client_errors():
            if pending:
                self._consumer.assign(list(pending))
                self._consumer.resume(*pending)
            for partition, offsets in pending.items():
                self._consumer.seek(partition, offsets.start)
            last_fetch_time = monotonic()
            while pending:
                fetched = self._poll_records(pending)
                for partition, records in fetched.items():
                    for record in records:
                        if follow or record.offset in ranges[partition]:
                            yield Message.from_consumer_record(record, record.timestamp / 1000)
                if fetched or follow:
                    last_fetch_time = monotonic()
                elif monotonic() - last_fetch_time > _TIMEOUT_MS / 1000:
                    raise UnavailableError(f"Kafka is not available: no message was fetched for {_TIMEOUT_MS} ms")
                for partition, offsets in list(pending.items()):
                    if not follow and self._consumer.position(partition) >= offsets.stop:
                        self._consumer.pause(partition)
                        del pending[partition]

    def _poll_records(self, partitions: Collection[TopicPartition]) -> dict[TopicPartition, list[Any]]:
        """Return the records fetched within 100 ms. Raises `UnreadableBatchError` if decoding a batch fails."""
        try:
            return dict(self._consumer.poll(timeout_ms=100))
        except Exception as error:  # each codec raises its own type
            if isinstance(error, KafkaError) and not isinstance(error, CorruptRecordError | UnsupportedCodecError):
                raise
            addresses = " or ".join(f"{key.topic}/{key.partition}/{self._consumer.position(key)}" for key in partitions)
            self._consumer.close()  # its next poll would loop forever on the failed batch
            self._consumer = self._create_consumer()
            # The error's own message may quote the batch.
            raise UnreadableBatchError(
                f"Kafka is up, but the batch at {addresses} cannot be decoded ({type(error).__name__})"
            ) from None
