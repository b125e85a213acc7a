"""Creates topics with the replication and the message size that the cluster allows."""

import logging
from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple

from kafka import KafkaAdminClient, errors

from bildtext.settings import Settings
from bildtext.stream.clients import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

_DEFAULT_REPLICATION_FACTOR = 3
_BROKER_DEFAULT = -1
_MESSAGE_SIZES = range(64 << 10, MAX_MESSAGE_BYTES + 1)


class CreationFailure(NamedTuple):
    """The error with which Kafka rejected a topic, and the broker's explanation."""

    error_type: type[errors.KafkaError]
    reason: str


class TopicCreator:
    """Creates topics on one cluster. Every method blocks on Kafka."""

    def __init__(self, admin_client: KafkaAdminClient, settings: Settings) -> None:
        self._admin_client = admin_client
        self._partition_count = settings.partitions
        self._replication_factor = settings.replication_factor or (
            _DEFAULT_REPLICATION_FACTOR
            if len(admin_client.describe_cluster()["brokers"]) >= _DEFAULT_REPLICATION_FACTOR
            else _BROKER_DEFAULT
        )
        self._max_message_bytes: int | None = MAX_MESSAGE_BYTES

    def create_topic(self, name: str, config: Mapping[str, str]) -> CreationFailure | None:
        """Create the topic `name` with `config` unless it exists. Return None, or why Kafka rejected it.

        If only the message size is rejected, the topic gets the largest size that Kafka accepts.
        """
        if not self._request_topic(name, config, self._max_message_bytes):
            return None
        if failure := self._request_topic(name, config, None, validate_only=True):
            return failure
        # No API reports a provider's limit, and each words its error differently, so this is a binary search.
        accepted_count = bisect_left(
            _MESSAGE_SIZES, True, key=lambda size: bool(self._request_topic(name, config, size, validate_only=True))
        )
        self._max_message_bytes = _MESSAGE_SIZES[accepted_count - 1] if accepted_count else None
        failure = self._request_topic(name, config, self._max_message_bytes)
        if failure and self._max_message_bytes:  # the broker does not apply its limit when it only validates
            self._max_message_bytes = None
            failure = self._request_topic(name, config, None)
        if not failure and self._max_message_bytes != MAX_MESSAGE_BYTES:
            log.warning("Kafka limits max.message.bytes of %s to %s", name, self._max_message_bytes or "its default")
        return failure

    def _request_topic(
        self, name: str, config: Mapping[str, str], max_message_bytes: int | None, *, validate_only: bool = False
    ) -> CreationFailure | None:
        """Send one request to create `name`, and return its failure. None leaves the message size to the broker."""
        configs = dict(config)
        if max_message_bytes:
            configs["max.message.bytes"] = str(max_message_bytes)
        if self._replication_factor >= 3:  # with Kafka's default of 1, a write that only the leader has is acknowledged
            configs["min.insync.replicas"] = "2"
        topic = {
            "num_partitions": self._partition_count,
            "replication_factor": self._replication_factor,
            "configs": configs,
        }
        response = self._admin_client.create_topics({name: topic}, validate_only=validate_only, raise_errors=False)
        [result] = response["topics"]
        error_type = errors.for_code(result["error_code"])
        if error_type in (errors.NoError, errors.TopicAlreadyExistsError):  # workers start concurrently
            return None
        return CreationFailure(error_type, result.get("error_message") or error_type.__name__)
