"""The format of `wire.state`: the indexed item versions, from which Redis is rebuilt."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kafka import TopicPartition
from kafka.partitioner import murmur2

from bildtext.codec import Codec
from bildtext.errors import BildtextError
from bildtext.pipeline.join.versions import ItemId, ItemVersion
from bildtext.settings import Settings
from bildtext.stream.clients import OffsetReader, OutgoingMessage, Producer
from bildtext.stream.kafka.topics import Topics

FORMAT = 1
"""The format version that this release writes, and the highest that it reads."""


class VersionKey(NamedTuple):
    """A message key. Each version has its own, so the result of compaction does not depend on the write order."""

    item_id: ItemId
    version_id: str

    def __bytes__(self) -> bytes:
        return json.dumps([*self.item_id, self.version_id], ensure_ascii=False).encode()


@dataclass(frozen=True, slots=True)
class _StoredVersion:
    """A message value."""

    format: int
    copy: ItemVersion
    """The item version."""


_STORED_VERSION_CODEC = Codec(_StoredVersion)


def encode_version(version: ItemVersion) -> bytes:
    """Serialise `version` as a JSON message value in the current format."""
    return _STORED_VERSION_CODEC.to_json(_StoredVersion(FORMAT, version))


def decode_version(data: bytes) -> ItemVersion:
    """Deserialise a message value. Raises `BildtextError` if its format is newer than `FORMAT`."""
    stored = _STORED_VERSION_CODEC.from_json(data)
    if stored.format > FORMAT:
        raise BildtextError(f"the state topic is in format {stored.format}, which needs a later bildtext")
    return stored.copy


def compute_partition(guid: str, partition_count: int) -> int:
    """Return the partition that Kafka's default partitioner chooses for the key `guid`."""
    return int(murmur2(guid.encode()) & 0x7FFFFFFF) % partition_count


class StateTopic:
    """Writes and reads encoded item versions. An address in this topic has the form "partition:offset"."""

    def __init__(self, settings: Settings, producer: Producer) -> None:
        self._settings = settings
        self._producer = producer
        self._topic = Topics.from_settings(settings).state

    def append_versions(self, entries: Sequence[tuple[VersionKey, bytes | None]]) -> list[str]:
        """Send each encoded version, or a tombstone for None. Block until acknowledged, and return the addresses."""
        partition_count = self._producer.get_partition_count(self._topic)
        messages = [
            OutgoingMessage(self._topic, bytes(key), data, compute_partition(key.item_id.guid, partition_count))
            for key, data in entries
        ]
        return [f"{partition}:{offset}" for partition, offset in self._producer.send_messages(messages)]

    def fetch_versions(self, addresses: dict[VersionKey, str]) -> dict[VersionKey, bytes]:
        """Return each key's first value at or after its address, omitting keys with a tombstone or no message.

        Reading past the address finds a version that was written twice, once compaction has removed the first message.
        """
        values = {}
        with OffsetReader(self._settings) as reader:
            ranges = reader.get_offset_ranges(self._topic)
            for key, address in addresses.items():
                partition_number, offset = map(int, address.split(":"))
                partition, message_key = TopicPartition(self._topic, partition_number), bytes(key)
                messages = reader.read_messages({partition: range(offset, ranges[partition].stop)})
                if data := next((message.value for message in messages if message.key == message_key), None):
                    values[key] = data
        return values
