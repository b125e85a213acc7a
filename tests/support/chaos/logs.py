"""Changes a local broker's logs: their compression, and their length on disk. It imports nothing of bildtext."""

import os
import struct
import time
from contextlib import closing

from aiokafka.record.memory_records import MemoryRecords
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.protocol.consumer import OffsetSpec

CODECS = ["gzip", "snappy", "lz4", "zstd"]
_BATCH_HEADER = struct.Struct(">qi")
"""A record batch's base offset, and the length of the rest."""


def set_compression(bootstrap_servers, codecs_by_topic):
    """Make the broker store each topic's new batches with the given codec."""
    resources = [ConfigResource("TOPIC", topic, {"compression.type": name}) for topic, name in codecs_by_topic.items()]
    with closing(KafkaAdminClient(bootstrap_servers=bootstrap_servers)) as admin_client:
        admin_client.alter_configs(resources)


def is_committed(bootstrap_servers, group, topics):
    """Return True if `group` has committed every message of `topics`. Takes at least half a second."""
    time.sleep(0.5)
    with closing(KafkaAdminClient(bootstrap_servers=bootstrap_servers)) as admin_client:
        commits = admin_client.list_group_offsets(group)[group]
        partitions = [partition for partition in commits if partition.topic in topics]
        ends = admin_client.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
    return all(commits[partition].offset == end.offset for partition, end in ends.items())


def truncate_log(partition_directory, max_batch_count, is_protected):
    """Delete up to `max_batch_count` batches at the log's end, as a power cut would without fsync. Return their values.

    Nothing is deleted up to the last value that `is_protected`. The broker must be paused, and killed afterwards.
    """
    segment = max(partition_directory.glob("*.log"))
    data, position, batches = segment.read_bytes(), 0, []
    while position < len(data):
        end = position + _BATCH_HEADER.size + _BATCH_HEADER.unpack_from(data, position)[1]
        values = [record.value for record in MemoryRecords(data[position:end]).next_batch()]
        batches = [] if any(map(is_protected, values)) else [*batches, (position, values)][-max_batch_count:]
        position = end
    if batches:
        os.truncate(segment, batches[0][0])
    return [value for _, values in batches for value in values]
